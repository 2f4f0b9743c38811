"""The paths that a command line names. It may come from a stranger's README, so each is guarded."""

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from frisk_sandbox.mounts.private import is_secret
from frisk_sandbox.mounts.programs import CODE_SUFFIXES, SHELLS, Programs, is_project
from frisk_sandbox.mounts.view import View, in_kernel_tree


def words_of(argv: Sequence[str]) -> Iterator[str]:
    """Every part of the arguments that could be a path."""
    arguments = list(argv[1:])
    if Path(argv[0]).name in SHELLS:
        for argument in argv[1:]:
            with suppress(ValueError):
                arguments += shlex.split(argument)
    for argument in arguments:
        value = argument.partition("=")[2]
        for word in (argument, value, *(value or argument).split(",")):
            if word := word.removeprefix("file://"):
                yield word


def show_named(view: View, programs: Programs, path: Path) -> None:
    if not os.path.exists(path):
        return
    real = view.follow(path)
    if in_kernel_tree(real):
        return
    if real.is_dir():
        if view.private.is_settings(real) and not is_project(real):
            view.blank(real)
            reason: str | None = "it is among the home's settings"
        else:
            reason = view.show_folder(real)
        if reason:
            view.notes.append(f"{real} is shown empty: {reason}")
    elif not real.is_file() or _is_withheld(view, path, real):
        view.mask(real)
        view.notes.append(f"{real} is shown empty: it may hold secrets (--mount shows a file)")
    else:
        view.show(real)
        if real.suffix in CODE_SUFFIXES or "node_modules" in real.parts:
            programs.add_script(real)


def _is_withheld(view: View, path: Path, real: Path) -> bool:
    if is_secret(path) or is_secret(real):
        return True
    if real.suffix in CODE_SUFFIXES or os.access(real, os.X_OK):
        return False
    if view.private.is_settings(real):
        return not any(is_project(f) and f not in view.private for f in real.parents)
    # Root can read what the system keeps from everyone else.
    return real.parts[1] in ("etc", "run", "var", "boot") and not _world_readable(real)


def _world_readable(real: Path) -> bool:
    if real.is_relative_to("/var/tmp"):
        return True
    return bool(real.stat().st_mode & 0o004) and all(f.stat().st_mode & 0o001 for f in real.parents)
