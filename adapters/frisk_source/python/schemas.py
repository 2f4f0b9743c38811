"""Resolves annotations and Pydantic models to JSON Schema."""

from __future__ import annotations

import ast

from frisk_source.python.literals import MISSING, Json, Literals, Names, docstring
from frisk_source.python.parsing import last_name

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
