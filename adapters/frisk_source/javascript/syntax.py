"""Reading single nodes: literals, calls, members and patterns."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tree_sitter import Node

FUNCTIONS = frozenset(
    {
        *("function_declaration", "function_expression", "arrow_function", "method_definition"),
        *("generator_function", "generator_function_declaration"),
    }
)
CALLS = ("call_expression", "new_expression")
MEMBERS = ("member_expression", "subscript_expression")
NAMES = ("identifier", "shorthand_property_identifier")
STRINGS = ("string", "template_string")
ASSIGNMENTS = ("assignment_expression", "augmented_assignment_expression")
# Wrappers that have the value of their first, or of their last, child.
_FIRST = ("await_expression", "as_expression", "satisfies_expression", "non_null_expression")
_LAST = ("parenthesized_expression", "sequence_expression", "type_assertion")
WRAPPERS = frozenset(_FIRST + _LAST)
ANY = "*"  # a field whose name is not known, or an element of a list
Fields = tuple[str, ...]

_ESCAPE = re.compile(r"\\(?:x([\da-fA-F]{2})|u([\da-fA-F]{4})|u\{([\da-fA-F]{1,6})\}|(.))", re.S)
_SHORT_ESCAPES = dict(zip("ntrbfv0", "\n\t\r\b\f\v\0", strict=True)) | {"\n": ""}


def node_text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def parts(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


def field(node: Node, name: str) -> Node:
    """Return a required child. If a syntax error removed it, return the first child or `node`."""
    return node.child_by_field_name(name) or node.child(0) or node


def bare(node: Node) -> Node:
    """Strip parentheses, `await`, casts and a bundler's `(0, f)`."""
    while True:
        if node.type in WRAPPERS:
            inner = parts(node)
        elif node.type == "call_expression" and _is_await(field(node, "function")):
            inner = parts(field(node, "arguments"))
        else:
            return node
        if not inner:
            return node
        node = inner[0 if node.type in _FIRST else -1]


def _is_await(function: Node) -> bool:
    # The grammar reads `await (a).b` as a call.
    return function.type == "identifier" and function.text == b"await"


def callee(call: Node) -> Node:
    return bare(field(call, "function" if call.type == "call_expression" else "constructor"))


def arguments(call: Node) -> list[Node]:
    given = call.child_by_field_name("arguments")
    if given and given.type == "template_string":
        return [given]
    return [bare(part) for part in parts(given)]


def receiver(member: Node) -> Node:
    return bare(field(member, "object"))


def last_name(node: Node) -> str:
    """Return `c` of `a.b.c`, or a plain name."""
    if node.type == "member_expression":
        return node_text(field(node, "property"))
    return node_text(node) if node.type in NAMES else ""


def unescape(text: str) -> str:
    if "\\" not in text:
        return text
    plain = _ESCAPE.sub(_character, text)
    return plain.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _character(match: re.Match[str]) -> str:
    if digits := match[1] or match[2] or match[3]:
        return chr(min(int(digits, 16), 0x10FFFF))
    return _SHORT_ESCAPES.get(match[4], match[4])


def integer(node: Node) -> int | None:
    try:
        return int(node_text(node), 0) if node.type == "number" else None
    except ValueError:
        return None


def key_name(key: Node) -> str:
    if key.type == "string":
        return unescape(node_text(key)[1:-1])
    return ANY if key.type == "computed_property_name" else node_text(key)


def entries(literal: Node) -> Iterator[tuple[str | None, Node]]:
    """Yield an object literal's keys and values. A spread has no key."""
    for part in parts(literal):
        if part.type == "pair":
            yield key_name(field(part, "key")), bare(field(part, "value"))
        elif part.type == "shorthand_property_identifier":
            yield node_text(part), part
        elif part.type == "method_definition":
            yield key_name(field(part, "name")), part
        elif part.type == "spread_element" and (inner := parts(part)):
            yield None, bare(inner[0])


def parameters(function: Node) -> list[Node]:
    single = function.child_by_field_name("parameter")
    return [single] if single else parts(function.child_by_field_name("parameters"))


def bound_names(pattern: Node) -> Iterator[tuple[str, Fields, Node | None]]:
    """Yield each name that a pattern binds, the fields that lead to it, and its default."""
    waiting: list[tuple[Node, Fields, Node | None]] = [(pattern, (), None)]
    while waiting:
        node, fields, default = waiting.pop()
        match node.type:
            case "identifier":
                yield node_text(node), fields, default
            case "shorthand_property_identifier_pattern":
                yield node_text(node), (*fields, node_text(node)), default
            case "pair_pattern":
                key = key_name(field(node, "key"))
                waiting.append((field(node, "value"), (*fields[:50], key), None))
            case "assignment_pattern" | "object_assignment_pattern":
                waiting.append((field(node, "left"), fields, field(node, "right")))
            case "required_parameter" | "optional_parameter":
                waiting.append((field(node, "pattern"), fields, node.child_by_field_name("value")))
            case "object_pattern" | "rest_pattern":
                waiting += [(part, fields, None) for part in parts(node)]
            case "array_pattern":
                for index, part in enumerate(parts(node)):
                    waiting.append((part, (*fields[:50], str(index)), None))


def statements(block: Node) -> Iterator[Node]:
    """Yield the statements of a body in order, nested ones too, but not those of its functions."""
    waiting = block.named_children[::-1]
    while waiting:
        node = waiting.pop()
        yield node
        if node.type in _NESTING:
            waiting += node.named_children[::-1]


_NESTING = frozenset(
    {
        *("statement_block", "if_statement", "else_clause", "for_statement", "for_in_statement"),
        *("while_statement", "do_statement", "try_statement", "catch_clause", "finally_clause"),
        *("switch_statement", "switch_body", "switch_case", "switch_default", "ERROR"),
        *("labeled_statement", "export_statement"),
    }
)


def results(function: Node) -> list[Node]:
    body = field(function, "body")
    if body.type != "statement_block":
        return [body]
    return [
        value
        for node in statements(body)
        if node.type == "return_statement"
        for value in parts(node)
    ]
