"""Extract tool definitions and their schemas from the calls and literals that declare them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from tree_sitter import Node

from frisk_source.javascript import apis
from frisk_source.javascript.handlers import SCHEMA_KEYS
from frisk_source.javascript.syntax import (
    FUNCTIONS,
    MEMBERS,
    Fields,
    arguments,
    callee,
    entries,
    integer,
    last_name,
    node_text,
    parts,
    receiver,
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
    if found and found.type == "object" and depth < apis.SCHEMA_DEPTH:
        for key, value in entries(found):
            values.source.spend()
            result |= members(values, value, depth + 1) if key is None else {key: value}
    return result


def data(values: Values, node: Node, depth: int = 0) -> Any:
    """Return a literal's value, or None."""
    found = values.literal(node) or node
    if depth > apis.SCHEMA_DEPTH:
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
        return _BOOLEANS.get(node_text(found))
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
    while found and depth < apis.SCHEMA_DEPTH and len(chain) < apis.FOLDING_DEPTH:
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
            return schema | {"pattern": node_text(first).rpartition("/")[0][1:]}
        case "describe" | "enum" | "literal" | "default":
            value = data(values, first, depth)
            key = {"describe": "description", "literal": "const"}.get(method, method)
            return schema if value is None else schema | {key: value}
    return schema


_KEYS = ("property_identifier", "shorthand_property_identifier", "string_fragment")
_REGISTRARS = ("tool", "registerTool", "registerToolTask", "addTool")


def definitions(values: Values) -> Iterator[Json]:
    source = values.source
    places: list[Node] = []
    for name in (*_REGISTRARS, "inputSchema"):
        for node in source.word(name):
            above = source.parent(node) if node.type in _KEYS else None
            if above and above.type == "string":
                above = source.parent(above)
            if above and above.type in ("pair", "member_expression"):
                above = source.parent(above)
            if above and above.type == ("object" if name == "inputSchema" else "call_expression"):
                places.append(above)
    for node in sorted(places, key=lambda place: place.start_byte):
        given = members(values, node) if node.type == "object" else _registered(values, node)
        if node.type == "object" and "description" not in given:
            continue
        if "name" in given and (name := _name(values, given["name"])):
            yield _definition(values, name, given)


def _name(values: Values, node: Node) -> str:
    """Return a tool's name. An imported name becomes "{CONSTANT}", so the tool is still scanned."""
    if GAP not in (text := values.text(node)):
        return text
    binding = values.source.binding(receiver(node) if node.type == "member_expression" else node)
    return f"{{{last_name(node)}}}" if binding and binding.imported else ""


def _registered(values: Values, call: Node) -> dict[str, Node]:
    method, given = last_name(callee(call)), arguments(call)
    if method == "addTool" and given:
        return members(values, given[0])
    if method not in _REGISTRARS or len(given) < 2:
        return {}
    if method != "tool":
        return members(values, given[1]) | {"name": given[0]}
    # tool(name, description?, schema?, annotations?, handler)
    found = {"name": given[0]}
    for argument in given[1:-1]:
        keys = members(values, argument)
        if (
            keys
            and all(key == "title" or key.endswith("Hint") for key in keys)
            and ("inputSchema" in found or any(key.endswith("Hint") for key in keys))
        ):
            found["annotations"] = argument
        elif values.text(argument) != GAP:
            found.setdefault("description", argument)
        elif argument.type not in FUNCTIONS:
            found["inputSchema"] = argument
    return found


def _definition(values: Values, name: str, given: dict[str, Node]) -> Json:
    tool: Json = {"name": name}
    for key, kind in (("title", str), ("description", str), ("annotations", dict)):
        if key in given and isinstance(value := data(values, given[key]), kind):
            tool[key] = value
    schema = next((given[key] for key in SCHEMA_KEYS if key in given), None)
    return tool | {"inputSchema": input_schema(values, schema)}
