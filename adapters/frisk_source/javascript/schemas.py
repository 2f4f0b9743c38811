"""Turns zod schemas and literals into JSON, as far as the file spells them out."""

from __future__ import annotations

from typing import Any

from tree_sitter import Node

from frisk_source.javascript import limits
from frisk_source.javascript.syntax import (
    MEMBERS,
    Fields,
    arguments,
    callee,
    entries,
    integer,
    last_name,
    parts,
    receiver,
    spelling,
)
from frisk_source.javascript.values import GAP, Values, whole

Json = dict[str, Any]
_BOOLEANS = {"true": True, "!0": True, "false": False, "!1": False}
_TYPES = {name: name for name in ("string", "number", "boolean", "null", "array", "object")}
_TYPES |= {"record": "object", "strictObject": "object", "looseObject": "object"}
_TYPES |= {"int": "integer", "enum": "string", "tuple": "array", "url": "string"}
_OPTIONAL = ("optional", "nullish", "default")
_CONVERTERS = ("zodToJsonSchema", "toJSONSchema")


def members(values: Values, node: Node | None, depth: int = 0) -> dict[str, Node]:
    """Return an object literal's fields, with those that it spreads."""
    found = values.literal(node) if node else None
    result: dict[str, Node] = {}
    if found and found.type == "object" and depth < limits.SCHEMA_DEPTH:
        for key, value in entries(found):
            values.source.spend()
            result |= members(values, value, depth + 1) if key is None else {key: value}
    return result


def data(values: Values, node: Node, depth: int = 0) -> Any:
    """Return a literal's value, or None."""
    found = values.literal(node) or node
    if depth > limits.SCHEMA_DEPTH:
        values.source.cut("a schema that is nested too deeply", node)
        return None
    if found.type == "object":
        pairs = ((k, data(values, v, depth + 1)) for k, v in members(values, found).items())
        return {key: value for key, value in pairs if value is not None}
    if found.type == "array":
        items = (data(values, part, depth + 1) for part in parts(found))
        return [item for item in items if item is not None]
    if found.type == "number":
        return integer(found)
    if found.type in ("true", "false", "unary_expression"):
        return _BOOLEANS.get(spelling(found))
    text = values.text(found)
    return whole(text) if text.strip(GAP) or not text else None


def input_schema(values: Values, node: Node | None) -> Json:
    """Read JSON Schema, a zod object, or an object of zod fields."""
    found = values.literal(node) if node else None
    if found is None:
        return {"type": "object"}
    if found.type != "object":
        return {"type": "object"} | _zod(values, found, 0)[0]
    given = members(values, found)
    if "type" in given and values.text(given["type"]) == "object":
        return dict(data(values, found))
    return _shape(values, found, 0)


def is_free_text(values: Values, schema: Node | None, fields: Fields) -> bool:
    """Tell whether a field can hold any text. Only zod counts: nothing enforces a JSON Schema."""
    if schema is None or not fields or "properties" in members(values, schema):
        return True
    described = input_schema(values, schema).get("properties", {}).get(fields[0], {})
    is_scalar = described.get("type") in ("number", "integer", "boolean")
    return not (is_scalar or described.keys() & {"enum", "const", "pattern"})


def _shape(values: Values, node: Node, depth: int) -> Json:
    fields = {key: _zod(values, value, depth + 1) for key, value in members(values, node).items()}
    schema: Json = {"type": "object", "properties": {key: f[0] for key, f in fields.items()}}
    required = [key for key, (_, optional) in fields.items() if not optional]
    return schema | ({"required": required} if required else {})


def _zod(values: Values, node: Node, depth: int) -> tuple[Json, bool]:
    """Return a zod expression's schema, and whether it is optional."""
    chain: list[tuple[str, list[Node]]] = []
    found = values.literal(node)
    while found and depth < limits.SCHEMA_DEPTH and len(chain) < limits.FOLDING_DEPTH:
        if found.type in MEMBERS and last_name(found) == "shape":
            chain.append(("shape", []))
            found = values.literal(receiver(found))
        elif found.type == "call_expression":
            function, given = callee(found), arguments(found)
            chain.append((last_name(function), given))
            if last_name(function) in _CONVERTERS and given:
                found = values.literal(given[0])
            else:
                found = values.literal(receiver(function)) if function.type in MEMBERS else None
        else:
            break
    schema: Json = {}
    for method, given in reversed(chain):
        schema = _applied(values, schema, method, given, depth + 1)
    return schema, any(method in _OPTIONAL for method, _ in chain)


def _applied(values: Values, schema: Json, method: str, given: list[Node], depth: int) -> Json:
    if method == "array" and not given:
        return {"type": "array", "items": schema}
    if method in _TYPES and (not schema or method == "int"):
        schema = schema | {"type": _TYPES[method]}
    if not given:
        return schema
    first = given[0]
    match method:
        case "object" | "strictObject" | "looseObject":
            return _shape(values, first, depth)
        case "extend" | "merge":
            more = _shape(values, first, depth) if method == "extend" else None
            more = more or _zod(values, first, depth)[0]
            properties = schema.get("properties", {}) | more.get("properties", {})
            required = list(dict.fromkeys(schema.get("required", []) + more.get("required", [])))
            return schema | {"type": "object", "properties": properties, "required": required}
        case "array":
            return schema | {"items": _zod(values, first, depth)[0]}
        case "optional" | "nullable":
            return _zod(values, first, depth)[0]
        case "preprocess":
            return _zod(values, given[-1], depth)[0]
        case "union":
            options = values.elements(first) or ()
            return {"anyOf": [_zod(values, option, depth)[0] for option in options]}
        case "regex":
            return schema | {"pattern": spelling(first).rpartition("/")[0][1:]}
        case "describe" | "enum" | "literal" | "default":
            value = data(values, first, depth)
            key = {"describe": "description", "literal": "const"}.get(method, method)
            return schema if value is None else schema | {key: value}
    return schema
