"""Recognises a value that was tested before its use: `if (!ALLOWED.includes(name)) throw`."""

from __future__ import annotations

from tree_sitter import Node

from frisk_source.javascript.syntax import (
    MEMBERS,
    NAMES,
    arguments,
    bare,
    callee,
    field,
    last_name,
    node_text,
    parts,
    receiver,
)
from frisk_source.javascript.values import Values

_EXITS = ("throw_statement", "return_statement")


def is_checked(values: Values, node: Node) -> bool:
    if node.type not in (*NAMES, *MEMBERS):
        return False
    for block in values.source.ancestors(node):
        if block.type not in ("statement_block", "switch_case"):
            continue
        values.source.spend(block.named_child_count // 4)
        for statement in block.named_children:
            is_earlier = statement.type == "if_statement" and statement.end_byte <= node.start_byte
            if is_earlier and _exits(statement) and _rejects(values, statement, node_text(node)):
                return True
    return False


def _exits(statement: Node) -> bool:
    body = field(statement, "consequence")
    return any(node.type in _EXITS for node in (body, *parts(body)))


def _rejects(values: Values, statement: Node, value: str) -> bool:
    waiting = [field(statement, "condition")]
    while waiting:
        node = bare(waiting.pop())
        operator = node_text(node.child_by_field_name("operator"))
        if operator == "||":
            waiting += parts(node)
        elif operator == "!" and _tests(values, bare(field(node, "argument")), value):
            return True
    return False


def _tests(values: Values, call: Node, value: str) -> bool:
    if call.type != "call_expression" or list(map(node_text, arguments(call))) != [value]:
        return False
    method = last_name(callee(call))
    if method == "test" and callee(call).type in MEMBERS:
        regex = values.literal(receiver(callee(call)))
        pattern = node_text(regex.child_by_field_name("pattern")) if regex else ""
        is_open = any(anything in pattern for anything in (".*", ".+", "[^", "\\S"))
        return pattern.startswith("^") and pattern.endswith("$") and not is_open
    return method in ("includes", "has")
