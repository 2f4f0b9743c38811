"""The seccomp filters, as classic BPF: one for a sandbox with namespaces, and one for Landlock."""

import errno
import os
import struct
from collections.abc import Iterable

_ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
# Each call's number on x86-64 and on AArch64, where "-" means that it has none.
_NUMBERS = """
    add_key 248 217  request_key 249 218  keyctl 250 219  ptrace 101 117  io_uring_setup 425 425
    process_vm_readv 310 270  process_vm_writev 311 271  perf_event_open 298 241  bpf 321 280
    syslog 103 116  fanotify_init 300 262  inotify_add_watch 254 27  socket 41 198
    socketpair 53 199  clone 56 220  clone3 435 435  unshare 272 97  setns 308 268  ioctl 16 29
    fcntl 72 25  prlimit64 302 261  kill 62 129  tkill 200 130  tgkill 234 131
    rt_sigqueueinfo 129 138  rt_tgsigqueueinfo 297 240  pidfd_send_signal 424 424
    chmod 90 -  fchmod 91 52  fchmodat 268 53  fchmodat2 452 452  chown 92 -  fchown 93 55
    lchown 94 -  fchownat 260 54  utime 132 -  utimes 235 -  futimesat 261 -  utimensat 280 88
    setpriority 141 140  ioprio_set 251 30  sched_setparam 142 118  sched_setscheduler 144 119
    sched_setaffinity 203 122  sched_setattr 314 274  shmget 29 194  shmat 30 196  shmctl 31 195
    semget 64 190  semop 65 193  semctl 66 191  semtimedop 220 192  msgget 68 186  msgsnd 69 189
    msgrcv 70 188  msgctl 71 187  mq_open 240 180  mq_unlink 241 181  setxattr 188 5
"""
# The keyrings are inherited, and may hold logins. Tracing could take over process 1, and cancel
# its death signal. io_uring makes sockets without calling `socket`.
_ALWAYS_MISSING = "add_key request_key keyctl ptrace process_vm_writev io_uring_setup"
# With no namespaces, these reach the user's other processes. The flags of clone3 can't be read.
_SHARED = """
    process_vm_readv perf_event_open bpf syslog fanotify_init clone3 unshare setns shmget shmat
    shmctl semget semop semctl semtimedop msgget msgsnd msgrcv msgctl mq_open mq_unlink
"""
# Landlock doesn't cover these, which work on any file or process of the user's. Programs use them
# on their own files and threads, so each seems to succeed, and does nothing.
_IGNORED = """
    chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat utime utimes futimesat utimensat
    inotify_add_watch setpriority ioprio_set sched_setparam sched_setscheduler sched_setaffinity
    sched_setattr
"""
# Twelve calls for extended attributes follow one another.
_XATTR_CALLS = 12
_NEWEST_KNOWN_CALL = 462
_X32_CALLS = 0x40000000
_AF_UNIX, _AF_VSOCK = 1, 40  # vsock reaches a virtual machine's host from any network namespace
_SOCK_STREAM, _SOCK_SEQPACKET, _NEW_USER_NAMESPACE = 1, 5, 0x10000000
_SET_OWNER, _TERMINAL_REQUESTS = (8, 15), 0x5400

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000
_ALL_BITS = 0xFFFFFFFF
# The launcher puts its own process id in place of this, which is too large to be one.
OWN_PID = 0x7F1D0000

_Step = tuple[int, int, int, int]


def for_namespaces() -> bytes:
    """Return the filter, or b"" on an architecture that isn't listed."""
    return _program(_X32_CALLS, [_unless("socket", 0, [_AF_VSOCK], errno.EPERM, invert=True)])


def for_landlock(*, scopes_signals: bool) -> bytes:
    """Return the filter, or b"". Before Linux 6.12, Landlock can't keep signals inside."""
    first_xattr = _number("setxattr") or 0
    rules = [
        *(_fails(_number(name), errno.ENOSYS) for name in _SHARED.split()),
        *(_fails(_number(name), 0) for name in _IGNORED.split()),
        *(_fails(first_xattr + step, errno.ENOTSUP) for step in range(_XATTR_CALLS)),
        _fails(_number("socket"), errno.EACCES),
        _unless("socketpair", 0, [_AF_UNIX], errno.EACCES),
        # A datagram socket can send to any address, even if it is one of a pair.
        _unless("socketpair", 1, [_SOCK_STREAM, _SOCK_SEQPACKET], errno.EACCES, mask=0xF),
        _unless("clone", 0, [0], errno.EPERM, mask=_NEW_USER_NAMESPACE),
        _unless("prlimit64", 0, [0], errno.EPERM),
        # Other requests can change a file's flags, or have a signal sent.
        _unless("ioctl", 1, [_TERMINAL_REQUESTS], errno.ENOTTY, mask=0xFFFFFF00),
    ]
    if not scopes_signals:
        by_pid = ("kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo")
        rules += (_unless(name, 0, [OWN_PID], errno.EPERM) for name in by_pid)
        rules.append(_fails(_number("pidfd_send_signal"), errno.EPERM))
        rules.append(_unless("fcntl", 1, _SET_OWNER, errno.EPERM, invert=True))
    return _program(_NEWEST_KNOWN_CALL + 1, rules)


def _number(name: str) -> int | None:
    words, machine = _NUMBERS.split(), os.uname().machine
    number = words[words.index(name) + 1 + (machine == "aarch64")]
    return None if number == "-" else int(number)


def _fails(number: int | None, code: int) -> list[_Step]:
    return [] if number is None else [(_IF_EQUAL, 0, 1, number), (_RETURN, 0, 0, _FAIL | code)]


def _unless(
    name: str,
    argument: int,
    values: Iterable[int],
    code: int,
    *,
    mask: int = _ALL_BITS,
    invert: bool = False,
) -> list[_Step]:
    """Fail a call unless an argument has one of the values. With `invert`, fail it if it has."""
    values = list(values)
    tests = [(_IF_EQUAL, len(values) - at, 0, value) for at, value in enumerate(values)]
    failure = (_RETURN, 0, 0, _FAIL | code)
    # A match jumps over the first step after the tests. The one for `invert` skips the failure.
    ends = [(_IF_AT_LEAST, 1, 1, 0), failure] if invert else [failure]
    body = [(_LOAD, 0, 0, _ARGUMENTS + 8 * argument), (_AND, 0, 0, mask), *tests, *ends]
    return [(_IF_EQUAL, 0, len(body), _number(name) or 0), *body, (_LOAD, 0, 0, _NUMBER)]


def _program(first_unknown_call: int, rules: list[list[_Step]]) -> bytes:
    machine = os.uname().machine
    if machine not in _ARCHITECTURES or struct.calcsize("P") != 8:
        return b""
    missing = (_RETURN, 0, 0, _FAIL | errno.ENOSYS)
    steps = [
        (_LOAD, 0, 0, _ARCHITECTURE),
        (_IF_EQUAL, 1, 0, _ARCHITECTURES[machine]),
        missing,
        (_LOAD, 0, 0, _NUMBER),
        (_IF_AT_LEAST, 0, 1, first_unknown_call),
        missing,
        *(step for name in _ALWAYS_MISSING.split() for step in _fails(_number(name), errno.ENOSYS)),
        *(step for rule in rules for step in rule),
        (_RETURN, 0, 0, _ALLOW),
    ]
    return b"".join(struct.pack("HBBI", *step) for step in steps)
