"""Read files with size limits, write them atomically, and make paths machine-independent."""

from __future__ import annotations

import contextlib
import os
import re
import stat
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from frisk_core import ingest
from frisk_core.limits import MAX_INPUT_BYTES
from frisk_core.model import FriskError


def without_home(text: str) -> str:
    home = os.path.expanduser("~").rstrip(os.sep)
    return re.sub(rf"(?<![\w.-]){re.escape(home)}(?![\w-])", "~", text) if home else text


def portable_word(word: str) -> str:
    flag, equals, value = word.partition("=") if word.startswith("-") else ("", "", word)
    if value.startswith("./") and ".." not in value:
        value = Path(value).as_posix()
    elif os.path.isabs(value) or value.startswith("./"):
        path, here = Path(os.path.abspath(value)), Path.cwd()
        # If the working folder is above the home, a relative path would reveal the user's name.
        if path.is_relative_to(here) and here not in Path(os.path.expanduser("~")).parents:
            value = path.relative_to(here).as_posix()
    return without_home(flag + equals + value)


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


def reject_case_variant(missing: Path) -> None:
    """Raise if a file differs from `missing` only in case, as Windows or macOS would read it."""
    with contextlib.suppress(OSError):
        for name in os.listdir(missing.parent):
            if name != missing.name and name.lower() == missing.name.lower():
                raise FriskError(
                    f"{missing.with_name(name)} differs from {missing.name} only in letter case, "
                    "so some systems would read it and others not. Rename it."
                )


def refuse_losing_comments(path: Path) -> None:
    """Raise if the JSON file has comments, which rewriting it would lose."""
    if os.path.isfile(path) and ingest.has_comments(read(path)):
        raise FriskError(
            f"{path} has comments, which rewriting it would lose, so it was left as it is. "
            "Take them out first, or write to another file and merge the two."
        )


def encode(text: str) -> bytes:
    """Encode as UTF-8, writing a lone surrogate as its JSON escape."""
    return text.encode("utf-8", "backslashreplace")


def write(path: Path, text: str) -> None:
    """Replace the file atomically, keeping its permissions and any symlink to it."""
    with _naming_failure(path):
        if path.exists() and not path.is_file():
            path.write_bytes(encode(text))  # a pipe or a device must not be replaced
        else:
            with replacing(Path(os.path.realpath(path))) as file:
                file.write(encode(text))


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a temporary file that atomically replaces `path` if the block succeeds."""
    draft = path.with_name(f".frisk-{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            with contextlib.suppress(FileNotFoundError):
                draft.chmod(stat.S_IMODE(path.stat().st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Lock `path` against other runs. Without `wait`, raise `TimeoutError` if it is taken."""
    import filelock

    real = Path(os.path.realpath(path))
    # filelock would make a missing folder, and so hide a mistyped path.
    real.parent.stat()
    guard = real.with_name(f".frisk-{zlib.crc32(os.fsencode(real.name)):08x}.guard")
    with filelock.FileLock(guard, timeout=-1 if wait else 0):
        try:
            yield
        finally:
            # A run that was waiting on this guard finds it gone, and makes another.
            with contextlib.suppress(OSError):
                guard.unlink()


@contextlib.contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Lock `path` for a read-modify-write, and turn an `OSError` into a `FriskError`."""
    with _naming_failure(path), locked(path):
        yield


def cache_folder() -> Path:
    if override := os.environ.get("FRISK_CACHE_DIR"):
        return Path(override).expanduser().resolve()
    import platformdirs

    return platformdirs.user_cache_path("frisk").resolve()


def data_folder() -> Path:
    import platformdirs

    return platformdirs.user_data_path("frisk", appauthor=False)


@contextlib.contextmanager
def _naming_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as cause:
        raise FriskError(
            f"can't write {path}: {cause.strerror}. Nothing was changed; choose another path."
        ) from cause
