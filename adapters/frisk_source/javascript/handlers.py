"""Which functions an MCP client calls, and which of their parameters it fills."""

from __future__ import annotations

import re
from dataclasses import dataclass

from tree_sitter import Node

from frisk_core.detectors.evidence import abridged
from frisk_core.limits import MAX_PLACE_CHARS
from frisk_source.javascript.syntax import (
    CALLS,
    FUNCTIONS,
    MEMBERS,
    WRAPPERS,
    arguments,
    callee,
    entries,
    field,
    key_name,
    last_name,
    node_text,
)
from frisk_source.javascript.values import GAP, Values

SCHEMA_KEYS = ("inputSchema", "parameters", "schema", "input_schema", "argsSchema")
_REGISTRARS = re.compile(r"tool|prompt|resource|register(Tool|Prompt|Resource)")
_REQUESTS = re.compile(r"CallTool|GetPrompt|ReadResource|tools/call|prompts/get|resources/read")
_HANDLER_KEYS = ("execute", "handler", "handle", "callback", "cb", "run", "load")


@dataclass(frozen=True, slots=True)
class Handler:
    name: str = ""
    schema: Node | None = None
    inputs: int = 1  # how many of the first parameters the client fills


def uses(values: Values, function: Node) -> list[Node]:
    """Return the expressions that stand for a function: itself, and each use of its name."""
    source = values.source
    above, binding = source.parent(function), None
    if function.type == "method_definition":
        binding = source.method(function)
    elif function.type.endswith("declaration"):
        binding = source.named(node_text(field(function, "name")), function)
    elif above and above.type == "variable_declarator":
        binding = source.binding(field(above, "name"))
    elif above and above.type == "assignment_expression":
        binding = source.binding(field(above, "left"))
    elif above and above.type == "public_field_definition":
        binding = source.method(above)
    found = [function, *(source.mentions(binding) if binding else ())]
    if above and (function.type == "method_definition" or above.type == "pair"):
        key = field(above, "key") if above.type == "pair" else field(function, "name")
        accesses = source.accesses(key_name(key))
        found += (node for node in accesses if values.literal(node) == function)
    return [outermost(values, node) for node in found]


def outermost(values: Values, node: Node) -> Node:
    while (above := values.source.parent(node)) and above.type in WRAPPERS:
        node = above
    return node


def call_taking(values: Values, argument: Node) -> Node | None:
    above = values.source.parent(argument)
    call = values.source.parent(above) if above and above.type == "arguments" else None
    return call if call and call.type in CALLS else None


def handler_at(values: Values, use: Node) -> Handler | None:
    """Return the handler that this use of a function registers, or None."""
    if call := call_taking(values, use):
        # A handler is often wrapped, to log or to catch errors.
        outer = call_taking(values, call) if callee(call).type not in MEMBERS else None
        return _registered(values, outer if outer and arguments(outer)[-1] == call else call)
    above = values.source.parent(use)
    key = node_text(use) if use.type == "shorthand_property_identifier" else ""
    if use.type == "method_definition":
        key = key_name(field(use, "name"))
    elif above and above.type == "pair":
        key, above = key_name(field(above, "key")), values.source.parent(above)
    if key not in _HANDLER_KEYS or above is None or above.type != "object":
        return None
    given = dict(entries(above))
    schema = next((given[key] for key in SCHEMA_KEYS if key in given), None)
    if "name" in given and "description" in given and schema:
        return Handler(_constant(values, given["name"]), schema)
    return None


def _registered(values: Values, call: Node) -> Handler | None:
    function, given = callee(call), arguments(call)
    if function.type not in MEMBERS or len(given) < 2:
        return None
    method = last_name(function)
    if method == "setRequestHandler":
        return Handler() if _REQUESTS.search(node_text(given[0])) else None
    if not _REGISTRARS.fullmatch(method):
        return None
    schema = None
    for argument in given[1:-1]:
        found = values.literal(argument)
        if found and found.type == "object" and schema is None:
            inner = (values.literal(found, (key,)) for key in SCHEMA_KEYS)
            schema = next(filter(None, inner), None) if method.startswith("register") else found
    return Handler(_constant(values, given[0]), schema, 2 if method.endswith("esource") else 1)


def _constant(values: Values, node: Node) -> str:
    text = values.text(node)
    return "" if GAP in text else text


def scope_name(values: Values, node: Node) -> str:
    """Name the nearest function around a node that has a name, or the tool that it serves."""
    source = values.source
    for function in source.ancestors(node):
        above = source.parent(function)
        if function.type not in FUNCTIONS or above is None:
            continue
        if (handler := handler_at(values, function)) and handler.name:
            return abridged(handler.name)
        name = function.child_by_field_name("name")
        if name is None and above.type in ("variable_declarator", "pair"):
            name = above.child(0)
        if name:
            owner = source.parent(above) if above.type == "class_body" else None
            parts = filter(None, (owner and owner.child_by_field_name("name"), name))
            return ".".join(
                key_name(part) if part.end_byte - part.start_byte <= MAX_PLACE_CHARS else "(long)"
                for part in parts
            )
    return ""
