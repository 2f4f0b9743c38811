"""The files of this package itself, which are the only ones that the core reads."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from importlib.resources.abc import Traversable


def root() -> Traversable:
    from importlib.resources import files

    return files("frisk_core")


def read(name: str) -> bytes:
    return root().joinpath(name).read_bytes()


def walk(folder: Traversable) -> Iterator[Traversable]:
    """Yield every file below `folder`, in the same order on every platform."""
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.is_dir():
            yield from walk(entry) if entry.name != "__pycache__" else ()
        else:
            yield entry
