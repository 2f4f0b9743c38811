"""Read a stranger's files without being led out of their folder."""

from __future__ import annotations

import codecs
import os
import shutil
import stat
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from frisk_core.ingest import load_json, miscased, text_of
from frisk_core.model import Coverage, FriskError, Status
from frisk_sandbox.project import limits

_MANIFESTS = ("package.json", "pyproject.toml", "requirements.txt", "setup.py", "setup.cfg")


def inside(root: Path, name: str | Path) -> Path | None:
    """The real path of a plain file, if it is in `root`."""
    try:
        real = Path(os.path.realpath(root / name))
    except ValueError:
        return None
    return real if real.is_relative_to(root) and os.path.isfile(real) else None


def table(data: object, *keys: str) -> dict[str, Any]:
    """The object at these keys, or an empty one if anything else is there."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def strings(data: object, *keys: str) -> dict[str, str]:
    return {key: value for key, value in table(data, *keys).items() if isinstance(value, str)}


def listed(data: object) -> list[Any]:
    return data if isinstance(data, list) else []


class Files:
    """A project's manifests. One that is there but can't be read is empty, and in `problems`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.problems: dict[str, str] = {}

    def has(self, name: str) -> bool:
        return inside(self.root, name) is not None

    def text(self, name: str) -> str:
        path = inside(self.root, name)
        try:
            if path and path.stat().st_size <= limits.MANIFEST_BYTES:
                data = path.read_bytes()
                # pip takes UTF-16 by its mark alone, and Python never runs it.
                is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
                if is_wide and not name.endswith((".py", ".pth")):
                    return text_of(data, "replace")
                return text_of(data.decode("utf-8", "replace"))
            if os.path.lexists(self.root / name):
                self.problems[name] = "it is too large, or not a plain file in the project"
        except OSError as error:
            self.problems[name] = error.strerror or "it can't be opened"
        return ""

    def json(self, name: str) -> dict[str, Any]:
        return self._parsed(name, load_json, "JSON")

    def toml(self, name: str) -> dict[str, Any]:
        from frisk_core.ingest.toml import load_toml

        return self._parsed(name, load_toml, "TOML")

    def coverage(self) -> list[Coverage]:
        absent = [name for name in _MANIFESTS if not self.has(name)]
        names = {path.name: miscased([path.name], absent) for path in sorted(self.root.glob("*"))}
        return [
            Coverage("manifest", Status.DEGRADED, f"{name} was not read: {problem}")
            for name, problem in (names | self.problems).items()
            if problem
        ]

    def _parsed(self, name: str, parse: Callable[[str], object], form: str) -> dict[str, Any]:
        text = self.text(name)
        try:
            return table(parse(text)) if text else {}
        except FriskError as error:
            self.problems[name] = str(error)
        except (ValueError, RecursionError):
            self.problems[name] = f"it is not valid {form}"
        return {}


def copy(root: Path, names: Iterable[str], destination: Path) -> None:
    """Copy plain files, and links as links."""
    destination.mkdir(parents=True)
    size = 0
    for count, name in enumerate(names):
        status = os.lstat(root / name)
        size += status.st_size
        if count >= limits.ENTRIES or size > limits.UNPACKED_BYTES:
            raise FriskError(
                f"The project has more than {limits.ENTRIES:,} files or "
                f"{limits.UNPACKED_BYTES:,} bytes. Name the folder that holds the server alone."
            )
        if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(root / name, destination / name, follow_symlinks=False)
