"""Work out what a file's literals say: their values, what they decode to, and their schemas."""

from __future__ import annotations

import ast
import base64
import bz2
import codecs
import inspect
import lzma
import math
import re
import textwrap
import zlib
from abc import ABC, abstractmethod
from collections import ChainMap
from collections.abc import Callable
from typing import Any

from frisk_source.facts import HOLE
from frisk_source.python import vocabulary
from frisk_source.python.parsing import last_name

_MEMORY = 1 << 27


def _inflate(data: bytes) -> bytes:
    return zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(data, vocabulary.TEXT)


def _hex(data: bytes) -> bytes:
    return bytes.fromhex(data.decode("latin-1"))


DECODERS: dict[str, Callable[[bytes], bytes]] = {
    "base64.b64decode": base64.b64decode,
    "base64.standard_b64decode": base64.b64decode,
    "base64.decodebytes": base64.b64decode,
    "binascii.a2b_base64": base64.b64decode,
    "base64.urlsafe_b64decode": base64.urlsafe_b64decode,
    "base64.b32decode": base64.b32decode,
    "base64.b85decode": base64.b85decode,
    "base64.a85decode": base64.a85decode,
    "base64.b16decode": _hex,
    "binascii.unhexlify": _hex,
    "binascii.a2b_hex": _hex,
    "bytes.fromhex": _hex,
    "bytearray.fromhex": _hex,
    "zlib.decompress": _inflate,
    "gzip.decompress": _inflate,
    "bz2.decompress": lambda data: bz2.BZ2Decompressor().decompress(data, vocabulary.TEXT),
    "lzma.decompress": lambda data: lzma.LZMADecompressor(memlimit=_MEMORY).decompress(
        data, vocabulary.TEXT
    ),
    "rot13": lambda data: codecs.decode(data.decode("latin-1"), "rot13").encode("latin-1"),
}
_CODECS = {
    "rot13": "rot13",
    "base64": "base64.b64decode",
    "hex": "bytes.fromhex",
    "zlib": "zlib.decompress",
    "zip": "zlib.decompress",
    "bz2": "bz2.decompress",
}


def codec_decoder(codec: str) -> str | None:
    """Return the key in DECODERS for a name that `codecs.decode` takes."""
    return _CODECS.get(codec[:20].lower().replace("_", "").replace("-", "").removesuffix("codec"))


def decode(decoder: str, text: str) -> str | None:
    try:
        return DECODERS[decoder](text[: vocabulary.TEXT].encode("latin-1")).decode("latin-1")
    except (ValueError, OSError, EOFError, zlib.error, lzma.LZMAError):
        return None


def readable(text: str) -> str | None:
    """Return the start of decoded bytes as text, or None if they are binary data."""
    text = text[:2000]
    if not text.isascii() and max(text) <= "\xff":
        try:
            text = codecs.getincrementaldecoder("utf-8")().decode(text.encode("latin-1"))
        except UnicodeDecodeError:
            return None
    return text if "".join(text.split()).isprintable() else None


Names = ChainMap[str, ast.AST]
Json = dict[str, Any]
MISSING: Any = object()

_CLEANERS = {"dedent": textwrap.dedent, "cleandoc": inspect.cleandoc}


class _Known(ast.AST):
    """An argument of a helper function, resolved where the call is."""

    def __init__(self, value: Any) -> None:
        self.value, self.size = value, len(repr(value))


def camel(name: str) -> str:
    return re.sub(r"(?<=[a-z])_([a-z])", lambda found: found[1].upper(), name)


class Literals(ABC):
    def __init__(self, size: int) -> None:
        self._steps = vocabulary.DEFINITION_STEPS + size // 4
        self._characters = 20 * size + vocabulary.DEFINITION_TEXT
        self._open: list[ast.AST] = []
        self.is_cut = False

    def definition(self, node: ast.AST | None, names: Names) -> ast.AST | None:
        """Follow names, and attributes of the file's classes, to what they stand for."""
        for _ in range(vocabulary.DEFINITION_DEPTH):
            match node:
                case ast.Name(name) if name in names:
                    node = names[name]
                case ast.Attribute(ast.Attribute() as inner, "value"):
                    node = inner
                case ast.Attribute(ast.Name(name), member) if f"{name}.{member}" in names:
                    node = names[f"{name}.{member}"]
                case ast.Attribute(ast.Name("self" | "cls"), member) if member in names:
                    node = names[member]
                case _:
                    break
        return node

    def json(self, node: ast.AST | None, names: Names) -> Any:
        """Return the value, or MISSING. An unknown part of a string becomes HOLE."""
        node = self.definition(node, names)
        if node is None or not self._enter(node):
            return MISSING
        try:
            value = self._json(node, names)
        finally:
            self._open.pop()
        if isinstance(value, str):
            self._characters -= len(value)
        return value

    def afford(self, function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
        """Charge one use of a function to the budget, and return whether any budget is left."""
        self._steps -= len(function.args.args) + len(function.args.kwonlyargs)
        self._characters -= len(ast.get_docstring(function, clean=False) or "")
        return self._has_room()

    def _enter(self, node: ast.AST) -> bool:
        self._steps -= 1
        if node in self._open or not self._has_room():
            return False
        self._open.append(node)
        return True

    def _has_room(self) -> bool:
        is_spent = self._steps < 0 or self._characters < 0
        if is_spent or len(self._open) > vocabulary.DEFINITION_DEPTH:
            self.is_cut = True
            return False
        return True

    def text(self, node: ast.AST, names: Names) -> str:
        value = self.json(node, names)
        return str(value) if isinstance(value, str | int | float) else HOLE

    def _json(self, node: ast.AST, names: Names) -> Any:
        match node:
            case _Known():
                self._characters -= node.size
                return node.value
            case ast.Constant(float(number)):
                return number if math.isfinite(number) else MISSING
            case ast.Constant(int(number)):
                return number if number.bit_length() < 1000 else MISSING
            case ast.Constant(str() | None):
                return node.value
            case ast.UnaryOp(ast.USub(), operand):
                value = self.json(operand, names)
                return -value if isinstance(value, int | float) else MISSING
            case ast.JoinedStr(pieces):
                return "".join(self.text(piece, names) for piece in pieces)
            case ast.FormattedValue(inner):
                return self.json(inner, names)
            case ast.BinOp(_, ast.Add()):
                return self._sum(node, names)
            case ast.BinOp(template, ast.Mod(), given):
                fills = given.elts if isinstance(given, ast.Tuple) else [given]
                return self._fill(r"%[sd]()", template, list(fills), {}, names)
            case ast.IfExp(_, one, other):
                value = self.json(one, names)
                return self.json(other, names) if value is MISSING else value
            case ast.List(members) | ast.Tuple(members) | ast.Set(members):
                return [v for each in members if (v := self.json(each, names)) is not MISSING]
            case ast.Dict(keys, values):
                pairs = zip(keys, values, strict=True)
                return self._object(
                    [(self.text(k, names) if k else None, v) for k, v in pairs], names
                )
            case ast.Attribute(owner, "__doc__"):
                return docstring(self.definition(owner, names)) or MISSING
            case ast.Call():
                return self._call(node, names)
        return MISSING

    def _sum(self, node: ast.AST, names: Names) -> Any:
        values = []
        while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            values.append(self.json(node.right, names))
            node = node.left
        values = [self.json(node, names), *reversed(values)]
        if any(isinstance(value, str) for value in values):
            return "".join(value if isinstance(value, str) else HOLE for value in values)
        return [each for value in values if isinstance(value, list) for each in value] or MISSING

    def _object(self, pairs: list[tuple[str | None, ast.expr]], names: Names) -> Json:
        whole: Json = {}
        for key, node in pairs:
            value = self.json(node, names)
            if key is None and isinstance(value, dict):
                whole |= value
            elif key is not None and value is not MISSING:
                whole[key] = value
        return whole

    def keywords(self, call: ast.Call, names: Names) -> Json:
        return self._object([(keyword.arg, keyword.value) for keyword in call.keywords], names)

    def _fill(
        self, field: str, template: ast.expr, given: list[ast.expr], named: Json, names: Names
    ) -> str:
        fills = iter(given)

        def fill(found: re.Match[str]) -> str:
            node = named.get(found[1]) or next(fills, None)
            return self.text(node, names) if node else HOLE

        return re.sub(field, fill, self.text(template, names))

    def _call(self, node: ast.Call, names: Names) -> Any:
        name = last_name(node)
        match node:
            case ast.Call(_, [inner]) if name in _CLEANERS:
                return _CLEANERS[name](self.text(inner, names))
            case ast.Call(ast.Name("str"), [inner]):
                return self.text(inner, names)
            case ast.Call(ast.Attribute(inner, "strip" | "lstrip" | "rstrip"), []):
                return getattr(self.text(inner, names), name)()
            case ast.Call(ast.Attribute(template, "format"), given, keywords):
                named = {keyword.arg or "": keyword.value for keyword in keywords if keyword.arg}
                return self._fill(r"\{(\w*)\}", template, given, named, names)
            case ast.Call(ast.Attribute(separator, "join"), [inner]):
                if isinstance(members := self.json(inner, names), list):
                    return self.text(separator, names)[:100].join(map(str, members))
            case ast.Call(ast.Attribute(model, "model_json_schema" | "schema")):
                return self.schema(model, names) or MISSING
            case ast.Call(ast.Name("dict"), []):
                return self.keywords(node, names)
            case ast.Call() if name == "ToolAnnotations":
                return {camel(key): value for key, value in self.keywords(node, names).items()}
        match self.definition(node.func, names):
            case ast.FunctionDef(args=spec, body=[*_, ast.Return(result)]):
                self._steps -= len(spec.args) + len(spec.kwonlyargs)
                given_values = [self.json(argument, names) for argument in node.args]
                values = {each.arg: MISSING for each in (*spec.args, *spec.kwonlyargs)}
                values |= dict(zip(values, given_values, strict=False)) | self.keywords(node, names)
                return self.json(result, names.new_child({k: _Known(v) for k, v in values.items()}))
        return MISSING

    @abstractmethod
    def schema(self, annotation: ast.AST | None, names: Names) -> Json: ...


def docstring(node: ast.AST | None) -> str:
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return ast.get_docstring(node) or ""
    return ""


_TYPES = {
    **dict.fromkeys(("str", "Path", "AnyUrl", "HttpUrl", "UUID", "datetime", "bytes"), "string"),
    **dict.fromkeys(("list", "List", "Sequence", "set", "tuple"), "array"),
    **dict.fromkeys(("dict", "Dict", "Mapping"), "object"),
    "int": "integer",
    "float": "number",
    "bool": "boolean",
}
_FIELD_KEYS = {
    **{key: key for key in ("description", "title", "default", "pattern", "examples")},
    "ge": "minimum",
    "le": "maximum",
    "gt": "exclusiveMinimum",
    "lt": "exclusiveMaximum",
    "min_length": "minLength",
    "max_length": "maxLength",
}


class Resolver(Literals):
    def schema(self, annotation: ast.AST | None, names: Names) -> Json:
        node = self.definition(annotation, names)
        if node is None or not self._enter(node):
            return {}
        try:
            return self._schema(node, names)
        finally:
            self._open.pop()

    def _schema(self, node: ast.AST, names: Names) -> Json:
        name = last_name(node)
        match node:
            case ast.Constant(None):
                return {"type": "null"}
            case ast.BinOp(left, ast.BitOr(), right):
                return {"anyOf": [self.schema(left, names), self.schema(right, names)]}
            case ast.ClassDef():
                return self._model(node, names)
            case ast.Subscript(_, inner):
                members = inner.elts if isinstance(inner, ast.Tuple) and inner.elts else [inner]
                if name == "Annotated":
                    schema = self.schema(members[0], names)
                    for extra in members[1:]:
                        note = self.json(extra, names)
                        is_text = isinstance(note, str)
                        schema |= {"description": note} if is_text else self._field(extra, names)
                    return schema
                if name == "Literal":
                    return {"enum": self.json(ast.List(members), names) if self._has_room() else []}
                if name in ("Optional", "Union"):
                    null = [{"type": "null"}] if name == "Optional" else []
                    return {"anyOf": [self.schema(each, names) for each in members] + null}
                if _TYPES.get(name) == "array":
                    return {"type": "array", "items": self.schema(members[0], names)}
        return {"type": _TYPES[name]} if name in _TYPES else {}

    def _field(self, node: ast.AST | None, names: Names) -> Json:
        node = self.definition(node, names)
        if not isinstance(node, ast.Call) or last_name(node) != "Field":
            return {}
        given = self.keywords(node, names)
        if node.args and (default := self.json(node.args[0], names)) is not MISSING:
            given["default"] = default
        return {_FIELD_KEYS[key]: value for key, value in given.items() if key in _FIELD_KEYS}

    def _model(self, node: ast.ClassDef, names: Names) -> Json:
        self._steps -= len(node.body)
        if any(last_name(base).endswith("Enum") for base in node.bases):
            members = [each.value for each in node.body if isinstance(each, ast.Assign)]
            return {"enum": [v for each in members if (v := self.json(each, names)) is not MISSING]}
        schema = self.parameters(
            [
                (each.target.id, each.annotation, each.value)
                for each in node.body
                if isinstance(each, ast.AnnAssign) and isinstance(each.target, ast.Name)
            ],
            names,
        )
        for base in node.bases:
            inherited = self.schema(base, names)
            schema["properties"] = inherited.get("properties", {}) | schema["properties"]
            if required := inherited.get("required"):
                schema["required"] = list(dict.fromkeys(required + schema.get("required", [])))
        description = docstring(node)
        self._characters -= len(description)
        return schema | {"description": description} if description else schema

    def parameters(
        self, fields: list[tuple[str, ast.expr | None, ast.expr | None]], names: Names
    ) -> Json:
        """Return the schema of an object with these names, annotations and defaults."""
        properties, required = {}, []
        for name, annotation, default in fields:
            schema = self.schema(annotation, names) | self._field(default, names)
            if (value := self.json(default, names)) is not MISSING:
                schema["default"] = value
            properties[name] = schema
            if "default" not in schema and not _has_default(default):
                required.append(name)
        whole = {"type": "object", "properties": properties}
        return whole | {"required": required} if required else whole


def _has_default(node: ast.expr | None) -> bool:
    if isinstance(node, ast.Call) and last_name(node) == "Field":
        return any(keyword.arg in ("default", "default_factory") for keyword in node.keywords)
    return node is not None
