"""Make writable copies of folders for a detonation. Also holds the detonation's limits."""

import os
import shutil
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from frisk_sandbox.fetch.cache import Tree
from frisk_sandbox.folders import copy_tree

# A user's folder up to this size is copied, so that what a server writes survives its restart.
COPY_ENTRIES = 2_000
COPY_BYTES = 32 * 1024 * 1024

PACKAGE_JSON_BYTES = 4 * 1024 * 1024

# How much later than the trace the decoy watch may notice the same read.
SAME_READ_SECONDS = 1.0


def fits(folder: Path, entries: int, size: int, withheld: Container[str]) -> bool:
    for parent, folders, files in os.walk(folder):
        folders[:] = (name for name in folders if os.path.join(parent, name) not in withheld)
        entries -= len(folders) + len(files)
        for name in files:
            with suppress(OSError):
                size -= os.lstat(os.path.join(parent, name)).st_size
        if entries < 0 or size < 0:
            return False
    return True


def copy_folder(source: Path, copy: Path, withheld: Container[str]) -> None:
    """Copy a folder without following links. Withheld or unreadable entries are left empty."""
    copy_tree(str(source), str(copy), withheld)


def copy_package(tree: Tree, copy: Path) -> None:
    """Copy a package, replacing the staging path in its .pyc files, as that path names frisk."""
    staging = os.fsencode(tree.staging_folder)
    # The new path must be the same length, as a .pyc file stores each string's length.
    neutral = (b"/tmp/" + os.urandom(len(staging)).hex().encode())[: len(staging)]

    def copy_file(source: str, target: str) -> None:
        if source.endswith(".pyc"):
            with open(source, "rb") as original, open(target, "wb") as file:
                file.write(original.read().replace(staging, neutral))
        else:
            shutil.copyfile(source, target)

    copy_tree(str(tree.root), str(copy), (), copy_file)
