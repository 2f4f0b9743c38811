"""Copies of folders, for a server to change as it likes."""

import os
import shutil
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from frisk_sandbox.fetch.cache import Tree
from frisk_sandbox.mounts.copying import copy_tree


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
    """What is `withheld`, or can't be read, is there but empty. Links are not followed."""
    copy_tree(str(source), str(copy), withheld)


def copy_package(tree: Tree, copy: Path) -> None:
    """Byte code records where it was compiled, which is in a folder named after the scanner."""
    staging = os.fsencode(tree.staging_folder)
    # Of the same length, as the length is recorded too.
    neutral = (b"/tmp/" + os.urandom(len(staging)).hex().encode())[: len(staging)]

    def copy_file(source: str, target: str) -> None:
        if source.endswith(".pyc"):
            with open(source, "rb") as original, open(target, "wb") as file:
                file.write(original.read().replace(staging, neutral))
        else:
            shutil.copyfile(source, target)

    copy_tree(str(tree.root), str(copy), (), copy_file)
