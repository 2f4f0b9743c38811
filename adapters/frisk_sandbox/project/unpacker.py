"""Write a stranger's list of files into a new folder: plain files only, and within limits."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import IO

from frisk_core.model import Coverage, FriskError, Status
from frisk_sandbox.fetch.tools import quote
from frisk_sandbox.project import limits

_CHUNK_BYTES = 1 << 20
_NAMED = 5


class Unpacker:
    def __init__(self, root: Path, what: str, packed_bytes: int | None = None) -> None:
        root.mkdir()
        self.files = 0
        self._root, self._what, self._packed_bytes = root, what, packed_bytes
        self._entries = self._bytes = 0
        self._left_out: list[str] = []

    def folder(self, name: str) -> None:
        """Folders are made for the files in them, so this one is only checked and counted."""
        self._parts(name)

    def leave_out(self, name: str) -> None:
        self._parts(name)
        self._left_out.append(name[:100])

    def write(self, name: str, size: int, stream: IO[bytes], *, executable: bool) -> None:
        parts = self._parts(name)
        self._bytes += size
        self.check_size(self._bytes)
        path = self._root.joinpath(*parts)
        self._entries += sum(not os.path.exists(folder) for folder in path.parents[: len(parts)])
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            handle = os.open(
                path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o755 if executable else 0o644
            )
        except (FileExistsError, NotADirectoryError, IsADirectoryError):
            raise self.refusal(f"it has two entries for one path: {quote(name)}") from None
        with open(handle, "wb") as file:
            while size:
                chunk = stream.read(min(size, _CHUNK_BYTES))
                if not chunk:
                    raise self.refusal(f"it ends in the middle of {quote(name)}")
                size -= file.write(chunk)
        self.files += 1

    def check_size(self, size: int) -> None:
        if size > limits.UNPACKED_BYTES:
            raise self.refusal(f"it unpacks to more than {limits.UNPACKED_BYTES:,} bytes.")
        packed = self._packed_bytes
        if packed and size > max(limits.RATIO_FREE_BYTES, packed * limits.RATIO):
            raise self.refusal(f"it unpacks to more than {limits.RATIO} times its size.")

    def refusal(self, reason: str) -> FriskError:
        return FriskError(
            f"frisk will not unpack {self._what}: {reason} Get a fresh copy from its maker, or, "
            "if you trust it, unpack it yourself and audit the folder."
        )

    def coverage(self) -> tuple[Coverage, ...]:
        if not self._left_out:
            return ()
        names = quote(", ".join(self._left_out[:_NAMED]))
        reason = (
            f"{len(self._left_out)} links, devices or submodules were left out, such as {names}"
        )
        return (Coverage("unpacking", Status.DEGRADED, reason),)

    def _parts(self, name: str) -> list[str]:
        self._entries += 1
        if self._entries > limits.ENTRIES:
            raise self.refusal(f"it has more than {limits.ENTRIES:,} entries.")
        if re.match(r"[/\\]|[A-Za-z]:[/\\]", name) or ".." in re.split(r"[/\\]", name):
            raise self.refusal(f"a path leads out of its folder: {quote(name)}")
        parts = [part for part in name.split("/") if part not in ("", ".")]
        if len(parts) > limits.PATH_DEPTH or len(name) > limits.PATH_CHARS or "\0" in name:
            raise self.refusal(f"a path is too long, too deep or broken: {quote(name[:100])}")
        return parts
