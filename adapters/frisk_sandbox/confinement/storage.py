"""What a confined server keeps between runs: a private home, and its own package folder.

The server can put links anywhere in these folders, even while frisk works in them. So frisk opens
each step of a path by descriptor, and follows no link.
"""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from frisk_sandbox.fetch import Fetched
from frisk_sandbox.folders import FOLDER_FLAGS
from frisk_system import files

_CODE = (".js", ".mjs", ".cjs", ".ts", ".py", ".pyc", ".pth", ".so", ".node", "package.json")


def own_folders(fetched: Fetched) -> list[Path]:
    """Return the folders of the package itself, apart from those of its dependencies."""
    if fetched.tree.manifest.python is None:
        return fetched.documents
    from frisk_sandbox.fetch.pypi import recorded

    (info,) = fetched.documents
    tops = {path.partition("/")[0] for path in recorded(info) if "/" in path}
    names = sorted(top for top in tops if top.isidentifier() and top not in ("bin", "__pycache__"))
    return [info.parent / name for name in names if (info.parent / name).is_dir()]


def add_file(root: Path, name: str, text: str = "") -> None:
    """Make a file under `root`, unless something is already there."""
    with suppress(OSError), _parent(root, name) as folder:
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        with open(os.open(os.path.basename(name), flags, 0o600, dir_fd=folder), "w") as file:
            file.write(text)


def keep_copy(source: Path, copy: Path, earlier: list[Path]) -> None:
    """Make `copy` hold the files of `source`, and keep whatever else the server stored there.

    Code that the server changed is put back. A new copy starts with what the server stored in the
    first of `earlier`, which are the folders from which it ran before frisk did.
    """
    record = copy.with_name(f"{copy.name}.json")
    copy.mkdir(parents=True, exist_ok=True)
    with files.locked(record):
        try:
            before = json.loads(record.read_bytes())
            written = record.stat().st_ctime_ns
        except (FileNotFoundError, ValueError):
            before, written = {"source": "", "files": {}}, 0
        if before["source"] == str(source):
            shipped = before["files"]
            stale = [n for n in shipped if n.endswith(_CODE) and _is_touched(copy / n, written)]
            if not stale:
                return
        else:
            shipped = {name: _digest(source, name) for name in _names(source)}
            # A data file that the package ships, and the server then changed, is the user's.
            edited = {
                name
                for name, digest in before["files"].items()
                if not name.endswith(_CODE) and _digest(copy, name) not in (digest, "")
            }
            for name in before["files"].keys() - shipped.keys() - edited:
                with suppress(OSError), _parent(copy, name) as folder:
                    os.unlink(os.path.basename(name), dir_fd=folder)
            stale = sorted(shipped.keys() - edited)
        for name in stale:
            _copy_file(source, copy, name)
        for old in [] if written else earlier[:1]:
            for name in _names(old):
                if name not in shipped and not name.endswith(_CODE) and "node_modules/" not in name:
                    _copy_file(old, copy, name)
        files.write(record, json.dumps({"source": str(source), "files": shipped}))


def npx_folders(name: str) -> list[Path]:
    """Return the folders from which npx has run a package, the most recently written first."""
    cache = Path(os.environ.get("npm_config_cache") or Path.home() / ".npm")  # noqa: SIM112

    def last_written(folder: Path) -> float:
        return max((os.lstat(folder / one).st_mtime for one in _names(folder)), default=0)

    return sorted(cache.glob(f"_npx/*/node_modules/{name}"), key=last_written, reverse=True)


def _names(root: Path) -> Iterator[str]:
    for folder, inner, names in os.walk(root):
        links = (name for name in inner if os.path.islink(os.path.join(folder, name)))
        yield from (os.path.relpath(os.path.join(folder, name), root) for name in (*names, *links))


def _is_touched(path: Path, since: int) -> bool:
    # No program can set this time, and renaming a file into place changes it too.
    try:
        return os.lstat(path).st_ctime_ns > since
    except OSError:
        return True


def _digest(root: Path, name: str) -> str:
    """Return a plain file's SHA-256, or "" for anything else."""
    with suppress(OSError), _parent(root, name, create=False) as folder:
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        with open(os.open(os.path.basename(name), flags, dir_fd=folder), "rb") as file:
            if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                return hashlib.file_digest(file, "sha256").hexdigest()
    return ""


def _copy_file(source: Path, copy: Path, name: str) -> None:
    status, base = os.lstat(source / name), os.path.basename(name)
    with _parent(copy, name) as folder:
        with suppress(FileNotFoundError):
            os.unlink(base, dir_fd=folder)
        if stat.S_ISLNK(status.st_mode):
            os.symlink(os.readlink(source / name), base, dir_fd=folder)
        elif stat.S_ISREG(status.st_mode):
            flags, mode = os.O_WRONLY | os.O_CREAT | os.O_EXCL, status.st_mode & 0o755
            with open(os.open(base, flags, mode, dir_fd=folder), "wb") as new:
                with open(source / name, "rb") as old:
                    shutil.copyfileobj(old, new)
                new.flush()
                # Python's bytecode is valid only for a source file of the same date.
                os.utime(new.fileno(), ns=(status.st_atime_ns, status.st_mtime_ns))


@contextmanager
def _parent(root: Path, name: str, *, create: bool = True) -> Iterator[int]:
    """Yield a descriptor for the folder that holds `name`."""
    folder = os.open(root, FOLDER_FLAGS)
    try:
        for step in Path(name).parent.parts:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(step, dir_fd=folder)
            outer, folder = folder, os.open(step, FOLDER_FLAGS, dir_fd=folder)
            os.close(outer)
        yield folder
    finally:
        os.close(folder)
