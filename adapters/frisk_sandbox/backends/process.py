"""Starts a sandbox, and distinguishes a failed set-up from a failure of the server.

Every back end ends by running GATE, a one-line shell script, inside the finished sandbox. It prints
a newline, then reads one command from the scanner, which sets the limits and environment and
execs the server. So no server starts for a scanner that has died, and no tool outside the
sandbox is ever given the server's variables (LD_PRELOAD would run code there) or arguments.
"""

import os
import queue
import re
import select
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from pathlib import Path

from frisk_core.limits import SANDBOX_SETUP_SECONDS
from frisk_sandbox.plan import LaunchPlan, SandboxError

# $1 is a newline, for `_quote` to use, because the command must arrive as a single line.
GATE = ("/bin/sh", "-c", 'echo; IFS= read -r _line && eval "$_line"', "sh", "\n")

_SHELL_NAME = re.compile(r"(?!(E?UID|PPID|OPTIND|SHELLOPTS|BASH\w*)$)[A-Za-z_]\w*", re.ASCII)
_EXIT_SECONDS = 5

# Takes data for a child, and returns the number of the descriptor from which it can read that.
Share = Callable[[bytes], str]


class SandboxProcess(subprocess.Popen[bytes]):
    """Once `wait()` or `poll()` gives a status, the whole tree and its scratch space are gone."""

    def __init__(
        self, command: Sequence[str], pass_fds: Sequence[int], wrapper: Sequence[str] = ()
    ) -> None:
        self.cleanup = ExitStack()
        self._lock = threading.RLock()
        self._init: int | None = None
        # Some Pythons find their own shared library only through this variable.
        library_path = os.environ.get("LD_LIBRARY_PATH") if command[0] == sys.executable else None
        super().__init__(
            [*wrapper, *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd="/",
            env={"LD_LIBRARY_PATH": library_path} if library_path else {},
            pass_fds=pass_fds,
            start_new_session=True,
        )

    def watch_init(self, pid: int) -> None:
        """Track the first process of the PID namespace, which is the last to go."""
        with suppress(OSError, AttributeError):
            self._init = os.pidfd_open(pid)

    def poll(self) -> int | None:
        status = super().poll()
        if status is not None:
            self._finish()
        return status

    def wait(self, timeout: float | None = None) -> int:
        status = super().wait(timeout)
        self._finish()
        return status

    def _finish(self) -> None:
        with self._lock:
            if self._init is not None:
                with suppress(OSError):
                    signal.pidfd_send_signal(self._init, signal.SIGKILL)
                _readable(self._init, _EXIT_SECONDS)
                os.close(self._init)
                self._init = None
            self.cleanup.close()


def start(create: Callable[[], SandboxProcess]) -> SandboxProcess:
    """Create a process on a thread that never ends.

    The kernel sends the parent-death signal when the spawning *thread* ends, which would kill
    a server as soon as a worker thread had finished starting it.
    """
    global _spawner  # noqa: PLW0603
    with _spawner_lock:
        if _spawner is None or not _spawner.is_alive():
            _spawner = threading.Thread(target=_serve, name="frisk-spawner", daemon=True)
            _spawner.start()
    result: Future[SandboxProcess] = Future()
    _requests.put((create, result))
    return result.result()


_spawner: threading.Thread | None = None
_spawner_lock = threading.Lock()
_requests: queue.SimpleQueue[tuple[Callable[[], SandboxProcess], Future[SandboxProcess]]]
_requests = queue.SimpleQueue()


def _serve() -> None:
    while True:
        create, result = _requests.get()
        try:
            result.set_result(create())
        except Exception as error:
            result.set_exception(error)


def release(
    process: SandboxProcess,
    plan: LaunchPlan,
    cleanup: ExitStack,
    *,
    backend: str,
    init_pid: Callable[[], int] | None = None,
) -> SandboxProcess:
    """Wait for the gate and start the server. The process then owns what is in `cleanup`."""
    assert process.stdin and process.stdout and process.stderr
    try:
        if _gate_answers(process.stdout.fileno()):
            if init_pid:
                process.watch_init(first := init_pid())
                for prepare in plan.on_ready:
                    prepare(first)
            with suppress(BrokenPipeError):
                process.stdin.write(os.fsencode(_gate_command(plan, init_pid is not None)))
                process.stdin.flush()
            if _gate_answers(process.stdout.fileno()):
                process.cleanup = cleanup.pop_all()
                return process
        errors = process.stderr.fileno()
        said = os.read(errors, 2000) if _readable(errors, 0.1) else b""
        cause = " ".join(said.decode(errors="replace").split()) or "it gave no reason"
        raise SandboxError(
            f"the {backend} sandbox could not be set up: {cause.rstrip('.')}. Run `frisk doctor`."
        )
    except BaseException:
        with suppress(BrokenPipeError), process:
            process.kill()
        process.wait()
        raise


def data_fd(data: bytes, opened: ExitStack) -> int:
    """A descriptor from which a child can read `data`."""
    if sys.platform == "linux" and hasattr(os, "memfd_create"):
        file = opened.enter_context(open(os.memfd_create("data"), "w+b"))  # noqa: SIM115
    else:
        file = opened.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    file.write(data)
    file.seek(0)
    return file.fileno()


def script_command(name: str) -> list[str]:
    """How to run one of this folder's stand-alone scripts, with the quickest start."""
    return [sys.executable, "-I", "-S", str(Path(__file__).with_name(name))]


def _gate_answers(fd: int) -> bool:
    return _readable(fd, SANDBOX_SETUP_SECONDS) and os.read(fd, 1) == b"\n"


def _readable(fd: int, seconds: float) -> bool:
    poller = select.poll()  # select() fails on high descriptor numbers
    poller.register(fd, select.POLLIN)
    return bool(poller.poll(seconds * 1000))


def _gate_command(plan: LaunchPlan, own_user_namespace: bool) -> str:
    program = _quote(plan.argv[0])
    steps = [
        f"cd {_quote(str(plan.cwd))} || exit",
        f"[ -x {program} ] || {{ echo {program} is not there to run >&2; exit 1; }}",
        "unset OLDPWD",
        *_ulimits(plan, own_user_namespace),
    ]
    awkward = []  # names that a shell would drop or refuse
    for name, value in plan.env.items():
        if _SHELL_NAME.fullmatch(name):
            steps.append(f"export {name}={_quote(value)}")
        else:
            awkward.append(f"{name}={value}")
    argv = ("/usr/bin/env", *awkward, *plan.argv) if awkward else plan.argv
    return "; ".join([*steps, "echo", f"exec {' '.join(map(_quote, argv))}"]) + "\n"


def _ulimits(plan: LaunchPlan, own_user_namespace: bool) -> list[str]:
    import resource

    def capped(kind: int, wanted: int) -> int:
        hard = resource.getrlimit(kind)[1]
        return wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)

    limits = plan.limits
    steps = [
        "ulimit -c 0",
        f"ulimit -n {capped(resource.RLIMIT_NOFILE, limits.open_files)}",
        f"ulimit -f {capped(resource.RLIMIT_FSIZE, limits.file_bytes) // 512}",
    ]
    if sys.platform == "linux":
        steps.append(f"ulimit -d {capped(resource.RLIMIT_DATA, limits.data_bytes) // 1024}")
    # Anywhere else, this limit would count all of the user's processes, not the sandbox's.
    kernel = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    if own_user_namespace and kernel >= (5, 14):
        processes = capped(resource.RLIMIT_NPROC, limits.processes)
        steps.append(f"{{ ulimit -u {processes} 2>/dev/null || ulimit -p {processes}; }}")
    return [f"{step} || exit" for step in steps]


def _quote(text: str) -> str:
    return shlex.quote(text).replace("\n", "'\"$1\"'")
