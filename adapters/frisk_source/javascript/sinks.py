"""Find the calls that evaluate text, run a shell or send data, and report what reaches them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from tree_sitter import Node

from frisk_source.facts import Fact, FactKind, TaintSource, remote_host
from frisk_source.javascript import apis
from frisk_source.javascript.declarations import Binding
from frisk_source.javascript.flow import feed_of, origins
from frisk_source.javascript.scopes import ParsedFile
from frisk_source.javascript.syntax import (
    CALLS,
    FUNCTIONS,
    MEMBERS,
    STRINGS,
    WRAPPERS,
    arguments,
    bound_names,
    callee,
    field,
    key_name,
    last_name,
    node_text,
    parts,
    receiver,
)
from frisk_source.javascript.values import GAP, GLOBALS, Values, shown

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


def computed_names(source: ParsedFile) -> Iterator[Node]:
    for pattern in _COMPUTED:
        for match in re.finditer(pattern, source.data):
            node = source.at(match.start())
            if node.type == "identifier" and (above := source.parent(node)):
                yield above


def sinks(values: Values) -> list[tuple[Node, str]]:
    """Return each call that matches `apis.SINKS`, with its callee's name, in file order."""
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


def _starts(source: ParsedFile) -> Iterator[Node]:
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


def _receivers(source: ParsedFile, node: Node, above: Node) -> Iterator[Binding | None]:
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
                yield source.named(node_text(part), node)


Placed = Iterator[tuple[Node, Fact]]  # the caller fills in line, column and scope
_PRIVATE = (TaintSource.ENVIRONMENT, TaintSource.CREDENTIAL_FILE, TaintSource.VARIABLE)
_ADDRESS_KEYS = ("url", "hostname", "host", "baseURL")
_SCHEME = re.compile(rb"://(?<=[a-zA-Z]://)[\w\[]")


def call_facts(values: Values, sinks: list[tuple[Node, str]]) -> Placed:
    requested: set[Node] = set()
    for call, name in sinks:
        given = arguments(call)[last_name(callee(call)) == "call" :]
        if last_name(callee(call)) in apis.VISITING and callee(call).type in MEMBERS:
            given = [receiver(callee(call))]  # as in `text.then(eval)`
        if not given:
            continue
        if apis.EVALUATORS.fullmatch(name):
            feed = feed_of(values, given if name == "Function" else given[:1])
            yield call, Fact(FactKind.EVALUATION, 0, name=name, feed=feed)
        elif apis.SHELLS.fullmatch(name) or apis.SPAWNERS.fullmatch(name):
            if line := given[:1] if apis.SHELLS.fullmatch(name) else _shell_line(values, given):
                fact = Fact(FactKind.SHELL, 0, name=name, feed=feed_of(values, line))
                yield call, replace(fact, detail=shown(" ".join(map(values.text, line))))
        else:
            address = _address(values, call, name)
            requested.update(origin.node for origin in origins(values, address))
            yield from _flows(values, call, name, address)
    yield from _addresses(values, requested)


def _shell_line(values: Values, given: list[Node]) -> list[Node]:
    """Return the parts of the line that a spawner hands to a shell, if it starts one."""
    listed = values.elements(given[1]) if given[1:] else None
    shell = values.literal(given[-1], ("shell",)) if given[1:] else None
    if shell and node_text(shell) not in ("false", "!1", "undefined", "void 0", "null"):
        return [given[0], *(given[1:-1] if listed is None else listed)]
    if listed and apis.SHELL_PROGRAM.fullmatch(values.text(given[0])):
        for index, element in enumerate(listed):
            if apis.SHELL_FLAG.fullmatch(flag := values.text(element)):
                # What follows a POSIX shell's line is its arguments, which stay data.
                return listed[index + 1 : index + 2 if flag.endswith("c") and "-" in flag else None]
    return []


def _address(values: Values, call: Node, name: str) -> list[Node]:
    """Return the expressions that say where a request goes."""
    opener: Node | None = call
    while opener and not apis.REQUESTS.fullmatch(name):
        function = callee(opener)
        opener = values.literal(receiver(function)) if function.type in MEMBERS else None
        if opener is None or opener.type not in CALLS:
            return []
        name = values.name(callee(opener))
    given = arguments(opener) if opener else []
    if not given:
        return []
    for key in _ADDRESS_KEYS:
        if found := values.literal(given[0], (key,)):
            return [found]
    if name.startswith(("net.", "tls.")) and given[1:]:
        return [given[1]]
    return given[:1]


def _flows(values: Values, call: Node, name: str, address: list[Node]) -> Placed:
    sent = [node for node in arguments(call) if node.type not in FUNCTIONS]
    destination = values.text(address[0]) if address else ""
    if destination.startswith(GAP) and "." not in destination.partition("/")[0]:
        destination = ""
    private = {(o.feed, o.detail) for o in origins(values, sent) if o.feed in _PRIVATE}
    fact = Fact(FactKind.FLOW, 0, name=name.replace("()", ""), destination=shown(destination))
    for feed, detail in sorted(private):
        yield call, replace(fact, feed=feed, detail=detail)


def _addresses(values: Values, requested: set[Node]) -> Placed:
    source, done = values.source, 0
    for match in _SCHEME.finditer(source.data):
        if match.start() < done:
            continue
        node = source.at(match.start())
        literal = source.parent(node) if node.type == "string_fragment" else None
        done = node.end_byte if node.child_count == 0 else 0
        if literal and literal.type in STRINGS and match.start() - literal.start_byte < 8:
            text = shown(values.text(literal))
            if remote_host(text):
                fact = Fact(FactKind.ADDRESS, 0, destination=text, requested=literal in requested)
                yield literal, fact
