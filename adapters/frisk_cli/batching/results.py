"""The file of results. It has one writer, and at most one line for each target of the list."""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from frisk_core.model import FriskError


def aside_of(path: Path) -> Path:
    """Where results go that no longer hold."""
    return path.with_name(f"{path.name}.old")


class Results:
    def __init__(self, path: Path, held: contextlib.ExitStack) -> None:
        self.path = path
        self._real = Path(os.path.realpath(path))
        self._held = held
        with self._naming_failure():
            if path.exists() and not path.is_file():
                raise FriskError(f"{path} is not a regular file, which a run needs to resume from.")
            self._claim(self._real)
            self._file = self._open()

    def lines(self) -> Iterator[bytes]:
        with self._naming_failure(), open(self._real, "rb") as file:
            yield from file

    def append(self, line: bytes) -> None:
        with self._naming_failure():
            while line:
                line = line[self._file.write(line) :]

    def move_aside(self, is_outdated: Callable[[int], bool]) -> None:
        """Each line is safe in its new place before it leaves the old one."""
        draft = self._real.with_name(f".frisk-{os.urandom(6).hex()}.tmp")
        with self._naming_failure():
            try:
                with open(draft, "xb") as kept, open(aside_of(self.path), "ab") as aside:
                    shutil.copymode(self._real, draft)
                    if not aside.tell():
                        shutil.copymode(self._real, aside.name)
                    for number, line in enumerate(self.lines()):
                        (aside if is_outdated(number) else kept).write(line.rstrip(b"\n") + b"\n")
                    for file in (aside, kept):
                        file.flush()
                        os.fsync(file.fileno())
                if sys.platform != "win32":
                    self._claim(draft)
                self._file.close()
                draft.replace(self._real)
                self._file = self._open()
            finally:
                draft.unlink(missing_ok=True)

    def sync(self) -> None:
        with self._naming_failure():
            os.fsync(self._file.fileno())

    def _open(self) -> BinaryIO:
        return self._held.enter_context(open(self._real, "ab", buffering=0))

    def _claim(self, path: Path) -> None:
        busy = FriskError(
            f"another run is writing {self.path}. Wait for it, or choose another --output."
        )
        if sys.platform == "win32":
            import filelock

            try:
                guard = filelock.FileLock(path.with_name(f".{path.name}.guard"), timeout=0)
                self._held.enter_context(guard)
            except filelock.Timeout:
                raise busy from None
        else:
            import fcntl

            file = self._held.enter_context(open(path, "ab"))  # noqa: SIM115
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise busy from None
            # The other run may have put a new file in its place meanwhile.
            if not os.path.samestat(os.fstat(file.fileno()), path.stat()):
                raise busy

    @contextlib.contextmanager
    def _naming_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as cause:
            raise FriskError(
                f"can't write {self.path}: {cause.strerror}. Put that right and run the same "
                "command, which goes on from the results so far."
            ) from cause
