"""Unpack a .tgz, .tar.gz, .zip or .whl into a new folder: plain files only, within limits."""

from __future__ import annotations

import gzip
import hashlib
import io
import os
import re
import stat
import tarfile
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

from frisk_core.model import Coverage, FriskError, Status
from frisk_sandbox.project import model
from frisk_system.programs import quote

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
        """Check and count a folder entry. A folder is created only when a file is written in it."""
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
        if size > model.UNPACKED_BYTES:
            raise self.refusal(f"it unpacks to more than {model.UNPACKED_BYTES:,} bytes.")
        packed = self._packed_bytes
        if packed and size > max(model.RATIO_FREE_BYTES, packed * model.RATIO):
            raise self.refusal(f"it unpacks to more than {model.RATIO} times its size.")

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
        if self._entries > model.ENTRIES:
            raise self.refusal(f"it has more than {model.ENTRIES:,} entries.")
        if re.match(r"[/\\]|[A-Za-z]:[/\\]", name) or ".." in re.split(r"[/\\]", name):
            raise self.refusal(f"a path leads out of its folder: {quote(name)}")
        parts = [part for part in name.split("/") if part not in ("", ".")]
        if len(parts) > model.PATH_DEPTH or len(name) > model.PATH_CHARS or "\0" in name:
            raise self.refusal(f"a path is too long, too deep or broken: {quote(name[:100])}")
        return parts


_TAR = (".tgz", ".tar.gz")
_ZIP = (".zip", ".whl", ".mcpb", ".dxt", ".skill")
_DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error),
    *(EOFError, RuntimeError, ValueError),
)


def unpack(archive: Path, destination: Path) -> tuple[Path, tuple[Coverage, ...]]:
    """Unpack, and return the project's root (the top folder, if there is just one) and coverage."""
    name, size = quote(archive.name).rstrip("."), archive.stat().st_size
    if not archive.name.lower().endswith(_TAR + _ZIP):
        raise FriskError(
            f"{name} is a file, but not an archive that frisk reads ({', '.join(_TAR + _ZIP)}). "
            "Name the project's folder."
        )
    unpacker = Unpacker(destination, name, size)
    if size > model.ARCHIVE_BYTES:
        raise unpacker.refusal(f"it is larger than {model.ARCHIVE_BYTES:,} bytes.")
    try:
        (_untar if archive.name.lower().endswith(_TAR) else _unzip)(archive, unpacker)
    except _DAMAGE as error:
        raise unpacker.refusal(f"it is damaged or encrypted: {quote(str(error))}") from error
    if not unpacker.files:
        raise unpacker.refusal("it holds no files.")
    first, *others = destination.iterdir()
    return first if first.is_dir() and not others else destination, unpacker.coverage()


def digest(archive: Path) -> str:
    with open(archive, "rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()


class _Metered(io.RawIOBase):
    """Counts all that is decompressed, since a tar's headers and padding can be a bomb too."""

    def __init__(self, stream: gzip.GzipFile, unpacker: Unpacker) -> None:
        self._stream, self._unpacker = stream, unpacker

    def readinto(self, buffer: Any) -> int:
        self._unpacker.check_size(self._stream.tell())
        return self._stream.readinto(buffer)


def _untar(archive: Path, unpacker: Unpacker) -> None:
    # Some unpackers read past an end marker or a bad header, so frisk does too, to miss no file.
    with (
        gzip.open(archive) as stream,
        tarfile.open(fileobj=_Metered(stream, unpacker), mode="r|", ignore_zeros=True) as tar,
    ):
        for member in tar:
            if member.isdir():
                unpacker.folder(member.name)
            elif member.isreg() and member.size >= 0 and (content := tar.extractfile(member)):
                unpacker.write(
                    member.name, member.size, content, executable=bool(member.mode & 0o100)
                )
            else:
                unpacker.leave_out(member.name)


def _unzip(archive: Path, unpacker: Unpacker) -> None:
    with zipfile.ZipFile(archive) as bundle:
        for member in bundle.infolist():
            mode = member.external_attr >> 16
            if member.filename.endswith("/"):
                unpacker.folder(member.filename)
            elif stat.S_IFMT(mode) not in (0, stat.S_IFREG):
                unpacker.leave_out(member.filename)
            elif member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                # zipfile puts no bound on what one read of these expands to.
                raise unpacker.refusal("it is compressed with something other than deflate.")
            else:
                with bundle.open(member) as content:
                    unpacker.write(
                        member.filename, member.file_size, content, executable=bool(mode & 0o100)
                    )
