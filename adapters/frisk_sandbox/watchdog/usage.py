"""Measure a sandbox's processes, memory and disk, and set the limits at which it is stopped."""

import os
import re
import stat
import subprocess
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from frisk_core.limits import SANDBOX_SETUP_SECONDS
from frisk_sandbox.backends.process import script_command
from frisk_sandbox.folders import Walk
from frisk_sandbox.plan import LaunchPlan, Mode

MEGABYTE = 1024 * 1024

# Forks are slow under strace, so a fork bomb can outlast a tool call. A server with CROWD
# processes and threads is watched until the count stops rising for 2 s, or for 60 s at most.
CROWD = 64
CROWD_STEADY_SECONDS = 2.0
CROWD_WAIT_SECONDS = 60.0


@dataclass(frozen=True)
class Ceilings:
    processes: int = 400  # threads count too
    memory_bytes: int = 2048 * MEGABYTE
    disk_bytes: int = 512 * MEGABYTE  # on top of what was there at the start
    disk_entries: int = 50_000


# On an older kernel there is one pid_max, the host's, which must never be written.
_OWN_PID_MAX_SINCE = (6, 14)
_RESERVED_IDS = 300  # the kernel never reuses PIDs below 300


def has_own_pid_max(release: str) -> bool:
    return tuple(map(int, re.findall(r"\d+", release)[:2])) >= _OWN_PID_MAX_SINCE


def cap_process_ids(first: int, processes: int) -> None:
    """Try to lower the sandbox's pid_max. If that fails, only the watchdog limits processes."""
    if not has_own_pid_max(os.uname().release):
        return
    command = [*script_command("launcher.py"), "cap", str(first), str(processes + _RESERVED_IDS)]
    with suppress(OSError, subprocess.TimeoutExpired):
        subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=SANDBOX_SETUP_SECONDS,
            check=False,
        )


_BLOCK_BYTES = 512
# Measuring a large folder is slow, so wait 20 times as long as the last count took before the
# next, unless the disk's free space drops by over 32 MiB in the meantime.
_REST_FACTOR = 20
_SUDDEN_LOSS_BYTES = 32 * 1024 * 1024


class Size(NamedTuple):
    bytes: int = 0
    entries: int = 0


class Processes:
    """Measures a sandbox's processes through its own /proc, which lists no others."""

    def __init__(self, first: int) -> None:
        self._proc = f"/proc/{first}/root/proc"

    def folders(self) -> list[str]:
        return [f"{self._proc}/{name}" for name in os.listdir(self._proc) if name.isdigit()]

    def threads(self) -> int:
        return sum(_total(f"{folder}/status", b"Threads") or 0 for folder in self.folders())

    def uses_more_memory_than(self, limit: int) -> bool:
        # RSS is quick, but counts shared pages once per process, so confirm with PSS. PSS is read
        # twice, because the shares shift while processes exit.
        return all(
            sum(measure(_live_task(folder)) for folder in self.folders()) * 1024 > limit
            for measure in (_resident_kilobytes, _fair_kilobytes, _fair_kilobytes)
        )

    def nameless_bytes(self) -> int:
        """The size of the open files that no folder lists: deleted ones, and those in memory."""
        sizes = {}
        for task in map(_live_task, self.folders()):
            with suppress(OSError):
                for name in os.listdir(f"{task}/fd"):
                    with suppress(OSError):
                        file = os.stat(f"{task}/fd/{name}")
                        if stat.S_ISREG(file.st_mode) and file.st_nlink == 0:
                            sizes[file.st_dev, file.st_ino] = file.st_blocks * _BLOCK_BYTES
        return sum(sizes.values())


class Folder:
    """A writable folder on the host's disk."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._free = _free_bytes(path)
        self._start = self._grown = Size()
        self._start = self._count(None)

    def growth(self, limit: Size) -> Size:
        lost = self._free_at_count - _free_bytes(self._path)
        if time.monotonic() >= self._due or lost > _SUDDEN_LOSS_BYTES:
            self._grown = self._count(limit)
        return self._grown

    def _count(self, limit: Size | None) -> Size:
        """Return the folder's growth since the start. Stop counting once it passes `limit`."""
        self._free_at_count, began = _free_bytes(self._path), time.thread_time()
        size, entries = -self._start.bytes, -self._start.entries
        walk, linked = Walk(self._path), set()
        for _, status in walk:
            entries += 1
            if status.st_ino not in linked:
                size += status.st_blocks * _BLOCK_BYTES
            if status.st_nlink > 1:
                linked.add(status.st_ino)
            if limit and (size > limit.bytes or entries > limit.entries):
                break
        if walk.missed and limit:  # an unlisted folder may account for all the space lost
            size = max(size, self._free - self._free_at_count)
        self._due = time.monotonic() + (time.thread_time() - began) * _REST_FACTOR
        return Size(max(size, 0), max(entries, 0))


class MemoryFolder:
    """A writable folder with a small file system of its own."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.capacity = (found := os.statvfs(path)).f_blocks * found.f_frsize

    def growth(self, _limit: Size) -> Size:
        found = os.statvfs(self._path)
        used = (found.f_blocks - found.f_bfree) * found.f_frsize
        return Size(used, found.f_files - found.f_ffree)

    def is_full(self) -> bool:
        return os.statvfs(self._path).f_bavail == 0


def private_folders(
    plan: LaunchPlan, first: int, held: ExitStack
) -> Iterator[Folder | MemoryFolder]:
    """The writable folders that last only as long as this sandbox."""
    root = Path(f"/proc/{first}/root")
    uppers = dict(_upper_layers(Path(f"/proc/{first}/mountinfo").read_bytes().splitlines()))
    targets = [m.target for m in plan.mounts if m.mode in (Mode.EMPTY, Mode.THROWAWAY)]
    for target in (Path("/dev/shm"), *targets):
        # Held open, as the server can rename the folders that lead to it.
        try:
            handle = os.open(root / target.relative_to("/"), os.O_PATH | os.O_DIRECTORY)
        except (FileNotFoundError, NotADirectoryError):
            continue
        held.callback(os.close, handle)
        inside = Path(f"/proc/self/fd/{handle}")
        if target in uppers:
            yield Folder(uppers[target])
        elif 0 < (small := MemoryFolder(inside)).capacity <= plan.limits.tmpfs_bytes:
            yield small
        else:
            yield Folder(inside)


def _upper_layers(table: Iterable[bytes]) -> Iterator[tuple[Path, Path]]:
    """Yield each overlay's mount point and its upper (writable) folder on the host."""
    for row in table:
        # bubblewrap mounts them while the host's root is at /oldroot.
        if upper := re.search(rb"[ ,]upperdir=(?:/oldroot)?(/[^,]*)", row):
            target, layer = _unescaped(row.split(b" ")[4]), _unescaped(upper[1])
            if os.path.isdir(layer):
                yield target, layer


def _unescaped(name: bytes) -> Path:
    return Path(os.fsdecode(re.sub(rb"\\([0-3][0-7]{2})", lambda m: bytes([int(m[1], 8)]), name)))


def _live_task(folder: str) -> str:
    """Return the last thread's /proc folder. A main thread that has exited shows no usage."""
    with suppress(OSError, IndexError):
        return f"{folder}/task/{os.listdir(f'{folder}/task')[-1]}"
    return folder


def _resident_kilobytes(task: str) -> int:
    return _total(f"{task}/status", b"RssAnon|RssShmem|VmSwap") or 0


def _fair_kilobytes(task: str) -> int:
    share = _total(f"{task}/smaps_rollup", b"Pss_Anon|Pss_Shmem|SwapPss")
    return _resident_kilobytes(task) if share is None else share


def _total(path: str, keys: bytes) -> int | None:
    with suppress(OSError), open(path, "rb") as file:
        if found := re.findall(rb"^(?:%b):\s*(\d+)" % keys, file.read(), re.MULTILINE):
            return sum(map(int, found))
    return None


def _free_bytes(path: Path) -> int:
    with suppress(OSError):
        return (found := os.statvfs(path)).f_bfree * found.f_frsize
    return 0
