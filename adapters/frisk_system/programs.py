"""Tell a program that is installed on this machine from a project's file of the same name.

A project can ship `./tools/npx`, so a program's name alone never says what will run.
"""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path

_LAUNCHER = (
    r"(?:python[\d.]*|node|np[mx]|pnp[mx]|yarn|uvx?|pipx|deno|bunx?|java|ruby|php|dotnet"
    r"|docker|podman|env|(?:ba|da|z)?sh)(?:\.exe|\.cmd)?"
)
_PYTHON_OF_A_VENV = r"env[^/]*/(?:bin|Scripts)/python[^/]*$"
_SYSTEM_FOLDERS = (
    *("/bin", "/usr", "/opt", "/nix", "/snap", "/home/linuxbrew", "/run/current-system"),
    *("/Library", "/Applications", "C:/Program Files"),
)


def is_launcher(word: str) -> bool:
    """Say whether a word names an interpreter, a shell or a package runner."""
    return re.fullmatch(_LAUNCHER, os.path.basename(word)) is not None


def own_program(word: str, folder: Path, search_path: str | None = None) -> Path | None:
    """Return the file that `word` starts in `folder`, if that is the server's own code.

    Return None for an installed launcher, and for a name that the user's own PATH finds outside
    the project. `search_path` is the PATH that the server's config sets, if it sets one.
    """
    if not os.path.dirname(word):
        return _own_on_path(word, folder, search_path)
    path = folder / os.path.expanduser(word)
    if not is_launcher(word):
        return path
    if not os.path.lexists(path):
        # It may be installed there on another machine, and a checkout has no venv yet.
        is_elsewhere = os.path.isabs(word) and not _is_in_project(path, folder)
        return None if is_elsewhere or re.search(_PYTHON_OF_A_VENV, path.as_posix()) else path
    return None if _is_installed_launcher(path, folder) else path


def is_in_usual_place(word: str, folder: Path) -> bool:
    """Say whether a program is named as on any machine: bare, or where installers put it."""
    return not os.path.dirname(word) or _is_installers(folder / os.path.expanduser(word), folder)


def _own_on_path(name: str, folder: Path, search_path: str | None) -> Path | None:
    entries = os.get_exec_path() if search_path is None else search_path.split(os.pathsep)
    for entry in entries:
        path = folder / entry / name
        if not (os.path.isfile(path) and os.access(path, os.X_OK)):
            continue
        is_users_choice = os.path.isabs(entry) and entry in os.get_exec_path()
        if is_users_choice and not (_is_in_project(path, folder) and _is_script(path)):
            return None
        return None if _is_installed_launcher(path, folder) else path
    return None


def _is_installed_launcher(path: Path, folder: Path) -> bool:
    real = Path(os.path.realpath(path))
    if _is_installers(real, folder):
        return True
    on_path = str(path.parent) in os.get_exec_path() and not _is_in_project(real, folder)
    is_in_venv = os.path.isfile(path.parent.parent / "pyvenv.cfg")
    return on_path or (is_in_venv and path.name.startswith("python") and not _is_script(real))


def _is_installers(path: Path, folder: Path) -> bool:
    path = Path(os.path.abspath(path))
    if path.parent == Path(sys.executable).parent:
        return True  # It is installed beside frisk.
    if _is_in_project(path, folder):
        return False
    home = Path(os.path.expanduser("~"))
    in_settings = path.is_relative_to(home) and path.relative_to(home).as_posix().startswith(
        (".", "Library/", "AppData/")
    )
    return in_settings or any(map(path.is_relative_to, (*_SYSTEM_FOLDERS, sys.base_prefix)))


def _is_in_project(path: Path, folder: Path) -> bool:
    """The home and the folders above it are no project, though frisk may be run in them."""
    home = Path(os.path.expanduser("~"))
    projects = (Path(os.path.abspath(one)) for one in (folder, Path.cwd()))
    return any(
        Path(os.path.abspath(path)).is_relative_to(project) and not home.is_relative_to(project)
        for project in projects
    )


def _is_script(path: Path) -> bool:
    try:
        with open(path, "rb") as file:
            return b"\0" not in file.read(512)
    except OSError:
        return True
