"""Read and rewrite frisk.lock."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from pathlib import Path

from frisk_core.lock import Lock
from frisk_core.model import FriskError
from frisk_system import files


def load_lock(path: Path) -> Lock:
    """Load the lock, or return an empty one if the file is missing. A damaged file raises."""
    if os.path.exists(path):
        return load_existing_lock(path)
    files.reject_case_variant(path)
    return Lock()


def load_existing_lock(path: Path) -> Lock:
    if not os.path.exists(path):
        files.reject_case_variant(path)
        raise FriskError(f"there is no {path}. Run `frisk scan` first, or name it with --lock.")
    data = files.read(path)
    try:
        return Lock.loads(data)
    except FriskError as error:
        raise FriskError(f"{path}: {error}\nThe file was left as it is.") from error


def update_lock(path: Path, change: Callable[[Lock], Lock]) -> bool:
    """Reread the lock under a file lock and apply `change`. Return whether it was rewritten."""
    with files.exclusive(path):
        before = load_lock(path)
        after = change(before)
        if after is before:
            return False
        if before.legacy is None:
            files.refuse_losing_comments(path)
        files.write(path, after.dumps())
        return True


def today() -> str:
    return time.strftime("%Y-%m-%d", time.gmtime())
