"""Reading within limits, and writing so that a crash or a second run damages nothing."""

from __future__ import annotations

import contextlib
import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path

from frisk_core import ingest
from frisk_core.limits import MAX_INPUT_BYTES
from frisk_core.model import FriskError

STDIN = "-"


def read(path: str | Path) -> bytes:
    """Read a file, or standard input for "-"."""
    try:
        if path == STDIN:
            data = sys.stdin.buffer.read(MAX_INPUT_BYTES + 1)
        else:
            with open(path, "rb") as file:
                data = file.read(MAX_INPUT_BYTES + 1)
    except OSError as cause:
        raise FriskError(f"can't read {path}: {cause.strerror}. Check the path.") from cause
    if len(data) > MAX_INPUT_BYTES:
        raise FriskError(
            f"{path} is over the limit of {MAX_INPUT_BYTES >> 20} MiB. Check the path."
        )
    return data


def read_text(path: str | Path) -> str:
    """Read text, in whichever Unicode encoding and with whichever line endings it was saved."""
    data = read(path)
    try:
        return ingest.text_of(data)
    except FriskError as error:
        raise FriskError(f"{path}: {error}.", line=error.line) from None


def refuse_namesake(missing: Path) -> None:
    """A file that Windows or macOS would find under this name must not be passed over here."""
    with contextlib.suppress(OSError):
        for name in os.listdir(missing.parent):
            if name != missing.name and name.lower() == missing.name.lower():
                raise FriskError(
                    f"{missing.with_name(name)} differs from {missing.name} only in letter case, "
                    "so some systems would read it and others not. Rename it."
                )


def refuse_losing_comments(path: Path) -> None:
    """Call this before a JSON file is written anew from its values."""
    if os.path.isfile(path) and ingest.has_comments(read(path)):
        raise FriskError(
            f"{path} has comments, which rewriting it would lose, so it was left as it is. "
            "Take them out first, or write to another file and merge the two."
        )


def encode(text: str) -> bytes:
    """UTF-8. A lone surrogate becomes the escape that JSON would give it."""
    return text.encode("utf-8", "backslashreplace")


def write(path: Path, text: str) -> None:
    """Replace the file in one step, keeping its permissions and any link to it."""
    with _naming_failure(path):
        if path.exists() and not path.is_file():
            path.write_bytes(encode(text))  # a pipe or a device must not be replaced
        else:
            _replace(Path(os.path.realpath(path)), encode(text))


def _replace(path: Path, data: bytes) -> None:
    draft = path.with_name(f".frisk-{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            with contextlib.suppress(FileNotFoundError):
                draft.chmod(stat.S_IMODE(path.stat().st_mode))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Keep other runs out during a read, change and write of `path`."""
    real = Path(os.path.realpath(path))
    with _naming_failure(path):
        if sys.platform == "win32":
            import filelock

            with filelock.FileLock(real.with_name(f".{real.name}.guard")):
                yield
        else:
            import fcntl

            # The folder is locked, as the file itself is replaced and a guard file is litter.
            folder = os.open(real.parent, os.O_RDONLY)
            try:
                fcntl.flock(folder, fcntl.LOCK_EX)
                yield
            finally:
                os.close(folder)


@contextlib.contextmanager
def _naming_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as cause:
        raise FriskError(
            f"can't write {path}: {cause.strerror}. Nothing was changed; choose another path."
        ) from cause
