"""List and copy a folder that a running server may change, without following symbolic links."""

import os
import shutil
import stat
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from pathlib import Path

MAX_DEPTH = 64
# Windows has neither flag, and starts no server.
FOLDER_FLAGS = os.O_RDONLY | getattr(os, "O_DIRECTORY", 0) | getattr(os, "O_NOFOLLOW", 0)


class Walk:
    """Yields each entry's relative path and status. `missed` names the folders it couldn't list."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.missed: list[str] = []

    def __iter__(self) -> Iterator[tuple[str, os.stat_result]]:
        return self._entries(None, str(self._root), "", 0)

    def _entries(
        self, parent: int | None, name: str, prefix: str, depth: int
    ) -> Iterator[tuple[str, os.stat_result]]:
        if depth > MAX_DEPTH:
            self.missed.append(prefix)
            return
        folder = None
        try:
            folder = os.open(name, FOLDER_FLAGS if depth else os.O_DIRECTORY, dir_fd=parent)
            with os.scandir(folder) as entries:
                for entry in entries:
                    try:
                        status = entry.stat(follow_symlinks=False)
                    except FileNotFoundError:
                        continue
                    yield prefix + entry.name, status
                    if stat.S_ISDIR(status.st_mode):
                        inner = f"{prefix}{entry.name}/"
                        yield from self._entries(folder, entry.name, inner, depth + 1)
        except (FileNotFoundError, NotADirectoryError):
            pass  # removed or replaced since it was listed
        except OSError:
            self.missed.append(prefix)
        finally:
            if folder is not None:
                os.close(folder)


def copy_tree(
    source: str,
    copy: str,
    withheld: Container[str],
    copy_file: Callable[[str, str], object] = shutil.copyfile,
) -> None:
    pending = [(source, copy)]
    while pending:
        folder, new_folder = pending.pop()
        os.mkdir(new_folder)
        # The copy may lie inside the original, if that holds TMPDIR.
        if folder in withheld or folder == copy or not os.access(folder, os.R_OK | os.X_OK):
            continue
        for entry in list(os.scandir(folder)):
            target = f"{new_folder}/{entry.name}"
            with suppress(FileNotFoundError):  # the folder may be in use
                if entry.is_symlink():
                    os.symlink(os.readlink(entry), target)
                elif entry.is_dir():
                    pending.append((entry.path, target))
                elif entry.path in withheld or not entry.is_file() or not os.access(entry, os.R_OK):
                    Path(target).touch()
                else:
                    status = entry.stat()
                    copy_file(entry.path, target)
                    os.chmod(target, status.st_mode & 0o777 | stat.S_IRUSR | stat.S_IWUSR)
                    # Python discards cached byte code if its source's modification time changes.
                    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
