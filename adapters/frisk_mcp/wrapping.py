"""Recognise an entry that `frisk run` wraps, and read the server inside it.

No option of `frisk run` gives a server more than it has unwrapped, so the options are not part of
its launch.
"""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

AS_MODULE = ("-I", "-m", "frisk_cli")

_SWITCHES = ("--no-sandbox",)
_TAKE_A_VALUE = (
    *("--lock", "--name", "--allow-host", "--allow-folder", "--mount", "--env", "--header"),
    *("--policy", "--backend", "--transport", "--auth-env", "--db", "--replaces"),
)


class Wrapped(NamedTuple):
    # The words of the server's own command, or its URL.
    inner: tuple[str, ...]
    options: dict[str, list[str]]


def own_script() -> Path:
    return Path(sys.executable).with_name("frisk.exe" if sys.platform == "win32" else "frisk")


def unwrap_run(argv: Sequence[str], env: Mapping[str, str]) -> Wrapped | None:
    """Return what `frisk run` is given, or None for any other command."""
    is_module = tuple(argv[1:4]) == AS_MODULE
    words = list(argv[4 if is_module else 1 :])
    if words[:1] != ["run"] or not _is_frisk(argv[0], env, is_module=is_module):
        return None
    del words[0]
    options: dict[str, list[str]] = {}
    while words and words[0].startswith("-"):
        flag, has_value, value = words.pop(0).partition("=")
        if flag == "--":
            break
        if flag in _TAKE_A_VALUE and (has_value or words):
            options.setdefault(flag, []).append(value if has_value else words.pop(0))
        elif flag not in _SWITCHES:
            return None
    return Wrapped(tuple(words), options) if words else None


def _is_frisk(program: str, env: Mapping[str, str], *, is_module: bool) -> bool:
    """Whether this is the user's own frisk, and not a project's file of that name."""
    if is_module:
        return program == sys.executable
    if program == "frisk":
        return "PATH" not in env
    ours = (path for path in (own_script(), shutil.which("frisk")) if path and os.path.isabs(path))
    return os.path.isabs(program) and os.path.realpath(program) in map(os.path.realpath, ours)
