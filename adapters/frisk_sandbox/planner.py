"""Turns a command line into a launch plan."""

import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from frisk_core.model import NPM_SETTINGS, FriskError
from frisk_sandbox.backends.base import Backend
from frisk_sandbox.mounts import SEARCH_PATH, View, in_kernel_tree, made_up_files, show_system
from frisk_sandbox.mounts.programs import Programs, first_command, show_named, words_of
from frisk_sandbox.plan import LaunchPlan, Mode, Mount

_HOSTNAME = "workstation"
_IMPORT_PATHS = ("PYTHONPATH", "NODE_PATH")


class Identity(NamedTuple):
    """The home path and host name that a server sees. `home` must not exist on the host."""

    home: str
    hostname: str


def build_plan(
    argv: Sequence[str],
    *,
    backend: Backend,
    home: Path,
    env: Mapping[str, str],
    cwd: Path,
    local: bool,
    extra_mounts: Iterable[Mount | Path | str] = (),
    package_dir: Path | None = None,
    dotenv: Path | None = None,
    identity: Identity | None = None,
) -> LaunchPlan:
    """Plan to run `argv` in `cwd`, with the scratch folder `home` as its home.

    `env` goes on top of a minimal environment. Only a `local` server sees what is in `cwd`.
    `dotenv` is a decoy to show as `cwd/.env`. It can't be added to a real folder that has no
    such file, or under a back end without mounts; `plan.shows(dotenv)` tells.
    """
    _check(argv, env, cwd)
    cwd, home = cwd.resolve(), home.resolve()
    view = View()
    show_system(view)
    home_path, hostname = identity or (backend.home_path(home), _HOSTNAME)
    view.place(Mount(home, Path(home_path), Mode.WRITABLE))
    package = view.follow(package_dir.absolute()) if package_dir else None
    if package:
        view.place(Mount(package, package, Mode.THROWAWAY, is_package=True))

    view.blank(cwd)
    if local and (reason := view.show_folder(cwd)):
        view.notes.append(f"the working folder {cwd} is shown empty: {reason}")

    programs = Programs(view, cwd, env.get("PATH"), package)
    program = programs.add_named(argv[0])
    if program is None:
        raise _not_runnable(argv[0], cwd)
    words = list(dict.fromkeys(words_of(argv)))
    _add_wrapped(programs, program, argv[1:], cwd)
    words += [entry for name in _IMPORT_PATHS for entry in env.get(name, "").split(":") if entry]
    for word in words:
        if word.startswith("~/"):
            _mirror_in_home(word, home)
        elif not (package and Path(os.path.normpath(cwd / word)).is_relative_to(package)):
            show_named(view, programs, cwd / word)

    if dotenv and backend.has_mounts:
        _place_dotenv(view, dotenv.resolve(), cwd)
    for extra in extra_mounts:
        _add_extra(view, extra, cwd)
    view.notes += [
        f"{source} is not shown, though a venv names it as an editable install (--mount shows it)"
        for source in dict.fromkeys(programs.withheld)
        if not view.exposes(source)
    ]

    user = Path(home_path).name if backend.has_mounts else "user"
    basics = {"HOME": home_path, "USER": user, "LOGNAME": user, "LANG": "C.UTF-8"}
    # With a file of its own, an npm that the server starts never reads the decoy ~/.npmrc.
    basics["npm_config_userconfig"] = f"{home_path}/{NPM_SETTINGS}"
    path = [*programs.path, *env.get("PATH", "").split(":"), *SEARCH_PATH]
    mounts, links = view.finish()
    return LaunchPlan(
        argv=(str(program), *argv[1:]),
        env={**basics, **programs.env, **env, "PATH": ":".join(dict.fromkeys(filter(None, path)))},
        cwd=Path(home_path) if in_kernel_tree(cwd) else cwd,
        mounts=mounts,
        hostname=hostname,
        links=links,
        files=made_up_files(user, home_path, hostname),
        notes=tuple(dict.fromkeys(view.notes)) if backend.name != "none" else (),
    )


def _check(argv: Sequence[str], env: Mapping[str, str], cwd: Path) -> None:
    if not argv or not argv[0]:
        raise FriskError("there is no command to run. Give the command that starts the server.")
    if not os.path.isdir(cwd):
        raise FriskError(f"the working folder {cwd} does not exist. Name one that does.")
    for text in (*argv, *env, *env.values()):
        try:
            usable = b"\0" not in os.fsencode(text)
        except UnicodeError:
            usable = False
        if not usable:
            raise FriskError(
                "the server's command or environment holds a NUL or a broken character, "
                "which no program can be given. Remove it."
            )
    if any(not name or "=" in name or name.startswith("-") for name in env):
        raise FriskError("a variable's name is empty, starts with '-' or holds '='. Rename it.")


def _not_runnable(name: str, cwd: Path) -> FriskError:
    if os.path.isdir(cwd / name) and "/" in name:
        return FriskError(
            f"{name!r} is a folder. Give the command that starts the server, "
            f"or check the project with `frisk audit {shlex.quote(name)}`."
        )
    if os.path.isfile(cwd / name):
        if os.access(cwd / name, os.X_OK):
            return FriskError(f"command not found: {name!r}. Did you mean {'./' + name!r}?")
        if name.lower().endswith((".json", ".jsonl")):
            return FriskError(
                f"{name!r} is not a program. For a saved listing, use --file {shlex.quote(name)}"
            )
        return FriskError(
            f"{name!r} is not executable. Put its interpreter first, "
            f"as in: python {shlex.quote(name)}"
        )
    advice = "Check the path." if "/" in name else "Install it, or give its full path."
    if " " in name:
        advice += " If this is a whole command line, give its words apart, without the quotes."
    elif os.path.isdir(cwd / name):
        advice += f" For the folder of that name, use `frisk audit {shlex.quote(name)}`."
    elif name.startswith(("localhost:", "127.0.0.1:")):
        advice = "If this is a URL, put http:// in front."
    elif "/" not in name or name.startswith("@"):
        advice += " If it is a package, put npm: or pypi: in front."
    return FriskError(f"command not found: {name!r}. {advice}")


def _add_wrapped(programs: Programs, program: Path, words: Sequence[str], cwd: Path) -> None:
    """Add the program that `env` or `uv run` will start."""
    if program.name == "env" and (command := first_command(words)):
        programs.add_named(command)
    elif program.name == "uv":
        for word in (*words, "."):
            programs.add(cwd / word / ".venv/bin/python")
        programs.add_named("python3")
        # The project is read-only and there is no network: use its venv as it stands.
        programs.env |= {"UV_NO_SYNC": "1", "UV_OFFLINE": "1"}


def _mirror_in_home(word: str, home: Path) -> None:
    """Create a folder argument such as `~/notes` in the fake home, where the server looks."""
    relative = Path(word[2:].lstrip("/"))
    if ".." not in relative.parts and os.path.isdir(os.path.expanduser(word)):
        folder = home / relative
        # A server that ran before may have left links in this home.
        if os.path.realpath(folder) == str(folder) and not os.path.lexists(folder):
            os.makedirs(folder, exist_ok=True)


def _place_dotenv(view: View, decoy: Path, cwd: Path) -> None:
    target = cwd / ".env"
    if os.path.isfile(target):
        target = view.follow(target)
    elif os.path.lexists(target) or view.exposes(cwd):
        return
    if not in_kernel_tree(target):
        view.place(Mount(decoy, target))


def _add_extra(view: View, extra: Mount | Path | str, cwd: Path) -> None:
    if isinstance(extra, Mount):
        view.place(extra)
        return
    path = cwd / os.path.expanduser(extra)
    if not os.path.exists(path):
        raise FriskError(f"can't mount {extra}: there is no such file or folder. Check the path.")
    real = view.follow(path)
    if in_kernel_tree(real) or not (real.is_file() or real.is_dir()):
        raise FriskError(
            f"can't mount {extra}: a socket, pipe or device leads out of the sandbox. "
            "Mount only plain files and folders."
        )
    if real.is_file():
        view.place(Mount(real, real))
    elif reason := view.show_folder(real):
        raise FriskError(f"can't mount {extra}: {reason}. Mount the files or folders in it.")
