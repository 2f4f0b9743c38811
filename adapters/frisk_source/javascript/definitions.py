"""Lifts tool definitions from the calls and object literals that declare them."""

from __future__ import annotations

from collections.abc import Iterator

from tree_sitter import Node

from frisk_source.javascript.handlers import SCHEMA_KEYS
from frisk_source.javascript.schemas import Json, data, input_schema, members
from frisk_source.javascript.syntax import FUNCTIONS, arguments, callee, last_name, receiver
from frisk_source.javascript.values import GAP, Values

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
    """A name that is imported is given as "{CONSTANT}", so that the tool is still scanned."""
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
