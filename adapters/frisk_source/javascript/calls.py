"""Facts about calls: what is evaluated, what a shell runs, and what is sent where."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from tree_sitter import Node

from frisk_source.facts import Fact, Feed, Kind, remote_host
from frisk_source.javascript import apis
from frisk_source.javascript.flow import feed_of, origins
from frisk_source.javascript.syntax import (
    CALLS,
    FUNCTIONS,
    MEMBERS,
    STRINGS,
    arguments,
    callee,
    last_name,
    receiver,
    spelling,
)
from frisk_source.javascript.values import GAP, Values, shown

Placed = Iterator[tuple[Node, Fact]]  # the caller fills in line, column and scope
_PRIVATE = (Feed.ENVIRONMENT, Feed.CREDENTIAL_FILE, Feed.VARIABLE)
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
            yield call, Fact(Kind.EVALUATION, 0, name=name, feed=feed)
        elif apis.SHELLS.fullmatch(name) or apis.SPAWNERS.fullmatch(name):
            if line := given[:1] if apis.SHELLS.fullmatch(name) else _shell_line(values, given):
                fact = Fact(Kind.SHELL, 0, name=name, feed=feed_of(values, line))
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
    if shell and spelling(shell) not in ("false", "!1", "undefined", "void 0", "null"):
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
    fact = Fact(Kind.FLOW, 0, name=name.replace("()", ""), destination=shown(destination))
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
                fact = Fact(Kind.ADDRESS, 0, destination=text, requested=literal in requested)
                yield literal, fact
