"""Copies of folders, for a server to change as it likes."""

import os
import shutil
import stat
from collections.abc import Callable, Container
from contextlib import suppress
from pathlib import Path

from frisk_sandbox.fetch.cache import Tree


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
    _copy(str(source), str(copy), withheld, shutil.copyfile)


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

    _copy(str(tree.root), str(copy), (), copy_file)


def _copy(
    source: str, copy: str, withheld: Container[str], copy_file: Callable[[str, str], object]
) -> None:
    pending = [(source, copy)]
    while pending:
        folder, new_folder = pending.pop()
        os.mkdir(new_folder)
        # The copy may lie inside the original, if that holds TMPDIR.
        if folder in withheld or folder == copy or not os.access(folder, os.R_OK | os.X_OK):
            continue
        for entry in list(os.scandir(folder)):
            target = f"{new_folder}/{entry.name}"
            with suppress(FileNotFoundError):  # the folder may be in use
                if entry.is_symlink():
                    os.symlink(os.readlink(entry), target)
                elif entry.is_dir():
                    pending.append((entry.path, target))
                elif entry.path in withheld or not entry.is_file() or not os.access(entry, os.R_OK):
                    Path(target).touch()
                else:
                    status = entry.stat()
                    copy_file(entry.path, target)
                    os.chmod(target, status.st_mode & 0o777 | stat.S_IRUSR | stat.S_IWUSR)
                    # Python's byte code is valid only while its source keeps its time.
                    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
