"""A Linux back end that needs no user namespace and no root: Landlock, with a seccomp filter.

It has no mounts, so a hidden file is refused instead of being empty, and no network, not even a
loopback of its own. That is enough to list a server, but not to call its tools.
"""

import marshal
import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from frisk_sandbox.backends import process, seccomp
from frisk_sandbox.backends.unconfined import Unconfined
from frisk_sandbox.mounts.edits import holder
from frisk_sandbox.plan import LaunchPlan, Mode, Mount, SandboxError
from frisk_sandbox.scratch import scratch_folder

# Version 3 (Linux 6.2) is the first to stop a file from being truncated, and 6 scopes signals.
OLDEST_VERSION, SCOPES_SIGNALS = 3, 6
_CREATE_RULESET, _GET_VERSION = 444, 1
# Runtimes read these to learn who and where they are. None holds a secret.
_ALSO_READ = """
    /etc/passwd /etc/group /etc/nsswitch.conf /dev/random /dev/urandom /proc/cpuinfo /proc/meminfo
    /proc/stat /proc/loadavg /proc/uptime /proc/version /sys/devices/system/cpu
"""
_ALSO_WRITE = "/dev/null /dev/zero /dev/full"


class Landlock(Unconfined):
    name = "landlock"

    def __init__(self, newest_version: int = SCOPES_SIGNALS) -> None:
        self._newest_version = newest_version

    def _spawn(self, plan: LaunchPlan) -> process.SandboxProcess:
        if plan.network or plan.on_ready:
            raise SandboxError("the landlock sandbox can't give a server any network.")
        return super()._spawn(plan)

    def _prepared(self, plan: LaunchPlan, cleanup: ExitStack) -> LaunchPlan:
        around = holder(plan, plan.cwd)
        if around and around.mode is not Mode.EMPTY:
            return plan
        # Many servers look for settings in their working folder, and crash if they are refused.
        empty = cleanup.enter_context(scratch_folder())
        return replace(plan, cwd=empty, mounts=(*plan.mounts, Mount(empty, empty, Mode.WRITABLE)))

    def _confinement(self, plan: LaunchPlan, share: process.Share) -> list[str]:
        version = min(kernel_version(), self._newest_version)
        if version < OLDEST_VERSION:
            raise SandboxError(
                "it needs Linux 6.2 or later, with Landlock switched on and not filtered out."
            )
        if not (rules := seccomp.for_landlock(scopes_signals=version >= SCOPES_SIGNALS)):
            raise SandboxError("it needs a 64-bit x86 or ARM processor.")
        orders = {
            "version": version,
            "paths": list(_grants(plan)),
            "seccomp": rules,
            "own_pid": seccomp.OWN_PID,
        }
        return [*process.script_command("landlock_launcher.py"), share(marshal.dumps(orders))]


def kernel_version() -> int:
    """Return the version of Landlock that this kernel has, or a negative number."""
    import ctypes

    arguments = map(ctypes.c_long, (_CREATE_RULESET, 0, 0, _GET_VERSION))
    return int(ctypes.CDLL(None).syscall(*arguments))


def _grants(plan: LaunchPlan) -> Iterator[tuple[str, str]]:
    """Yield each path with "write", "read" or "list"."""
    yield from ((path, "read") for path in _ALSO_READ.split())
    yield from ((path, "write") for path in _ALSO_WRITE.split())
    masked = {mount.source for mount in plan.mounts if mount.mode is Mode.MASKED}
    above_masks = {folder for path in masked for folder in path.parents}
    for mount in plan.mounts:
        if mount.mode in (Mode.MASKED, Mode.EMPTY):
            continue
        # Landlock can only allow. So a folder with a hidden file is allowed entry by entry.
        pending = [mount.source]
        while pending:
            path = pending.pop()
            if path in above_masks:
                yield str(path), "list"
                pending += _entries(path, masked)
            else:
                yield str(path), "write" if mount.mode is Mode.WRITABLE else "read"


def _entries(folder: Path, masked: set[Path]) -> list[Path]:
    names = os.listdir(folder) if os.access(folder, os.R_OK | os.X_OK) else []
    return [folder / name for name in names if folder / name not in masked]
