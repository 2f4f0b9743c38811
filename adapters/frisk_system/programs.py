"""Find the programs that are installed on this machine, and quote what they print.

A project can ship `./tools/npx`, so a program's name alone never says what will run.
"""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path
from urllib.parse import unquote

_LAUNCHER = (
    r"(?:python[\d.]*|node|np[mx]|pnp[mx]|yarn|uvx?|pipx|deno|bunx?|java|ruby|php|dotnet"
    r"|docker|podman|env|(?:ba|da|z)?sh)(?:\.exe|\.cmd)?"
)
_PYTHON_OF_A_VENV = r"env[^/]*/(?:bin|Scripts)/python[^/]*$"
_SYSTEM_FOLDERS = (
    *("/bin", "/usr", "/opt", "/nix", "/snap", "/home/linuxbrew", "/run/current-system"),
    *("/Library", "/Applications", "C:/Program Files"),
)
_QUOTED_CHARS = 600


def search_path() -> str:
    """Return PATH without relative entries, which would find programs in an untrusted folder."""
    return os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))


def without_login(text: str) -> str:
    """Drop the user and the password of every URL in the text."""
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def without_credentials(text: str) -> str:
    """Drop the user, the password and the query of every URL in the text."""
    return re.sub(r"(://[^\s?]{1,2000})\?\S*", r"\1", without_login(text))


def quote(output: str, url: str = "") -> str:
    """Make a program's output fit to show: one short printable line with no credentials.

    The password of `url` is hidden wherever the output repeats it.
    """
    text = without_credentials(output[:20_000])
    if login := re.match(r"https?://([^/]+)@", url):
        secret = login[1].split(":", 1)[-1]
        for form in {secret, unquote(secret)} - {""}:
            text = text.replace(form, "***")
    text = re.sub(r"[\s\u2500-\u25ff×]+", " ", text).strip()
    return "".join(filter(str.isprintable, text))[:_QUOTED_CHARS].rstrip(".") + "."


def is_launcher(word: str) -> bool:
    """Say whether a word names an interpreter, a shell or a package runner."""
    return re.fullmatch(_LAUNCHER, os.path.basename(word)) is not None


def own_program(word: str, folder: Path, config_path: str | None = None) -> Path | None:
    """Return the file that `word` starts in `folder`, if that is the server's own code.

    Return None for an installed launcher, and for a name that the user's own PATH finds outside
    the project. `config_path` is the PATH that the server's config sets, if it sets one.
    """
    if not os.path.dirname(word):
        return _own_on_path(word, folder, config_path)
    path = folder / os.path.expanduser(word)
    if not is_launcher(word):
        return path
    if not os.path.lexists(path):
        # It may be installed there on another machine, and a checkout has no venv yet.
        is_elsewhere = os.path.isabs(word) and not _is_in_project(path, folder)
        return None if is_elsewhere or re.search(_PYTHON_OF_A_VENV, path.as_posix()) else path
    return None if _is_installed_launcher(path, folder) else path


def is_in_usual_place(word: str, folder: Path) -> bool:
    """Whether a program is given by a bare name, or by a path where installers put programs."""
    return not os.path.dirname(word) or _is_installers(folder / os.path.expanduser(word), folder)


def _own_on_path(name: str, folder: Path, config_path: str | None) -> Path | None:
    entries = os.get_exec_path() if config_path is None else config_path.split(os.pathsep)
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
    """Whether `path` is under `folder` or the working folder, unless that holds the user's home."""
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
