"""Runs strace outside the sandbox, and reads its log from a pipe that the server never holds."""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from frisk_sandbox.trace import record
from frisk_sandbox.trace.follow import CALLS
from frisk_sandbox.trace.log import Call, Log

_PIPE_BYTES = 1024 * 1024
_OPTIONS = (
    *("-f", "-q", "-ttt", "-xx", "-y", "--pidns-translation", "-s", str(record.STRING_BYTES)),
    # Otherwise SIGPIPE from a dead scanner detaches strace, which can deadlock a dying sandbox.
    "--interruptible=never",
    "--signal=!SIGCHLD",  # translating the id in each one is slow
    # "?" makes strace ignore a call that this architecture or strace version lacks.
    *("-e", "trace=" + ",".join(f"?{name}" for name in CALLS)),
)


class Strace:
    """The tracer of one sandbox."""

    def __init__(self, tool: str) -> None:
        import fcntl

        self._reader, self._writer = os.pipe()
        os.set_blocking(self._reader, False)
        with suppress(OSError):
            fcntl.fcntl(self._writer, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        # Give strace the pipe's path, because the server would inherit a passed descriptor.
        output = f"/proc/{os.readlink('/proc/self')}/fd/{self._writer}"
        self._command = (tool, *_OPTIONS, "-o", output)
        self._log = Log()
        self._attached: subprocess.Popen[bytes] | None = None

    @property
    def wrapper(self) -> tuple[str, ...]:
        """The command prefix that runs a sandbox under strace, until its last process ends.

        With -D the sandbox stays our own child, so its parent-death signal still works.
        """
        return (*self._command, "-D", "--seccomp-bpf", "--")

    def attach(self, pids: list[int]) -> bool:
        """Trace a sandbox that was not wrapped. This is slower: every system call stops."""
        self._attached = subprocess.Popen(
            [*self._command, *(f"--attach={pid}" for pid in pids)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={},
            start_new_session=True,
        )
        deadline = time.monotonic() + record.START_SECONDS
        while not all(map(is_traced, pids)):
            if self._attached.poll() is not None or time.monotonic() > deadline:
                return False
            time.sleep(0.002)
        return True

    def calls(self) -> Iterator[Call]:
        """Yield the calls logged since the last read, without blocking."""
        with suppress(BlockingIOError):
            yield from self._log.feed(os.read(self._reader, _PIPE_BYTES))

    def close(self) -> None:
        if self._attached:
            self._attached.kill()
            self._attached.wait()
        os.close(self._reader)
        os.close(self._writer)


def find() -> tuple[str | None, str]:
    """The path of an strace that works here, or None and why there is none."""
    tool = shutil.which("strace")
    if tool is None or not os.path.isabs(tool):
        return None, "strace is not installed (install the package `strace`)"
    trial = Strace(tool)
    try:
        said = subprocess.run(
            [*trial.wrapper, "/bin/sh", "-c", ":"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env={},
            timeout=record.START_SECONDS,
            check=False,
        ).stderr.decode(errors="replace")
        if any(call.name == "execve" and not call.error for call in trial.calls()):
            return tool, ""
    except (OSError, subprocess.TimeoutExpired) as error:
        said = type(error).__name__
    finally:
        trial.close()
    cause = said.strip().partition("\n")[0].removeprefix(f"{tool}: ") or "it logged nothing"
    return None, f"strace does not work here ({cause}; it needs ptrace, and version 5.9 or later)"


def is_traced(pid: int) -> bool:
    return _status(pid, "TracerPid") != 0


def family(first: int) -> list[int]:
    """Return the sandbox's first PID and its children: all its processes until the server runs."""
    pids = map(int, filter(str.isdigit, os.listdir("/proc")))
    return [first, *(pid for pid in pids if _status(pid, "PPid") == first)]


def _status(pid: int, key: str) -> int:
    with suppress(OSError):
        text = Path(f"/proc/{pid}/status").read_text(errors="replace")
        if match := re.search(rf"^{key}:\s*(\d+)", text, re.MULTILINE):
            return int(match[1])
    return 0
