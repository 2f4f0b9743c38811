"""frisk.lock on disk."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from frisk_cli import files
from frisk_core.lock import Lock
from frisk_core.model import FriskError


def load(path: Path) -> Lock:
    """A lock that isn't there is empty. A damaged one is an error, never a fresh start."""
    if os.path.exists(path):
        return load_existing(path)
    files.refuse_namesake(path)
    return Lock()


def load_existing(path: Path) -> Lock:
    if not os.path.exists(path):
        files.refuse_namesake(path)
        raise FriskError(f"there is no {path}. Run `frisk scan` first, or name it with --lock.")
    data = files.read(path)
    try:
        return Lock.loads(data)
    except FriskError as error:
        raise FriskError(f"{path}: {error}\nThe file was left as it is.") from error


def update(path: Path, change: Callable[[Lock], Lock]) -> bool:
    """Apply `change` to what the file holds now, as another run may have just written it."""
    with files.exclusive(path):
        before = load(path)
        after = change(before)
        if after is before:
            return False
        if before.legacy is None:
            files.refuse_losing_comments(path)
        files.write(path, after.dumps())
        return True
