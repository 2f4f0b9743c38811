"""Finds a program as the user's shell would, and resolves version managers' shims.

A shim needs its manager's whole folder and the real home, so the sandbox runs its target instead.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

# Managers whose choice can be read from files: variable, and file in the working folder.
_VERSION_FILES = {
    "pyenv": ("PYENV_VERSION", ".python-version"),
    "nodenv": ("NODENV_VERSION", ".node-version"),
    "rbenv": ("RBENV_VERSION", ".ruby-version"),
}
# Managers that must be asked, and the folder that holds their shims.
_ASKED = {"asdf": "shims", "mise": "shims", "volta": "bin"}
_ASK_SECONDS = 10


def find_program(name: str, cwd: Path, search_path: str | None = None) -> Path | None:
    """Return the absolute path with links unresolved, as Python finds its venv from the link."""
    if "/" in name:
        candidates = [cwd / os.path.expanduser(name)]
    else:
        folders = (search_path or os.environ.get("PATH") or os.defpath).split(os.pathsep)
        candidates = [cwd / folder / name for folder in folders if folder]
    for candidate in candidates:
        if is_program(candidate) and (program := _behind_shim(candidate, cwd)):
            return program
    return None


def is_program(path: Path) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def _behind_shim(program: Path, cwd: Path) -> Path | None:
    """Return a shim's target, or None if it defers to PATH. Return other programs unchanged."""
    root = program.parent.parent
    manager = root.name.lstrip(".")
    if manager in _VERSION_FILES and program.parent.name == "shims":
        choices = (folder / "bin" / program.name for folder in _chosen(manager, root, cwd))
        return next(filter(is_program, choices), None)
    if _ASKED.get(manager) == program.parent.name and program.name != manager:
        return _ask(manager, program.name, cwd)
    return program


def _chosen(manager: str, root: Path, cwd: Path) -> Iterator[Path]:
    variable, file_name = _VERSION_FILES[manager]
    versions = os.environ.get(variable, "").replace(":", " ").split()
    for file in (*(folder / file_name for folder in (cwd, *cwd.parents)), root / "version"):
        if not versions and os.path.isfile(file) and os.access(file, os.R_OK):
            versions = file.read_text(errors="replace").split()
    installed = sorted(
        (root / "versions").glob("*"),
        key=lambda folder: [int(number) for number in re.findall(r"\d+", folder.name)],
        reverse=True,
    )
    for version in versions:
        yield from (folder for folder in installed if folder.name == version)
        yield from (folder for folder in installed if folder.name.startswith(version + "."))


def _ask(manager: str, name: str, cwd: Path) -> Path | None:
    # This runs outside the sandbox, so only the user's own PATH may say where the manager is.
    tool = shutil.which(manager)
    if tool is None or not os.path.isabs(tool):
        return None
    try:
        answer = subprocess.run(
            [tool, "which", name],
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_ASK_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    program = cwd / os.fsdecode(answer.stdout.strip())
    return program if is_program(program) else None
