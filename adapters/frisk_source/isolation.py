"""Reads JavaScript and shell in one reused child, since a file can stall or crash tree-sitter."""

from __future__ import annotations

import atexit
import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any, cast

from frisk_core.model import Status
from frisk_source.facts import Fact, FactKind, TaintSource
from frisk_source.gaps import (
    HONEST_SECONDS,
    HONEST_SECONDS_PER_BYTE,
    READER_MEMORY_BYTES,
    READER_OVERRUN_SECONDS,
    READER_OVERRUN_SECONDS_PER_FILE,
    READER_REPLY_BYTES,
    READER_SECONDS,
    READER_SECONDS_PER_BYTE,
    Gap,
    Gaps,
    ParseAbortedError,
    raised,
)

_PACKAGES = (
    *("frisk_core", "frisk_source"),
    *("tree_sitter", "tree_sitter_javascript", "tree_sitter_typescript", "tree_sitter_bash"),
)
_NO_START = "the JavaScript reader did not start (reinstall frisk)"
_STALLED = "the JavaScript reader was stopped at its CPU limit"
_CRASHED = "the JavaScript reader crashed or ran out of memory"
_FLOODED = "the JavaScript reader found too much to report"
_SPENT = "earlier files used up the JavaScript reader's time"


class _Reader(threading.local):
    """Holds one child per thread, because Linux kills a child when its starting thread ends."""

    process: subprocess.Popen[bytes] | None = None
    overrun = 0.0  # CPU seconds that this project has used beyond the HONEST_* allowances


_reader = _Reader()


def begin_project() -> None:
    _reader.overrun = 0.0


def facts(text: str, path: str) -> Iterator[Fact]:
    for _, (kind, line, column, scope, name, feed, *rest) in _ask("facts", text, path):
        yield Fact(FactKind(kind), line, column, scope, name, TaintSource(feed), *rest)


def commands(text: str, path: str) -> Iterator[tuple[int, str]]:
    return ((number, line) for _, (number, line) in _ask("commands", text, path))


def tools(text: str, path: str, gaps: Gaps) -> list[dict[str, Any]]:
    found = []
    for what, value in _ask("tools", text, path):
        if what == "gap":
            gaps.add(Gap(Status(value[0]), value[1]), path)
        else:
            found.append(value)
    return found


@atexit.register
def stop() -> int | None:
    """End the child, if there is one, and return its exit status."""
    process, _reader.process = _reader.process, None
    if not process:
        return None
    with suppress(OSError), process:  # closes the pipes
        process.kill()
    return process.wait()


def _ask(job: str, text: str, path: str) -> Iterator[tuple[str, Any]]:
    """Yield the child's replies, then raise `ParseAbortedError` if it did not finish."""
    if _reader.overrun >= READER_OVERRUN_SECONDS:
        raise ParseAbortedError(_SPENT)
    data = text.encode(errors="surrogatepass")
    allowed = READER_SECONDS + READER_SECONDS_PER_BYTE * len(data)
    replies: list[tuple[str, Any]] = []
    try:
        trouble = _exchange(_request(job, path, len(data), allowed) + data, replies)
    except BaseException:  # its answer must not be taken for the next file's
        stop()
        raise
    used = allowed if trouble else replies.pop()[1]
    honest = HONEST_SECONDS + HONEST_SECONDS_PER_BYTE * len(data)
    _reader.overrun += min(used - honest, READER_OVERRUN_SECONDS_PER_FILE)
    for what, value in replies:
        if what == "raised":
            raise ParseAbortedError(raised(value))
        yield what, value
    if trouble:
        raise ParseAbortedError(trouble)


def _request(job: str, path: str, size: int, seconds: float) -> bytes:
    from frisk_source.javascript.apis import PARSE_SECONDS, PARSE_SECONDS_PER_BYTE

    request = {
        "job": job,
        "path": path,
        "size": size,
        "seconds": seconds,
        "memory": READER_MEMORY_BYTES,
        "parse": (PARSE_SECONDS, PARSE_SECONDS_PER_BYTE),
    }
    return json.dumps(request).encode() + b"\n"


def _exchange(request: bytes, replies: list[tuple[str, Any]]) -> str | None:
    """Collect replies up to "done", or stop the child and return what went wrong."""
    room = READER_REPLY_BYTES
    process = _running()
    if not process:
        stop()
        return _NO_START
    asking, answering = cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)
    with suppress(OSError):
        asking.write(request)
        asking.flush()
    while (line := answering.readline(room)).endswith(b"\n"):
        room -= len(line)
        what, value = json.loads(line)
        replies.append((what, value))
        if what == "done":
            return None
    status = stop()
    if len(line) == room:
        return _FLOODED
    return _STALLED if sys.platform != "win32" and status == -signal.SIGPROF else _CRASHED


def _running() -> subprocess.Popen[bytes] | None:
    # After a fork, `poll` says that the parent's child has ended, so it is not shared.
    if _reader.process and _reader.process.poll() is None:
        return _reader.process
    stop()
    specs = filter(None, map(find_spec, _PACKAGES))
    folders = {spec.name: str(Path(spec.origin or "").absolute().parents[1]) for spec in specs}
    # -I and -S leave only the standard library on its path: no working folder, PYTHONPATH or .pth.
    flags = "-ISB" if sys.dont_write_bytecode else "-IS"
    script = Path(__file__).absolute().with_name("child.py")
    with suppress(OSError):
        _reader.process = subprocess.Popen(
            [sys.executable, flags, script, json.dumps(folders)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=os.sep,
        )
        if cast(IO[bytes], _reader.process.stdout).readline():
            return _reader.process
    return None
