"""Finds the calls that matter, by going forwards from the modules and globals that offer them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tree_sitter import Node

from frisk_source.javascript import apis
from frisk_source.javascript.declarations import Binding
from frisk_source.javascript.scopes import Source
from frisk_source.javascript.syntax import (
    CALLS,
    MEMBERS,
    WRAPPERS,
    bound_names,
    callee,
    field,
    key_name,
    last_name,
    parts,
    spelling,
)
from frisk_source.javascript.values import GLOBALS, Values

_MODULE = re.compile(
    rb"""(?:\(|from)\s*["'`](?:node:)?(?:%s)(?:/promises)?["'`]""" % "|".join(apis.MODULES).encode()
)
# A module or a global whose name is computed.
_COMPUTED = (
    rb"require\((?!\s*[\"'][^\"'\\\n]*[\"']\s*\))",
    *(rb"%s\[(?<![\w$.]%s\[)" % (name.encode(), name.encode()) for name in GLOBALS),
)
_HEADS = frozenset({*apis.MODULES, *apis.GLOBAL_NAMES, "navigator", "module"})
_PASSING = WRAPPERS | {"arguments", "binary_expression", *MEMBERS, *CALLS}


def computed_names(source: Source) -> Iterator[Node]:
    for pattern in _COMPUTED:
        for match in re.finditer(pattern, source.data):
            node = source.at(match.start())
            if node.type == "identifier" and (above := source.parent(node)):
                yield above


def sinks(values: Values) -> list[tuple[Node, str]]:
    """Return each call and its callee's name, in the file's order."""
    source = values.source
    waiting = list(_starts(source))
    seen: set[Node] = set()
    followed: set[Binding] = set()
    found: dict[Node, str] = {}
    while waiting:
        node = waiting.pop()
        if node in seen or (above := source.parent(node)) is None:
            continue
        seen.add(node)
        if above.type in CALLS and node.type != "arguments":
            name = values.name(callee(above)).removesuffix(".call")
            if any(pattern.fullmatch(name) for pattern in apis.SINKS):
                found[above] = name
        elif above.type == "arguments" and (name := values.name(node)) and _is_runner(name):
            call = source.parent(above)
            if call and last_name(callee(call)) in apis.VISITING:
                found[call] = name
        if above.type in _PASSING:
            if above.type not in CALLS or _is_of_interest(values.name(above)):
                waiting.append(above)
            continue
        if above.type in ("pair", "object") and _is_of_interest(values.name(node)):
            waiting += source.accesses(
                key_name(field(above, "key") if above.type == "pair" else node)
            )
        if above.type == "assignment_expression" and _is_of_interest(values.name(node)):
            waiting.append(above)
        for binding in _receivers(source, node, above):
            if binding and binding not in followed and _is_of_interest(values.bound_name(binding)):
                followed.add(binding)
                waiting += source.mentions(binding)
    return sorted(found.items(), key=lambda item: (item[0].start_byte, item[0].end_byte))


def _starts(source: Source) -> Iterator[Node]:
    for match in _MODULE.finditer(source.data):
        if (node := source.at(match.end() - 1)).type in ("string", "template_string"):
            yield node
    for name in apis.GLOBAL_NAMES:
        yield from (node for node in source.word(name) if node.type.endswith("identifier"))
    yield from computed_names(source)


def _is_runner(name: str) -> bool:
    return bool(apis.EVALUATORS.fullmatch(name) or apis.SHELLS.fullmatch(name))


def _is_of_interest(name: str) -> bool:
    if name.startswith(("Function.", "eval(", "fetch(", "Function(")):
        return False
    return re.split(r"[.(]", name)[0] in _HEADS


def _receivers(source: Source, node: Node, above: Node) -> Iterator[Binding | None]:
    """Yield the variables that are given a node's value."""
    if above.type == "variable_declarator" and node != field(above, "name"):
        yield from (source.named(name, node) for name, _, _ in bound_names(field(above, "name")))
    elif above.type == "assignment_expression" and node != field(above, "left"):
        yield source.binding(field(above, "left"))
    elif above.type in ("import_statement", "import_require_clause"):
        waiting = parts(above)
        while waiting:
            part = waiting.pop()
            waiting += parts(part)
            if part.type == "identifier":
                yield source.named(spelling(part), node)
