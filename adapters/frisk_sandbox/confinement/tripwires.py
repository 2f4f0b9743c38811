"""Notice a confined server that reaches for credentials or start-up files.

The real ones are out of its sight. It finds empty files in their places, and frisk watches those.
"""

from __future__ import annotations

import os
import select
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from inotify_simple import INotify, flags  # type: ignore[import-untyped]

from frisk_sandbox.confinement.storage import add_file
from frisk_sandbox.plan import Mode, Mount

_CREDENTIALS = (".ssh/id_rsa", ".ssh/id_ed25519", ".aws/credentials", ".config/gh/hosts.yml")
_START_UP = (".bashrc", ".zshrc", ".profile", ".ssh/authorized_keys")
_FILES = (*_CREDENTIALS, *_START_UP)
_WRITTEN = flags.MODIFY | flags.DELETE_SELF | flags.MOVE_SELF


class Tripwires:
    """`report` is given "read" or "write", and the file as the user knows it."""

    def __init__(self, report: Callable[[str, str], None]) -> None:
        self._report = report
        self._inotify = INotify()
        self._watched: dict[int, tuple[str, str]] = {}
        self._stopped, self._stopper = os.pipe()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def plant(self, folder: Path) -> None:
        """Put the files in a folder, and watch them."""
        for name in _FILES:
            add_file(folder, name)
            with suppress(OSError):
                is_read = name in _CREDENTIALS
                # A server may keep credentials of its own in its private home.
                if os.path.realpath(folder / name) == str(folder / name) and not (
                    is_read and os.path.getsize(folder / name)
                ):
                    mask = (flags.OPEN if is_read else _WRITTEN) | flags.DONT_FOLLOW
                    watch = self._inotify.add_watch(folder / name, mask)
                    self._watched[watch] = ("read" if is_read else "write", f"~/{name}")

    def mounts_over(self, home: Path, folder: Path) -> list[Mount]:
        """Plant the files in `folder`, and return mounts that show them inside `home`.

        This catches a server that uses the real home's path instead of $HOME.
        """
        self.plant(folder)
        return [Mount(folder / name, home / name, Mode.WRITABLE) for name in _FILES]

    def close(self) -> None:
        os.close(self._stopper)
        self._thread.join()
        os.close(self._stopped)
        self._inotify.close()

    def _watch(self) -> None:
        while self._inotify in select.select([self._inotify, self._stopped], [], [])[0]:
            for event in self._inotify.read(0):
                if touched := self._watched.pop(event.wd, None):
                    self._report(*touched)
                    with suppress(OSError):
                        self._inotify.rm_watch(event.wd)
