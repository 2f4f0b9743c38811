"""Tab completion: click's scripts, and the answers to the questions that they ask."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

import click

from frisk_core.model import FriskError

if TYPE_CHECKING:
    from click.shell_completion import ShellComplete

SHELLS = ("bash", "zsh", "fish")
VARIABLE = "_FRISK_COMPLETE"


def script(shell: str) -> str:
    return _completer(shell, click.Group()).source().rstrip("\n") + "\n"


def answer(root: click.Command) -> str:
    """The completions of the line that the script has put in the environment."""
    shell, _, action = os.environ[VARIABLE].partition("_")
    is_asked = action == "complete" and {"COMP_WORDS", "COMP_CWORD"} <= os.environ.keys()
    if shell not in SHELLS or not is_asked:
        raise FriskError(f"{VARIABLE} is for the script of `frisk completion` alone. Unset it.")
    return _completer(shell, root).complete() + "\n"


def _completer(shell: str, root: click.Command) -> ShellComplete:
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer
    return completer(root, {}, "frisk", VARIABLE)
