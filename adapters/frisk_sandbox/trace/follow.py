"""Follow system calls through a process tree, to find what it starts and what it writes."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass

from frisk_core.model import Observation
from frisk_sandbox.mounts.programs import first_command
from frisk_sandbox.plan import LaunchPlan
from frisk_sandbox.trace import log
from frisk_sandbox.trace.log import Call
from frisk_sandbox.trace.record import (
    PATH_BYTES,
    STRING_BYTES,
    WAITING_BYTES,
    Places,
    TraceRecord,
    is_device,
    printable,
)

ENV_PROGRAMS = ("/usr/bin/env", "/bin/env")
_FIRST_LINE_BYTES = 256


def launch_steps(plan: LaunchPlan) -> int:
    """Count the execs that start the server, `env` aside: 2 for a `#!/usr/bin/env` script, or 1."""
    program, *arguments = plan.argv
    if program in ENV_PROGRAMS:
        program = first_command(arguments) or ""
    interpreter = _interpreter(os.path.join(plan.cwd, program)) if "/" in program else []
    return 2 if interpreter and interpreter[0] in ENV_PROGRAMS else 1


def _interpreter(program: str) -> list[str]:
    with suppress(OSError):
        if os.path.isfile(program):
            with open(program, "rb") as file:
                line = file.readline(_FIRST_LINE_BYTES)
            if line.startswith(b"#!"):
                return os.fsdecode(line[2:]).split()
    return []


# The argument positions of a system call's directory descriptor and path.
_Slot = tuple[int | None, int | None]
_PLAIN, _AT, _DESCRIPTOR = (None, 0), (0, 1), (0, None)
_OPENS: dict[str, _Slot] = {"open": _PLAIN, "creat": _PLAIN, "openat": _AT, "openat2": _AT}
_EXECS: dict[str, _Slot] = {"execve": _PLAIN, "execveat": _AT}
_CHANGES: dict[str, tuple[tuple[str, _Slot], ...]] = {
    "truncate": (("write", _PLAIN),),
    "mkdir": (("create", _PLAIN),),
    "mkdirat": (("create", _AT),),
    "mknod": (("create", _PLAIN),),
    "mknodat": (("create", _AT),),
    "unlink": (("delete", _PLAIN),),
    "unlinkat": (("delete", _AT),),
    "rmdir": (("delete", _PLAIN),),
    "rename": (("delete", _PLAIN), ("rename", (None, 1))),
    "renameat": (("delete", _AT), ("rename", (2, 3))),
    "renameat2": (("delete", _AT), ("rename", (2, 3))),
    "chmod": (("chmod", _PLAIN),),
    "fchmod": (("chmod", _DESCRIPTOR),),
    "fchmodat": (("chmod", _AT),),
    "fchmodat2": (("chmod", _AT),),
    "link": (("link", (None, 1)),),
    "linkat": (("link", (2, 3)),),
    "symlink": (("link", (None, 1)),),
    "symlinkat": (("link", (1, 2)),),
}
_FORKS = ("clone", "clone3", "fork", "vfork")
_MOVES: dict[str, _Slot] = {"chdir": _PLAIN, "fchdir": _DESCRIPTOR}
CALLS = (*_OPENS, *_EXECS, *_CHANGES, *_FORKS, *_MOVES, "seccomp")

_WRITING = re.compile(r"O_(WRONLY|RDWR|CREAT|TRUNC)")
_CHILD = re.compile(r"\d+ /\* (\d+) in strace's PID NS")
_OWN_FILE = re.compile(r"^/proc/(?:self|thread-self|\d+)/(root|cwd)(?=/)")


@dataclass
class _Folder:
    path: str


@dataclass
class _Process:
    pid: int
    cwd: _Folder  # threads share one
    program: str = ""
    # The last failed exec, which may be just one step of a search along PATH.
    probe: tuple[list[str], Observation] | None = None
    launches: int = 0  # execs left before the server's own code runs


class Follower:
    def __init__(self, plan: LaunchPlan, pids: list[int], record: TraceRecord) -> None:
        """`pids` are the sandbox's own processes, one of which is about to become the server."""
        self._record = record
        self._places = Places(plan)
        self._cwd = str(plan.cwd)
        launches = launch_steps(plan)
        self._processes = {p: _Process(p, _Folder(self._cwd), launches=launches) for p in pids}
        # A child's calls can be logged before the call that made it returns.
        self._waiting: dict[int, list[Call]] = {}
        self._waiting_bytes = 0

    def take(self, call: Call) -> None:
        if process := self._processes.get(call.pid):
            self._apply(process, call)
            return
        self._waiting.setdefault(call.pid, []).append(call)
        self._waiting_bytes += _size(call)
        if self._waiting_bytes > WAITING_BYTES:
            self.flush()

    def flush(self) -> None:
        """Process the buffered calls of processes whose parent is still unknown."""
        while self._waiting:
            pid = next(iter(self._waiting))
            self._adopt(pid, _Process(pid, _Folder(self._cwd)))

    def _adopt(self, pid: int, process: _Process) -> None:
        self._processes[pid] = process
        for call in self._waiting.pop(pid, ()):
            self._waiting_bytes -= _size(call)
            self._apply(process, call)

    def _apply(self, process: _Process, call: Call) -> None:
        if call.name == log.EXITED:
            self._processes.pop(call.pid, None)
        elif call.name == log.UNREADABLE:
            self._record.gap("a program was started, but strace's record of it could not be read")
        elif call.error.startswith("ERESTART"):
            return  # the kernel restarts the call
        elif call.name in _OPENS:
            self._open(process, call)
        elif call.name in _EXECS:
            self._exec(process, call)
        elif call.name in _FORKS:
            self._fork(process, call)
        elif call.name in _CHANGES:
            self._change(process, call)
        elif call.name in _MOVES and not call.error:
            process.cwd.path = self._path(process, call, _MOVES[call.name]) or process.cwd.path
        elif call.name == "seccomp" and "NEW_LISTENER" in call.text and not call.error:
            self._record.gap("the server handled its own system calls, which can hide them")

    def _fork(self, parent: _Process, call: Call) -> None:
        if child := _CHILD.match(call.result):
            pid = int(child[1])
            cwd = parent.cwd if "CLONE_FS" in call.text else _Folder(parent.cwd.path)
            owner = parent.pid if "CLONE_THREAD" in call.text else pid
            if pid not in self._processes:
                self._adopt(pid, _Process(owner, cwd, parent.program))
        if "CLONE_UNTRACED" in call.text:
            self._record.gap("the server started a process that can't be traced")

    def _exec(self, process: _Process, call: Call) -> None:
        slot = _EXECS[call.name]
        if (path := self._path(process, call, slot)) is None:
            return
        listed = "".join(call.arguments[1 if slot is _PLAIN else 2 :][:1])
        argv, ok = log.strings(listed), not call.error
        if "..." in listed:
            self._record.gap(f"a program's argument was cut at {STRING_BYTES} bytes")
        name = os.path.basename(path)
        if process.probe:
            asked, failed = process.probe
            if asked == argv and os.path.basename(failed.subject) == printable(name):
                if not ok:
                    return
                self._record.withdraw(failed)
        launch = process.launches > 0
        if ok and launch and path not in ENV_PROGRAMS:
            process.launches -= 1
        seen = self._record.spawn(
            call.at, path, argv, pid=process.pid, parent=process.program, ok=ok, launch=launch
        )
        process.probe = (argv, seen) if seen and not ok else None
        if ok:
            process.program = printable(path)

    def _open(self, process: _Process, call: Call) -> None:
        writing = call.name == "creat" or _WRITING.search(call.text)
        named = self._path(process, call, _OPENS[call.name])
        if (path := log.descriptor_path(call.result) or named) is None:
            return
        if writing:
            self._write(process, call, path, "create" if "O_EXCL" in call.text else "write")
        if not call.error and not re.search("O_(WRONLY|DIRECTORY|PATH)", call.text):
            name, place = self._places.name(path)
            if place == "home" or (place == "work" and name.startswith("./.env")):
                self._record.read(call.at, name, process.program)

    def _change(self, process: _Process, call: Call) -> None:
        for operation, slot in _CHANGES[call.name]:
            # Ignore attempts to create what already exists, or to delete what doesn't.
            if operation in ("create", "delete") and call.error in ("EEXIST", "ENOENT"):
                continue
            if path := self._path(process, call, slot):
                self._write(process, call, path, operation)

    def _write(self, process: _Process, call: Call, path: str, operation: str) -> None:
        name, place = self._places.name(path)
        # Python tries to cache each module that it imports.
        if is_device(path) or (place != "home" and "__pycache__" in path.split("/")[-2:]):
            return
        ok = not call.error
        self._record.write(call.at, name, operation, place=place, ok=ok, program=process.program)

    def _path(self, process: _Process, call: Call, slot: _Slot) -> str | None:
        arguments = dict(enumerate(call.arguments))
        folder_at, name_at = slot
        folder: str | None = process.cwd.path
        if folder_at is not None:
            descriptor = arguments.get(folder_at, "")
            folder = log.descriptor_path(descriptor)
            if descriptor.startswith("AT_FDCWD"):
                folder = process.cwd.path = folder or process.cwd.path
        name = "" if name_at is None else log.string(arguments.get(name_at, ""))
        if name is None or (folder is None and not name.startswith("/")):
            if not call.error:
                self._record.gap("strace could not read the name of a file that the server used")
            return None
        path = "/" + os.path.normpath(os.path.join(folder or "/", name)).lstrip("/")
        path = _OWN_FILE.sub(lambda own: process.cwd.path if own[1] == "cwd" else "", path)
        if len(path) > PATH_BYTES:
            self._record.gap(f"a path of over {PATH_BYTES} bytes was not followed")
            return None
        return path


def _size(call: Call) -> int:
    return len(call.text) + len(call.result) + 200
