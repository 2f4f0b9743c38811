"""Confines itself with Landlock and seccomp, and then becomes a command.

A stand-alone script that imports little, for speed: landlock_launcher.py ORDERS_FD COMMAND...
"""

import ctypes
import marshal
import os
import stat
import struct
import sys

CREATE_RULESET, ADD_RULE, RESTRICT_SELF, PATH_BENEATH = 444, 445, 446, 1
EXECUTE, WRITE_FILE, READ_FILE, READ_FOLDER, TRUNCATE = 1, 2, 4, 8, 1 << 14
MAKE_DEVICES = 1 << 6 | 1 << 11
EVERYTHING = (1 << 15) - 1
ON_FILES = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE
RIGHTS = {
    "list": READ_FOLDER,
    "read": EXECUTE | READ_FILE | READ_FOLDER,
    "write": EVERYTHING & ~MAKE_DEVICES,
}
SIGNALS_AND_ABSTRACT_SOCKETS = 3
SET_SECCOMP, DROP_BOUND, NO_NEW_PRIVILEGES, SECCOMP_FILTER = 22, 24, 38, 2
CAPABILITY_VERSION, SIGPIPE, SIGXFSZ = 0x20080522, 13, 25

libc = ctypes.CDLL(None, use_errno=True)


class Filter(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("steps", ctypes.c_char_p))


def call(name: str, *arguments: object) -> int:
    widened = (ctypes.c_ulong(a) if isinstance(a, int) else a for a in arguments)
    result: int = getattr(libc, name)(*widened)
    if result < 0:
        raise OSError(f"{name}: {os.strerror(ctypes.get_errno())}")
    return result


def allow(ruleset: int, path: str, rights: int) -> int | None:
    """Add a rule, and return the path's descriptor. A link gets none: its target needs its own."""
    try:
        handle = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    except OSError:
        return None
    mode = os.fstat(handle).st_mode
    rights &= EVERYTHING if stat.S_ISDIR(mode) else ON_FILES
    if rights and not stat.S_ISLNK(mode):
        call("syscall", ADD_RULE, ruleset, PATH_BENEATH, struct.pack("=Qi", rights, handle), 0)
    return handle


def confine(orders_fd: int) -> None:
    with open(orders_fd, "rb") as file:
        orders = marshal.loads(file.read())
    scopes = SIGNALS_AND_ABSTRACT_SOCKETS if orders["version"] >= 6 else 0
    handled = struct.pack("QQQ", EVERYTHING, 0, scopes)
    ruleset = call("syscall", CREATE_RULESET, handled, len(handled), 0)
    for path, kind in orders["paths"]:
        if (handle := allow(ruleset, path, RIGHTS[kind])) is not None:
            os.close(handle)
    # The kernel forgets a rule for a folder in /proc unless something keeps that folder open.
    if (own := allow(ruleset, f"/proc/{os.getpid()}", RIGHTS["read"])) is not None:
        os.set_inheritable(own, True)
    # Only root can shrink this set. With no new privileges, no one can gain from it.
    for capability in range(64):
        libc.prctl(DROP_BOUND, *map(ctypes.c_ulong, (capability, 0, 0, 0)))
    call("capset", (ctypes.c_uint32 * 2)(CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)())
    call("prctl", NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    call("syscall", RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
    rules = orders["seccomp"].replace(
        *(struct.pack("I", n) for n in (orders["own_pid"], os.getpid()))
    )
    steps = Filter(len(rules) // 8, rules)
    call("prctl", SET_SECCOMP, SECCOMP_FILTER, ctypes.byref(steps), 0, 0)


if __name__ == "__main__":
    try:
        confine(int(sys.argv[1]))
        for ignored_by_python in (SIGPIPE, SIGXFSZ):
            libc.signal(ignored_by_python, None)
        os.execve(sys.argv[2], sys.argv[2:], {})
    except OSError as failure:
        os.write(2, os.fsencode(f"{failure}\n"))
    os._exit(1)
