"""The process in which tree-sitter runs. `isolation` starts it as a script, with `-I -S`.

A request is a line of JSON, then the file's bytes. Each reply is a line of JSON: [what, value].
"""

from __future__ import annotations

import json
import signal
import sys
from collections.abc import Iterator
from dataclasses import astuple
from importlib.machinery import ModuleSpec, PathFinder
from time import process_time
from typing import Any

_PR_SET_PDEATHSIG = 1


class _Packages:
    """Finds the named packages where frisk found them, and nothing else in those folders."""

    def __init__(self, folders: dict[str, str]) -> None:
        self._folders = folders

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [self._folders[name]]) if name in self._folders else None


def _die_with_parent() -> None:
    """On Linux, die with the parent. Elsewhere, end of input or the CPU limit ends the child."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))


def _limit(seconds: float, memory: int) -> None:
    if sys.platform != "win32":
        import resource
        from contextlib import suppress

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError, OSError):  # a lower hard limit is in force, or there is no cap
            hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
            resource.setrlimit(resource.RLIMIT_DATA, (memory, hard))
        # The timer counts CPU time. Unhandled, its signal kills the process even inside the parser.
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGPROF])
        signal.setitimer(signal.ITIMER_PROF, seconds)


def _answers(request: dict[str, Any], text: str) -> Iterator[tuple[str, object]]:
    from frisk_source.gaps import Gaps
    from frisk_source.javascript import apis, facts, tools

    apis.PARSE_SECONDS, apis.PARSE_SECONDS_PER_BYTE = request["parse"]
    try:
        if request["job"] == "facts":
            yield from (("fact", astuple(fact)) for fact in facts(text, request["path"]))
        elif request["job"] == "commands":
            from frisk_source.shell import commands

            yield from (("command", command) for command in commands(text))
        else:
            gaps = Gaps()
            yield from (("tool", tool) for tool in tools(text, request["path"], gaps))
            yield from (("gap", gap) for gap in gaps.kinds())
    except Exception as error:
        yield "raised", type(error).__name__


def _send(what: str, value: object) -> None:
    line = json.dumps([what, value], ensure_ascii=False) + "\n"
    sys.stdout.buffer.write(line.encode(errors="surrogatepass"))
    sys.stdout.buffer.flush()


def _serve() -> None:
    _die_with_parent()
    sys.meta_path.insert(0, _Packages(json.loads(sys.argv[1])))
    __import__("frisk_source.javascript")  # before any file's time is counted
    _send("ready", None)
    while line := sys.stdin.buffer.readline():
        request, started = json.loads(line), process_time()
        _limit(request["seconds"], request["memory"])
        text = sys.stdin.buffer.read(request["size"]).decode(errors="surrogatepass")
        for answer in _answers(request, text):
            _send(*answer)
        _send("done", process_time() - started)


if __name__ == "__main__":
    _serve()
