"""Runs a command and ends its whole tree, where there is no PID namespace to do that.

A stand-alone script: supervisor.py LIFELINE_FD COMMAND...
The tree ends when the command does, on SIGTERM, or when the scanner's end of the pipe closes.
"""

import ctypes
import os
import select
import signal
import sys
from contextlib import suppress

SET_CHILD_SUBREAPER = 36


def parents() -> dict[int, int]:
    """Map every PID to its parent's PID."""
    if not os.path.isdir("/proc/self/task"):
        with os.popen("exec /bin/ps -A -o pid= -o ppid=") as listing:
            return {int(pid): int(parent) for pid, parent in map(str.split, listing)}
    found = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as status:
            found[int(name)] = int(status.read().rpartition(b")")[2].split()[1])
    return found


def end_tree(root: int) -> None:
    """Stop each descendant as it is found, so that none can fork away, and then kill them."""
    tree = {root}
    while fresh := {pid for pid, parent in parents().items() if parent in tree} - tree:
        tree |= fresh
        send(fresh, signal.SIGSTOP)
    send(tree - {os.getpid()}, signal.SIGKILL)


def send(pids: set[int], number: int) -> None:
    for pid in pids:
        with suppress(OSError):
            os.kill(pid, number)


def main(lifeline: int, command: list[str]) -> int:
    os.set_inheritable(lifeline, False)
    # On Linux, orphans then come to us rather than to init, and so stay in the tree.
    adopts = sys.platform == "linux"
    if adopts:
        ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    signals, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    # Some Pythons find their own shared library only through the one variable that is set here.
    env = dict(os.environ) if command[0] == sys.executable else {}
    server = os.posix_spawn(
        command[0], command, env, setpgroup=0, setsigdef=(signal.SIGPIPE, signal.SIGXFSZ)
    )
    with open(os.devnull, "r+b") as nothing:
        for fd in (0, 1, 2):
            os.dup2(nothing.fileno(), fd)

    events = select.poll()
    events.register(lifeline, select.POLLIN)
    events.register(signals, select.POLLIN)
    status = None
    while status is None:
        if lifeline in dict(events.poll()) or signal.SIGTERM in os.read(signals, 4096):
            break
        ended, raw_status = os.waitpid(server, os.WNOHANG)
        status = os.waitstatus_to_exitcode(raw_status) if ended else None

    if adopts:
        end_tree(os.getpid())
    elif status is None:
        end_tree(server)
    with suppress(OSError):
        os.killpg(server, signal.SIGKILL)
    with suppress(ChildProcessError):
        while True:
            os.wait()
    if status is None:
        return 128 + signal.SIGKILL
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
