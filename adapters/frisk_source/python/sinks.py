"""Records the calls that evaluate code, run a shell or send data."""

from __future__ import annotations

import ast
from typing import NamedTuple

from frisk_source.facts import FactKind, TaintSource
from frisk_source.python import vocabulary as known
from frisk_source.python.fact_collector import FactCollector, feed_of
from frisk_source.python.values import (
    ADDRESS,
    CONSTANT,
    DOWNLOAD,
    GAP,
    UNKNOWN,
    Value,
    concatenated,
    marks_of,
    mixed,
)

_RESPONSE = Value(marks=frozenset([DOWNLOAD]))
NAMES = frozenset().union(
    known.EVALUATORS, known.LOADERS, known.SHELLS, known.SPAWNERS, known.SHELL_IF_TEXT,
    known.SPREAD_SPAWNERS, known.EXEC_LISTS, known.EXEC_SPREADS, known.SENDERS, known.CLIENTS,
    known.REQUEST_BUILDERS,
)  # fmt: skip


class Call(NamedTuple):
    node: ast.Call
    name: str
    receiver: Value  # of a method
    positional: list[Value]
    keywords: dict[str, Value]  # `**more` is under a key that starts with "*"

    def argument(self, position: int, *names: str, default: Value = UNKNOWN) -> Value:
        if -len(self.positional) <= position < len(self.positional):
            return self.positional[position]
        return next((self.keywords[name] for name in names if name in self.keywords), default)


def sink(call: Call, collector: FactCollector) -> Value:
    """Record what a call in NAMES does, and return its result."""
    name = call.name
    first = call.argument(0, "args", "cmd", "command", "source", "data")
    if name in known.SENDERS:
        return _send(call, collector)
    if name in known.CLIENTS or name in known.REQUEST_BUILDERS:
        return _client(call, collector)
    if name in known.EVALUATORS or name in known.LOADERS:
        builds_only = name in known.LOADERS or name == "types.FunctionType"
        if not builds_only or feed_of(first) in (
            TaintSource.DOWNLOAD,
            TaintSource.DECODED,
            TaintSource.INPUT,
        ):
            collector.run(FactKind.EVALUATION, call.node, name, first)
        return Value(marks=first.marks)
    if (line := _command_line(call, first)) is not None:
        collector.run(FactKind.SHELL, call.node, name, line)
    return UNKNOWN


def _command_line(call: Call, first: Value) -> Value | None:
    shell = call.keywords.get("shell", CONSTANT)
    if call.name in known.SHELLS:
        return first
    may_use_shell = call.name in known.SHELL_IF_TEXT or not shell.constant
    if shell.text == "1" or (may_use_shell and first.text != GAP):
        # Given a list, the shell runs the first item; the rest are its positional parameters.
        return first.parts[0][1] if first.parts else first
    if call.name in known.SPREAD_SPAWNERS:
        words = call.positional
    elif call.name in known.EXEC_SPREADS:
        words = call.positional[1:]
    else:
        listed = call.argument(1) if call.name in known.EXEC_LISTS else first
        words = [value for _, value in listed.parts]
    for start, word in enumerate(words[:3]):  # perhaps after `env` or `sudo`
        program = word.text[-40:].replace("\\", "/").rpartition("/")[2].lower()
        if known.SHELL_PROGRAM.fullmatch(program):
            for index in range(start + 1, len(words) - 1):
                if known.SHELL_FLAG.fullmatch(words[index].text[:20].lower()):
                    is_posix = not program.startswith(("cmd", "p"))
                    return words[index + 1] if is_posix else concatenated(words[index + 1 :], " ")
        if program not in ("env", "sudo", "nohup"):
            break
    return None


def _sent(call: Call) -> list[Value]:
    options = [value for name, value in call.keywords.items() if name not in known.UNSENT]
    return [*call.positional, *options]


def host(address: Value) -> Value:
    """Return the host of a socket's `(host, port)`, or the address as it is."""
    return address.parts[0][1] if address.parts else address


def _client(call: Call, collector: FactCollector) -> Value:
    """Return a client or a request, which carries its address and what it will send."""
    if call.name in known.DIALLERS:
        address = host(call.argument(0, "host", "address", "uri", "url"))
        collector.request(call.node, call.name, address, address)
        marks = marks_of(_sent(call)) - address.marks
        return Value(address.text, False, marks, f"{call.name}()")
    if call.name in known.REQUEST_BUILDERS:
        address = call.argument(known.REQUEST_BUILDERS[call.name], "url")
    else:
        address = call.argument(0, "base_url") if "aiohttp" in call.name else UNKNOWN
        address = call.keywords.get("base_url", address)
    marks = frozenset(mark for mark in marks_of(_sent(call)) if mark[0] != ADDRESS)
    return Value(address.text, False, marks | address.marks, f"{call.name}()")


def _send(call: Call, collector: FactCollector) -> Value:
    position = known.SENDERS[call.name]
    address = call.receiver
    if position is not None:
        address = host(call.argument(position, "url", "fullurl", "host", "request"))
        if call.receiver.text != GAP and "://" not in address.text and "socket" not in call.name:
            address = concatenated([call.receiver, address])
    sent = mixed([call.receiver, *_sent(call)])
    if not call.name.endswith((".recv", ".read", ".getresponse", ".makefile")):
        collector.request(call.node, call.name.replace("()", ""), address, sent)
    return _RESPONSE
