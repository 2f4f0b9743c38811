"""Find the plain command inside `env`, `sh -c` or `cmd /c`.

A wrapper is taken off only if it does nothing but set variables and start that command. Any other
stays, and runs as it is written.
"""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from frisk_core.lock.launch import loads_code
from frisk_system.programs import is_launcher, own_program

_MOST_WRAPPERS = 8
_ASSIGNMENT = r"(?s)([A-Za-z_]\w*+)=(.*)"
# A word in which no shell expands anything but a leading `~/`.
_SHELL_WORD = r"""(?!=)(?:~(?=/))?(?>[\w@%+=:,./^-]|'[^']*+'|"[^"$`\\]*+")++"""
_SHELL_OPTIONS = r"(?>(?:-[leu]++|--login|--noprofile|--norc) )*+-[leu]*+c[leu]*+"
# Words that a shell acts on by itself, in place of starting a program.
_SHELL_COMMANDS = (
    r"-.*|[.:]|source|eval|exec|command|builtin|time|coproc|trap|enable|cd|export|set|noglob"
    r"|nocorrect|repeat"
)
# With one of these, a shell may run a file or a function before the command.
_SHELL_STARTUP = r"(?:BASH_)?ENV|ZDOTDIR|HOME|BASH_FUNC_.*|SHELLOPTS|BASHOPTS"
CMD_SYNTAX = r"[&|<>\r\n]"


class Unwrapped(NamedTuple):
    argv: tuple[str, ...]
    # The variables that the wrappers set.
    env: dict[str, str]


def unwrap(argv: Sequence[str], env: Mapping[str, str], folder: Path) -> Unwrapped:
    """Return the command that `argv` comes down to, when it is started in `folder` with `env`."""
    found = Unwrapped(tuple(argv), {})
    for _ in range(_MOST_WRAPPERS):
        outer = {**env, **found.env}
        inner = _inside(found.argv, outer, folder)
        if inner is None or not inner.argv:
            break
        # The value that is replaced has already acted on the wrapper itself.
        if any(loads_code(name, outer[name]) for name in inner.env.keys() & outer.keys()):
            break
        found = Unwrapped(inner.argv, found.env | inner.env)
    return found


def _inside(argv: tuple[str, ...], env: Mapping[str, str], folder: Path) -> Unwrapped | None:
    program, words = argv[0], argv[1:]
    if name := _windows_name(program, folder):
        return _inside_cmd(words, folder) if name == "cmd" else Unwrapped((name, *words), {})
    name = os.path.basename(program)
    if not re.fullmatch(r"env|(?:ba|da|z)?sh", name) or own_program(
        program, folder, env.get("PATH")
    ):
        return None
    if name != "env":
        reads_files = any(re.fullmatch(_SHELL_STARTUP, variable) for variable in env)
        return None if reads_files else _inside_shell(words)
    inner = _after_assignments(words[1:] if words[:1] == ("--",) else words)
    return None if inner.argv and re.match(r"-|.*=", inner.argv[0]) else inner


def _after_assignments(words: Sequence[str]) -> Unwrapped:
    env: dict[str, str] = {}
    for position, word in enumerate(words):
        if not (match := re.fullmatch(_ASSIGNMENT, word, re.ASCII)):
            return Unwrapped(tuple(words[position:]), env)
        env[match[1]] = match[2]
    return Unwrapped((), env)


def _inside_shell(arguments: tuple[str, ...]) -> Unwrapped | None:
    if not re.fullmatch(_SHELL_OPTIONS, " ".join(arguments[:-1])):
        return None
    script = arguments[-1].strip(" \t\n")
    if not re.fullmatch(rf"(?>{_SHELL_WORD}(?:[ \t]++|\Z))++", script):
        return None
    written = re.findall(_SHELL_WORD, script)
    words = [shlex.split(word)[0] for word in written]
    words = [
        os.path.expanduser(word) if raw[0] == "~" else word
        for raw, word in zip(written, words, strict=True)
    ]
    # The quotes decide what a shell takes for an assignment.
    start = len(written) - len(_after_assignments(written).argv)
    command = words[start + (written[start : start + 1] == ["exec"]) :]
    if not command or re.fullmatch(_SHELL_COMMANDS, command[0]):
        return None
    return Unwrapped(tuple(command), _after_assignments(words[:start]).env)


def _inside_cmd(words: tuple[str, ...], folder: Path) -> Unwrapped | None:
    line = " ".join(words)
    options = re.match(r"(?i)(?>/[dqs] )*+/c ", line)
    if not options or re.search(CMD_SYNTAX, line):
        return None
    command = words[len(options[0].split()) :]
    if len(command) == 1:
        command = tuple(
            word.replace('"', "") for word in re.findall(r'(?>"[^"]*+"|\S)++', *command)
        )
    return None if not command or _is_shadowed(command[0], folder) else Unwrapped(command, {})


def _windows_name(program: str, folder: Path) -> str | None:
    """Return "npx" for `npx.cmd` or its installed path, and likewise for cmd and each launcher."""
    path = PureWindowsPath(program.lower())
    if path.suffix not in (".cmd", ".exe") and program.lower() != "cmd":
        return None
    is_installed = path.is_absolute() or (len(path.parts) == 1 and program[0] != ".")
    is_known = path.stem == "cmd" or is_launcher(path.stem)
    return path.stem if is_installed and is_known and not _is_shadowed(program, folder) else None


def _is_shadowed(program: str, folder: Path) -> bool:
    """Whether the folder has a program of this name, which Windows would start first."""
    stem = PureWindowsPath(program.lower()).stem
    names = {stem + suffix for suffix in (".cmd", ".bat", ".exe", ".com")}
    try:
        return any(name.lower() in names for name in os.listdir(folder))
    except OSError:
        return False
