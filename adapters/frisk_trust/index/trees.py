"""The files of an index, from a folder or straight from a commit. No link is ever followed."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from frisk_core.model import FriskError
from frisk_system.git import Git
from frisk_trust.index.layout import MAX_FILE_BYTES, MAX_FILES, shown

NOT_A_FILE = "it is a link or a special file, and was not followed"
TOO_LARGE = f"it is over the limit of {MAX_FILE_BYTES >> 10} KiB"
_FOLDER_MODE = "040000"


class File(NamedTuple):
    path: str
    data: bytes = b""
    fault: str | None = None


class _Blob(NamedTuple):
    path: str
    mode: str
    identity: str
    size: str


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root

    def under(self, *paths: str) -> Iterator[File]:
        """Every file at or below these paths; with none given, the whole tree."""
        waiting = []
        for path in reversed(paths):
            if link := self.link_above(path):
                yield File(link, fault=NOT_A_FILE)
            else:
                waiting.append(path)
        if not paths:
            waiting = [name for name in self._names("") if name != ".git"]
        for _ in range(MAX_FILES):
            if not waiting:
                return
            path = waiting.pop()
            try:
                mode = os.lstat(full := os.path.join(self.root, path)).st_mode
                if stat.S_ISDIR(mode):
                    waiting += (f"{path}/{name}" for name in self._names(path))
                elif stat.S_ISREG(mode):
                    with open(full, "rb") as file:
                        data = file.read(MAX_FILE_BYTES + 1)
                    fits = len(data) <= MAX_FILE_BYTES
                    yield File(path, data) if fits else File(path, fault=TOO_LARGE)
                else:
                    yield File(path, fault=NOT_A_FILE)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as cause:
                raise _unreadable(self.root / path, cause) from cause
        raise _too_many()

    def link_above(self, path: str) -> str | None:
        parts = path.split("/")
        parents = ("/".join(parts[:end]) for end in range(1, len(parts)))
        return next((one for one in parents if os.path.islink(self.root / one)), None)

    def _names(self, path: str) -> list[str]:
        try:
            return sorted(os.listdir(self.root / path), reverse=True)
        except OSError as cause:
            raise _unreadable(self.root / path, cause) from cause


class Commit:
    def __init__(self, git: Git, commit: str, withdrawn: Sequence[tuple[str, str]] = ()) -> None:
        self.git, self.commit, self._withdrawn = git, commit, withdrawn

    def under(self, *paths: str) -> Iterator[File]:
        blobs = self._list("-r", self.commit, "--", *paths)
        if parents := {path.partition("/")[0] for path in paths if "/" in path}:
            # A link in a folder's place would otherwise look like an empty folder.
            blobs += (b for b in self._list(self.commit, "--", *parents) if b.mode != _FOLDER_MODE)
        yield from self._read(blobs) if blobs else ()

    def withdrawn(self, *paths: str) -> Iterator[File]:
        """Revocations below these paths as they were before a commit changed or deleted them."""
        below = tuple(f"{path}/" for path in paths)
        if found := [(path, blob) for path, blob in self._withdrawn if path.startswith(below)]:
            asked = "".join(f"{blob}\n" for _, blob in found).encode()
            sizes = self.git.run("cat-file", "--batch-check=%(objectsize)", data=asked).split("\n")
            yield from self._read(
                _Blob(path, "100644", blob, size)
                for (path, blob), size in zip(found, sizes, strict=True)
            )

    def _list(self, *arguments: str) -> list[_Blob]:
        records = self.git.run("ls-tree", "-l", "-z", *arguments).split("\0")[:-1]
        if len(records) > MAX_FILES:
            raise _too_many()
        return list(map(_parse, records))

    def _read(self, blobs: Iterable[_Blob]) -> Iterator[File]:
        with self.git.talk("cat-file", "--batch") as (ask, answer):
            for path, mode, identity, size in blobs:
                if not mode.startswith("100"):
                    yield File(path, fault=NOT_A_FILE)
                elif size.isdigit() and int(size) > MAX_FILE_BYTES:
                    yield File(path, fault=TOO_LARGE)
                else:
                    ask.write(f"{identity}\n".encode())
                    ask.flush()
                    if answer.readline().split()[-1:] != [size.encode()]:
                        raise FriskError(
                            f"git can't read {shown(path)} in the index. Clone it again in full."
                        )
                    yield File(path, answer.read(int(size) + 1)[:-1])


Tree = Folder | Commit


def _parse(record: str) -> _Blob:
    about, _, path = record.partition("\t")
    mode, _, identity, size = about.split()
    return _Blob(path, mode, identity, size)


def _unreadable(path: Path, cause: OSError) -> FriskError:
    return FriskError(f"can't read {shown(str(path))}: {cause.strerror}. Check its permissions.")


def _too_many() -> FriskError:
    return FriskError(f"the index has over {MAX_FILES:,} files. Check the path, or split it.")
