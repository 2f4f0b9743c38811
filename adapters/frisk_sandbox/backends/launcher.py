"""Builds a sandbox from Linux namespaces. A stand-alone script that imports little, for speed.

launcher.py run ORDERS_FD PID_FD   build the sandbox that ORDERS_FD describes; report its init
launcher.py guard COMMAND...       run COMMAND with the device nodes mounted read-only
launcher.py cap PID COUNT          set pid_max in PID's namespace; only for Linux 6.14 and later
"""

from __future__ import annotations

import ctypes
import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

NEW_MOUNTS, NEW_CGROUP, NEW_UTS, NEW_IPC = 0x20000, 0x2000000, 0x4000000, 0x8000000
NEW_USER, NEW_PID, NEW_NET = 0x10000000, 0x20000000, 0x40000000
READ_ONLY, NO_SUID, NO_DEV, NO_EXEC, REMOUNT = 1, 2, 4, 8, 32
BIND, RECURSIVE, PRIVATE, DETACH = 0x1000, 0x4000, 0x40000, 2
SET_DEATH_SIGNAL, SET_SECCOMP, DROP_BOUND, NO_NEW_PRIVILEGES = 1, 22, 24, 38
SIGKILL, SIGPIPE, SIGXFSZ, EINVAL = 9, 13, 25, 22
CAPABILITY_VERSION, SECCOMP_FILTER = 0x20080522, 2
SET_INTERFACE_FLAGS, INTERFACE_UP = 0x8914, 1
GET_OWNING_NAMESPACE = 0xB701

DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
# Process 1 is a shell, which reaps orphans and ends the sandbox when the server ends.
INIT = ("/bin/sh", "-c", '"$@"; exit $?', "sh")

libc = ctypes.CDLL(None, use_errno=True)


class Filter(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("steps", ctypes.c_char_p))


def call(name: str, *arguments: object, about: str = "") -> int:
    widened = (ctypes.c_ulong(a) if isinstance(a, int) else a for a in arguments)
    result: int = getattr(libc, name)(*widened)
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, f"{name} {about}".strip() + f": {os.strerror(code)}")
    return result


def mount(source: str, target: str, kind: str = "", flags: int = 0, options: str = "") -> None:
    paths = map(os.fsencode, (source, target, kind))
    call("mount", *paths, flags, options.encode() or None, about=target.removeprefix("/new"))


def restrict(target: str, flags: int) -> None:
    # The kernel refuses a remount that drops a flag which the host set.
    inherited = os.statvfs(target).f_flag & (READ_ONLY | NO_SUID | NO_DEV | NO_EXEC)
    mount("", target, flags=REMOUNT | BIND | inherited | flags)


def bind(source: str, target: str, flags: int) -> None:
    make_mount_point(target, os.path.isdir(source))
    try:
        mount(source, target, flags=BIND)
    except OSError as error:
        if error.errno != EINVAL:
            raise
        # There are mounts inside it. They must come along, and each needs the flags too.
        mount(source, target, flags=BIND | RECURSIVE)
        for inner in mount_points():
            if inner.startswith(target + "/") and os.path.exists(inner):
                restrict(inner, flags)
    restrict(target, flags)


def mount_points() -> list[str]:
    with open("/new/proc/self/mountinfo", "rb") as table:
        names = [row.split(b" ")[4] for row in table]
    for escape in b" \t\n\\":
        names = [name.replace(b"\\%03o" % escape, bytes([escape])) for name in names]
    return [os.fsdecode(name) for name in names]


def make_mount_point(target: str, is_folder: bool) -> None:
    if os.path.realpath(target) != target:
        raise OSError(f"{target.removeprefix('/new')} has become a symbolic link")
    os.makedirs(target if is_folder else os.path.dirname(target), exist_ok=True)
    if not os.path.exists(target):
        write(target, "")


def tmpfs(target: str, size: int) -> None:
    make_mount_point(target, True)
    mount("tmpfs", target, "tmpfs", NO_SUID | NO_DEV, f"mode=0755,size={size}")


def overlay(source: str, target: str, size: int) -> None:
    # Bound under a plain name first, as commas and colons would break the options.
    layers = f"/layers{len(os.listdir('/'))}"
    tmpfs(layers, size)
    bind(source, f"{layers}/lower", READ_ONLY)
    os.mkdir(f"{layers}/upper")
    os.mkdir(f"{layers}/work")
    make_mount_point(target, True)
    options = f"lowerdir={layers}/lower,upperdir={layers}/upper,workdir={layers}/work,userxattr"
    mount("overlay", target, "overlay", NO_SUID | NO_DEV, options)


def write(path: str, text: str) -> None:
    with open(path, "wb") as file:
        file.write(text.encode())


def enter_user_namespace(flags: int, inner_id: int) -> None:
    user, group = os.geteuid(), os.getegid()
    call("unshare", NEW_USER | flags)
    write("/proc/self/setgroups", "deny")
    write("/proc/self/uid_map", f"{inner_id} {user} 1")
    write("/proc/self/gid_map", f"{inner_id} {group} 1")


def build_dev(size: int) -> None:
    tmpfs("/new/dev", size)
    for name in DEVICES:
        if os.path.exists(f"/old/dev/{name}"):
            bind(f"/old/dev/{name}", f"/new/dev/{name}", READ_ONLY | NO_SUID)
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        os.symlink(f"/proc/self/fd/{number}", f"/new/dev/{name}")
    os.symlink("/proc/self/fd", "/new/dev/fd")
    os.symlink("pts/ptmx", "/new/dev/ptmx")
    os.mkdir("/new/dev/pts")
    mount("devpts", "/new/dev/pts", "devpts", NO_SUID | NO_EXEC, "newinstance,ptmxmode=0666")
    tmpfs("/new/dev/shm", size)


def build_root(orders: dict[str, Any]) -> None:
    """Assemble /new from /old, the host's root, then leave everything but /new behind."""
    size = orders["tmpfs_bytes"]
    mount("", "/", flags=RECURSIVE | PRIVATE)
    mount("tmpfs", "/tmp", "tmpfs", NO_SUID | NO_DEV)
    os.mkdir("/tmp/old")
    call("pivot_root", b"/tmp", b"/tmp/old")
    os.chdir("/")
    write("/empty", "")
    tmpfs("/new", size)
    os.mkdir("/new/proc")
    mount("proc", "/new/proc", "proc", NO_SUID | NO_DEV | NO_EXEC)
    write("/new/proc/sys/user/max_user_namespaces", "0")
    build_dev(size)

    sealed = ["/new/proc", "/new/dev", "/new"]
    for mode, host_path, inner_path in orders["mounts"]:
        source, target = "/old" + host_path, "/new" + inner_path
        if mode == "read-only":
            bind(source, target, READ_ONLY | NO_SUID | NO_DEV)
        elif mode == "writable":
            bind(source, target, NO_SUID | NO_DEV)
        elif mode == "throw-away-writable":
            overlay(source, target, size)
        elif mode == "empty":
            tmpfs(target, size)
        elif os.path.isdir(source):
            tmpfs(target, size)
            sealed.append(target)
        else:
            bind("/empty", target, READ_ONLY | NO_SUID | NO_DEV)
    for link, destination in orders["links"].items():
        make_mount_point("/new" + os.path.dirname(link).rstrip("/"), True)
        os.symlink(destination, "/new" + link)
    for path, text in orders["files"].items():
        make_mount_point("/new" + path, False)
        write("/new" + path, text)
    for target in sealed:
        restrict(target, READ_ONLY)

    os.chdir("/new")
    call("pivot_root", b".", b".")
    call("umount2", b".", DETACH)
    os.chdir("/")


def raise_loopback() -> None:
    handle = call("socket", 2, 2, 0)  # AF_INET, SOCK_DGRAM
    request = b"lo".ljust(16, b"\0") + INTERFACE_UP.to_bytes(2, sys.byteorder).ljust(24, b"\0")
    call("ioctl", handle, SET_INTERFACE_FLAGS, request, about="loopback")
    os.close(handle)


def drop_privileges(rules: bytes) -> None:
    with open("/proc/sys/kernel/cap_last_cap", "rb") as last:
        for capability in range(int(last.read()) + 1):
            call("prctl", DROP_BOUND, capability, 0, 0, 0)
    call("capset", (ctypes.c_uint32 * 2)(CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)())
    call("prctl", NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    if rules:
        steps = Filter(len(rules) // 8, rules)
        call("prctl", SET_SECCOMP, SECCOMP_FILTER, ctypes.byref(steps), 0, 0)


def exec_command(command: list[str]) -> None:
    for ignored_by_python in (SIGPIPE, SIGXFSZ):
        libc.signal(ignored_by_python, None)
    os.execve(command[0], command, {})


def run(orders_fd: int, pid_fd: int) -> None:
    with open(orders_fd, "rb") as file:
        orders = marshal.loads(file.read())
    spaces = NEW_MOUNTS | NEW_PID | NEW_IPC | NEW_UTS | NEW_CGROUP
    enter_user_namespace(spaces | (0 if orders["network"] else NEW_NET), orders["id"])
    call("prctl", SET_DEATH_SIGNAL, SIGKILL, 0, 0, 0)
    reported, report = os.pipe()
    if init := os.fork():
        os.write(pid_fd, b"%d" % init)
        for fd in (report, 0, 1, 2):
            os.close(fd)
        status = os.waitstatus_to_exitcode(os.waitpid(init, 0)[1])
        os._exit(status if status >= 0 else 128 - status)
    call("prctl", SET_DEATH_SIGNAL, SIGKILL, 0, 0, 0)
    os.close(pid_fd)
    os.close(report)
    os.setsid()
    hostname = orders["hostname"].encode()
    call("sethostname", hostname, len(hostname))
    if not orders["network"]:
        raise_loopback()
    build_root(orders)
    drop_privileges(orders["seccomp"])
    os.read(reported, 1)  # the scanner reads our id as soon as the gate answers
    exec_command([*INIT, *orders["gate"]])


def guard(command: list[str]) -> None:
    try:
        call("unshare", NEW_MOUNTS)
    except PermissionError:  # root in a container
        enter_user_namespace(NEW_MOUNTS, 0)
    mount("", "/", flags=RECURSIVE | PRIVATE)
    for name in DEVICES:
        if os.path.exists(f"/dev/{name}"):
            bind(f"/dev/{name}", f"/dev/{name}", READ_ONLY)
    exec_command(command)


def cap(init: int, count: int) -> None:
    space = os.open(f"/proc/{init}/ns/pid", os.O_RDONLY)
    if os.path.samestat(os.fstat(space), os.stat("/proc/self/ns/pid")):
        raise OSError("the sandbox has no PID namespace of its own")
    call("setns", call("ioctl", space, GET_OWNING_NAMESPACE), NEW_USER)
    call("setns", space, NEW_PID)
    if child := os.fork():
        os._exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    # pid_max applies to the writer's own PID namespace, whichever /proc it is written through.
    write("/proc/sys/kernel/pid_max", str(count))
    os._exit(0)


if __name__ == "__main__":
    try:
        if sys.argv[1] == "guard":
            guard(sys.argv[2:])
        elif sys.argv[1] == "cap":
            cap(int(sys.argv[2]), int(sys.argv[3]))
        else:
            run(int(sys.argv[2]), int(sys.argv[3]))
    except (OSError, AttributeError) as failure:
        os.write(2, os.fsencode(f"{failure}\n"))
    os._exit(1)
