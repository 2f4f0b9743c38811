"""Turns strace's output into system calls.

With -xx every byte of a string or path is spelled \\xNN, so no file name can imitate the syntax.
"""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from frisk_sandbox.trace import record

EXITED, UNREADABLE = "exited", "unreadable"

_LINE = re.compile(r"(\d+) +(\d+\.\d+) (.*)")
_UNFINISHED = re.compile(r" <(?:unfinished|pid changed to \d+) \.\.\.>$")
_RESUMED = re.compile(r"<\.\.\. \w+ resumed>")
_SUPERSEDED = re.compile(r"\+\+\+ superseded by execve in pid (\d+)")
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
    """An incremental parser of strace's output, which accepts chunks of any size."""

    def __init__(self) -> None:
        self._partial = b""
        self._unfinished: dict[int, tuple[float, str]] = {}

    def feed(self, chunk: bytes) -> Iterator[Call]:
        *lines, rest = (self._partial + chunk).split(b"\n")
        if len(rest) > record.LINE_BYTES:  # the result is at the end
            rest = rest[: record.LINE_BYTES - _KEPT_END] + b'"...]' + rest[-_KEPT_END:]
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
            if pid not in self._unfinished:
                return
            at, start = self._unfinished.pop(pid)
            text = start + text[resumed.end() :]
        if text.endswith("...>") and (cut := _UNFINISHED.search(text)):
            self._unfinished[pid] = (at, text[: cut.start()])
        elif superseded := _SUPERSEDED.search(text):  # it may be stuck to another line's end
            # A thread started a program, and took its process's id. The result that strace goes
            # on to give is wrong under --seccomp-bpf.
            self._unfinished.pop(pid, None)
            began, start = self._unfinished.pop(thread := int(superseded[1]), (at, ""))
            yield from self._calls(pid, began, f"{start}) = 0")
            yield Call(thread, at, EXITED)
        elif call := _CALL.fullmatch(text):
            yield Call(pid, at, call[1], call[2].removesuffix(" <unfinished ...>"), call[3])
        elif text.startswith("exec"):
            yield Call(pid, at, UNREADABLE)


def string(argument: str) -> str | None:
    """Decode a string argument. Return None if strace couldn't read it and gave an address."""
    match = _STRING.match(argument)
    return _decode(match[1]) if match else None


def strings(argument: str) -> list[str]:
    return [_decode(text.strip('"')) for text in re.findall(r'"[^"]*"', argument)]


def descriptor_path(argument: str) -> str | None:
    """Return the real path that strace printed for a file descriptor, or None."""
    match = _DESCRIPTOR.match(argument)
    return _decode(match[1]) if match else None


def _decode(text: str) -> str:
    whole = text[: len(text) - len(text) % 4]
    try:
        return os.fsdecode(bytes.fromhex(whole.replace("\\x", "")))
    except ValueError:
        return text
