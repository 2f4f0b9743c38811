"""Turns strace's output into system calls.

With -xx every byte of a string or path is spelled \\xNN, so no file name can imitate the syntax.
"""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from frisk_sandbox.trace import limits

EXITED = "exited"

_LINE = re.compile(r"(\d+) +(\d+\.\d+) (.*)")
_UNFINISHED = re.compile(r" <(?:unfinished|pid changed to (\d+)) \.\.\.>$")
_RESUMED = re.compile(r"<\.\.\. \w+ resumed>")
_CALL = re.compile(r"(\w+)\((.*)\) += (.*)")
_ARGUMENT = re.compile(r"\[[^\]]*\]?|\{[^}]*\}?|[^, ][^,]*")
_STRING = re.compile(r'"([\\x0-9a-f]*)')
_DESCRIPTOR = re.compile(r"\w+<([^>]*)>")
_KEPT_END = 256


class Call(NamedTuple):
    pid: int
    at: float
    name: str
    text: str = ""  # the arguments, as strace wrote them
    result: str = ""

    @property
    def arguments(self) -> list[str]:
        return _ARGUMENT.findall(self.text)

    @property
    def error(self) -> str:
        """Such as "ENOENT"; empty if the call worked, or its process ended during it."""
        return self.result.split()[1] if self.result.startswith(("-1 ", "? E")) else ""


class Log:
    """Takes the output in pieces of any size."""

    def __init__(self) -> None:
        self._partial = b""
        self._unfinished: dict[int, tuple[float, str]] = {}

    def feed(self, chunk: bytes) -> Iterator[Call]:
        *lines, rest = (self._partial + chunk).split(b"\n")
        if len(rest) > limits.LINE_BYTES:  # the result is at the end
            rest = rest[: limits.LINE_BYTES - _KEPT_END] + b'"...]' + rest[-_KEPT_END:]
        self._partial = rest
        for line in lines:
            if match := _LINE.fullmatch(line.decode("ascii", "replace")):
                yield from self._calls(int(match[1]), float(match[2]), match[3])

    def _calls(self, pid: int, at: float, text: str) -> Iterator[Call]:
        if text.startswith(("+++ exited", "+++ killed")):
            if pid in self._unfinished:
                began, start = self._unfinished.pop(pid)
                yield from self._calls(pid, began, f"{start}) = ?")
            yield Call(pid, at, EXITED)
            return
        if resumed := _RESUMED.match(text):
            at, start = self._unfinished.pop(pid, (at, ""))
            text = start + text[resumed.end() :]
        if text.endswith("...>") and (cut := _UNFINISHED.search(text)):
            # A thread that starts a program takes its process's id.
            self._unfinished[int(cut[1] or pid)] = (at, text[: cut.start()])
        elif text.startswith("+++ superseded"):
            if (thread := int(text.split()[-2])) in self._unfinished:
                self._unfinished[pid] = self._unfinished.pop(thread)
        elif call := _CALL.fullmatch(text):
            yield Call(pid, at, call[1], call[2].removesuffix(" <unfinished ...>"), call[3])


def string(argument: str) -> str | None:
    """None if strace gave an address instead, as it does for memory that it can't read."""
    match = _STRING.match(argument)
    return _decode(match[1]) if match else None


def strings(argument: str) -> list[str]:
    return [_decode(text.strip('"')) for text in re.findall(r'"[^"]*"', argument)]


def descriptor_path(argument: str) -> str | None:
    """What the kernel calls the file behind a descriptor, with every link resolved."""
    match = _DESCRIPTOR.match(argument)
    return _decode(match[1]) if match else None


def _decode(text: str) -> str:
    whole = text[: len(text) - len(text) % 4]
    try:
        return os.fsdecode(bytes.fromhex(whole.replace("\\x", "")))
    except ValueError:
        return text
