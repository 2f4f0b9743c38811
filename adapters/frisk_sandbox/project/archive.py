"""Unpack a .tgz, .tar.gz, .zip or .whl."""

from __future__ import annotations

import gzip
import hashlib
import io
import stat
import tarfile
import zipfile
import zlib
from pathlib import Path
from typing import Any

from frisk_core.model import Coverage, FriskError
from frisk_sandbox.fetch.tools import quote
from frisk_sandbox.project import limits
from frisk_sandbox.project.unpacker import Unpacker

_TAR = (".tgz", ".tar.gz")
_ZIP = (".zip", ".whl", ".mcpb", ".dxt")
_DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error),
    *(EOFError, RuntimeError, ValueError),
)


def unpack(archive: Path, destination: Path) -> tuple[Path, tuple[Coverage, ...]]:
    """Return the project's root, which is the archive's top folder if it has just one."""
    name, size = quote(archive.name).rstrip("."), archive.stat().st_size
    if not archive.name.lower().endswith(_TAR + _ZIP):
        raise FriskError(
            f"{name} is a file, but not an archive that frisk reads ({', '.join(_TAR + _ZIP)}). "
            "Name the project's folder."
        )
    unpacker = Unpacker(destination, name, size)
    if size > limits.ARCHIVE_BYTES:
        raise unpacker.refusal(f"it is larger than {limits.ARCHIVE_BYTES:,} bytes.")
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
    # Some unpackers read on past an end mark or a bad header, so what follows one is read here.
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
