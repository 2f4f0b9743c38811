"""Installed packages, kept between scans.

A tree is built in a staging folder and renamed into place, so it is either whole or absent.
It is named by a digest of everything resolved for it, and never changes afterwards. A request
file points from a command line to the tree that it last resolved to.
"""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from frisk_system.files import cache_folder, locked, replacing

FORMAT = "packages-v1"
_ABANDONED_AFTER_SECONDS = 24 * 3600


@dataclass(frozen=True, slots=True)
class Package:
    name: str
    version: str
    integrity: str | None
    # The programs that it declares.
    programs: list[str]
    # The token variables that its own files ask for.
    variables: list[str]


@dataclass(frozen=True, slots=True)
class Manifest:
    """What a tree holds. `packages` are those that the command line named, in its order."""

    packages: list[Package]
    skipped_scripts: list[str]
    python: str | None = None


@dataclass(frozen=True, slots=True)
class Tree:
    root: Path
    manifest: Manifest

    @property
    def staging_folder(self) -> Path:
        """The folder under which it was built."""
        return self.root.parents[2] / "staging"


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


class Cache:
    def __init__(self) -> None:
        self.folder = cache_folder() / FORMAT

    def tree(self, name: str) -> Tree | None:
        """Return a stored tree, or None if it is absent, damaged, or its Python is gone."""
        folder = self.folder / "trees" / name
        try:
            data = json.loads((folder / "manifest.json").read_bytes())
            data["packages"] = [Package(**package) for package in data["packages"]]
            manifest = Manifest(**data)
        except (OSError, ValueError, TypeError, KeyError):
            return None
        if not (folder / "root").is_dir() or not os.path.exists(manifest.python or folder):
            return None
        return Tree(folder / "root", manifest)

    def last_resolved(self, request: str) -> Tree | None:
        try:
            name = (self.folder / "requests" / request).read_text("ascii")
        except (OSError, ValueError):
            return None
        return self.tree(name) if name.isalnum() else None

    def remember(self, request: str, name: str) -> None:
        with replacing(self._made("requests") / request) as file:
            file.write(name.encode("ascii"))

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """Yield an empty folder to build a tree in, and remove any abandoned for over 24 hours."""
        parent = self._made("staging")
        for leftover in parent.iterdir():
            with suppress(OSError):
                if time.time() - leftover.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                    shutil.rmtree(leftover)
        folder = Path(tempfile.mkdtemp(dir=parent))
        try:
            (folder / "root").mkdir()
            yield folder / "root"
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def store(self, name: str, root: Path, manifest: Manifest) -> Tree:
        (root.parent / "manifest.json").write_text(json.dumps(asdict(manifest)), "utf-8")
        target = self._made("trees") / name
        with locked(self.folder / "trees"):
            if stored := self.tree(name):  # another run got there first
                return stored
            shutil.rmtree(target, ignore_errors=True)
            root.parent.rename(target)
        return Tree(target / "root", manifest)

    def _made(self, name: str) -> Path:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.folder / name).mkdir(exist_ok=True)
        return self.folder / name
