"""Copies a folder that may be in use, and may hold sockets or unreadable files."""

import os
import shutil
import stat
from collections.abc import Callable, Container
from contextlib import suppress
from pathlib import Path


def copy_tree(
    source: str,
    copy: str,
    withheld: Container[str],
    copy_file: Callable[[str, str], object] = shutil.copyfile,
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
