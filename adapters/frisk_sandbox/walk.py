"""Lists a folder that a running server may change, without ever being led out of it."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

MAX_DEPTH = 64
FOLDER_FLAGS = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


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
