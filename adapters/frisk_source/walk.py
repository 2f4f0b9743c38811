"""Yields a project's text files in a fixed order. It follows no link and opens no special file."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from frisk_core.model import FriskError, Status
from frisk_source.decoding import Form, decode, form_of
from frisk_source.gaps import MAX_ENTRIES, MAX_FILE_BYTES, MAX_TOTAL_BYTES, Gap, Gaps

_HEAD_BYTES = 8192
_OPEN_FLAGS = os.O_RDONLY | sum(
    getattr(os, flag, 0) for flag in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY")
)
_TOOL_FOLDERS = (".git", ".hg", ".svn", ".mypy_cache", ".ruff_cache", ".pytest_cache")

_DEPENDENCIES = Gap(Status.SKIPPED, "installed dependencies were left out")
_TOOLING = Gap(Status.SKIPPED, "version control and caches were left out")
_LINK = Gap(Status.DEGRADED, "links were not followed")
_SPECIAL = Gap(Status.SKIPPED, "special files were not opened")
_UNREADABLE = Gap(Status.FAILED, "could not be read; check the permissions")
_UNDECODED = Gap(Status.DEGRADED, "some bytes are not valid in the file's encoding")
_NOT_TEXT = {
    Form.COMPILED: Gap(Status.DEGRADED, "compiled code was not analysed"),
    Form.ARCHIVE: Gap(Status.DEGRADED, "archives were not opened"),
    Form.DATA: Gap(Status.SKIPPED, "binary data was not read"),
}


class SourceFile(NamedTuple):
    path: str
    form: Form
    text: str

    @property
    def is_parsed(self) -> bool:
        return self.form in (Form.PYTHON, Form.JAVASCRIPT)


def walk(root: Path, gaps: Gaps) -> Iterator[SourceFile]:
    if not root.is_dir():
        raise FriskError(f"{root} is not a folder; name the folder that holds the project")
    total = 0
    for location, path in _regular_files(root, gaps):
        if total > MAX_TOTAL_BYTES:
            reason = f"not read, being past {_megabytes(MAX_TOTAL_BYTES)} in all"
            gaps.add(Gap(Status.FAILED, f"{reason}; audit a smaller folder"), path)
        elif file := read(location, path, gaps):
            total += len(file.text)
            yield file


def read(location: str, path: str, gaps: Gaps) -> SourceFile | None:
    try:
        with open(os.open(location, _OPEN_FLAGS), "rb") as stream:
            status = os.fstat(stream.fileno())
            if not stat.S_ISREG(status.st_mode):
                gaps.add(_SPECIAL, path)
                return None
            head = stream.read(_HEAD_BYTES)
            form = form_of(path, head)
            if gap := _NOT_TEXT.get(form) or _too_large(status.st_size, form, path):
                gaps.add(gap, path)
                return None
            data = head + stream.read(status.st_size)
    except OSError:
        gaps.add(_UNREADABLE, path)
        return None
    text, is_exact = decode(data, form)
    if not is_exact:
        gaps.add(_UNDECODED, path)
    return SourceFile(path, form, text)


def _too_large(size: int, form: Form, path: str) -> Gap | None:
    if size <= MAX_FILE_BYTES:
        return None
    runs = form is not Form.TEXT or path.endswith(("package.json", ".pth", ".gyp"))
    reason = f"not read, being larger than {_megabytes(MAX_FILE_BYTES)}"
    return Gap(Status.FAILED if runs else Status.DEGRADED, reason)


def _megabytes(size: int) -> str:
    return f"{size / 2**20:g} MB"


def _regular_files(root: Path, gaps: Gaps) -> Iterator[tuple[str, str]]:
    pending = [(str(root), "")]
    count = 0
    while pending:
        folder, prefix = pending.pop()
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError:
            gaps.add(_UNREADABLE, prefix or ".")
            continue
        folders = []
        for entry in entries:
            path = prefix + os.fsencode(entry.name).decode("utf-8", "backslashreplace")
            count += 1
            if count > MAX_ENTRIES:
                reason = f"there are over {MAX_ENTRIES:,} files; audit a smaller folder"
                gaps.add(Gap(Status.FAILED, f"{reason}. Reading stopped at"), path)
                return
            if entry.is_symlink():
                gaps.add(_DEPENDENCIES if entry.name == "node_modules" else _LINK, path)
            elif entry.is_file(follow_symlinks=False):
                if _is_cached_bytecode(entry):
                    gaps.add(_TOOLING, prefix)
                else:
                    yield entry.path, path
            elif not entry.is_dir(follow_symlinks=False):
                gaps.add(_SPECIAL, path)
            elif entry.name in _TOOL_FOLDERS:
                gaps.add(_TOOLING, path + "/")
            elif entry.name == "node_modules" or _is_environment(entry.path):
                gaps.add(_DEPENDENCIES, path + "/")
            else:
                folders.append((entry.path, path + "/"))
        pending += reversed(folders)


def _is_cached_bytecode(entry: os.DirEntry[str]) -> bool:
    return entry.name.endswith(".pyc") and Path(entry.path).parent.name == "__pycache__"


def _is_environment(folder: str) -> bool:
    """Detect a virtual environment by marker and layout, so a stray marker can't hide code."""

    def has(name: str) -> bool:
        return os.path.lexists(os.path.join(folder, name))

    is_marked = has("pyvenv.cfg") or has("conda-meta")
    return is_marked and (has("lib") or has("Lib")) and not has("__init__.py")
