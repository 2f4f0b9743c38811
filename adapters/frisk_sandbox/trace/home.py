"""Finds what changed in the fake home, and what its files hold, without trusting anything in it."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path

from frisk_sandbox.folders import FOLDER_FLAGS, Walk
from frisk_sandbox.trace.record import FILE_BYTES, HOME_ENTRIES, TraceRecord


class Home:
    """A snapshot of the fake home, to compare with later. Paths are written as `~/…`."""

    def __init__(self, root: Path, record: TraceRecord) -> None:
        self._root, self._record = root, record
        self.before, _ = self._list()
        self._planted = set(map(_version, self.before.values()))

    def changes(self) -> Iterator[tuple[float, str, str]]:
        """Yield (time, path, operation) for each change since the snapshot."""
        after, whole = self._list()
        for path, new in after.items():
            # A server can set a file's modification time, but not its change time.
            if operation := _difference(self.before.get(path), new):
                yield new.st_ctime, path, operation
        for path in sorted(self.before.keys() - after.keys()) if whole else ():
            folder = after.get(os.path.dirname(path))
            yield (folder.st_ctime if folder else self._changed_at()), path, "delete"

    def content(self, path: str) -> bytes:
        """Return the first 64 KiB of a new or changed regular file, or b"". Follows no links."""
        *folders, name = path.split("/")[1:] or [""]
        with suppress(OSError), ExitStack() as opened:

            def enter(name: str, flags: int, parent: int | None) -> int:
                handle = os.open(name, flags, dir_fd=parent)
                opened.callback(os.close, handle)
                return handle

            folder = enter(str(self._root), FOLDER_FLAGS, None)
            for step in folders:
                folder = enter(step, FOLDER_FLAGS, folder)
            # O_PATH opens nothing, so a FIFO's other end is not woken.
            file = enter(name, os.O_PATH | os.O_NOFOLLOW, folder)
            status = os.fstat(file)
            # Opening a decoy that was only moved would look like the server reading it.
            if stat.S_ISREG(status.st_mode) and _version(status) not in self._planted:
                return os.read(enter(f"/proc/self/fd/{file}", os.O_RDONLY, None), FILE_BYTES)
        return b""

    def _changed_at(self) -> float:
        with suppress(OSError):
            return self._root.stat().st_ctime
        return time.time()

    def _list(self) -> tuple[dict[str, os.stat_result], bool]:
        walk = Walk(self._root)
        found = {f"~/{path}": status for path, status in islice(walk, HOME_ENTRIES)}
        whole = not walk.missed and len(found) < HOME_ENTRIES
        if not whole:
            self._record.gap("part of the fake home was locked, too deep or too large to compare")
        return found, whole and self._root.exists()


def _difference(old: os.stat_result | None, new: os.stat_result) -> str | None:
    if old is None or stat.S_IFMT(old.st_mode) != stat.S_IFMT(new.st_mode):
        return "link" if stat.S_ISLNK(new.st_mode) else "create"
    is_folder = stat.S_ISDIR(new.st_mode)
    if not is_folder and _version(old) != _version(new):
        return "write"
    if old.st_mode != new.st_mode:
        return "chmod"
    # Catch a rewrite that kept the size and restored the mtime. A new hard link doesn't count.
    touched = old.st_ctime_ns != new.st_ctime_ns and old.st_nlink == new.st_nlink
    return "write" if touched and not is_folder else None


def _version(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns
