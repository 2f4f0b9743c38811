"""The command group, which imports a command only when it is run or completed."""

from __future__ import annotations

import importlib
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import click

from frisk_core.model import FriskError

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem, ShellComplete

SHELLS = ("bash", "zsh", "fish")
COMPLETION_VARIABLE = "_FRISK_COMPLETE"


def completion_script(shell: str) -> str:
    return _completer(shell, click.Group()).source().rstrip("\n") + "\n"


def complete(root: click.Command) -> str:
    """Return the completions for the command line that the shell script put in the environment."""
    shell, _, action = os.environ[COMPLETION_VARIABLE].partition("_")
    is_asked = action == "complete" and {"COMP_WORDS", "COMP_CWORD"} <= os.environ.keys()
    if shell not in SHELLS or not is_asked:
        raise FriskError(
            f"{COMPLETION_VARIABLE} is for the script of `frisk completion` alone. Unset it."
        )
    return _completer(shell, root).complete() + "\n"


def _completer(shell: str, root: click.Command) -> ShellComplete:
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer
    return completer(root, {}, "frisk", COMPLETION_VARIABLE)


# For each heading, its commands; for each command, the first paragraph of its own help.
Sections = Mapping[str, Mapping[str, str]]


class LazyGroup(click.Group):
    """A group that loads each command from the module of the same name in `package`.

    `nested` lists the subcommands of nested groups, so that they can be suggested too.
    """

    def __init__(
        self,
        *arguments: Any,
        package: str,
        sections: Sections,
        nested: Mapping[str, Iterable[str]] | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(*arguments, **settings)
        self._package = package
        self._sections = sections
        self._nested = nested or {}
        self.summaries = {name: text for rows in sections.values() for name, text in rows.items()}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.summaries)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.summaries:
            return None
        module = importlib.import_module(f"{self._package}.{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        typed = args[0]
        if typed not in self.summaries and not typed.startswith("-") and not ctx.resilient_parsing:
            nearest = self._nearest(ctx, typed)
            guesses = " or ".join(f"`{ctx.command_path} {name}`" for name in nearest)
            hint = f" Did you mean {guesses}?" if guesses else ""
            raise click.UsageError(f"there is no command {typed!r}.{hint}", ctx)
        return super().resolve_command(ctx, args)

    def _nearest(self, ctx: click.Context, typed: str) -> list[str]:
        import difflib

        typed = typed.lower()
        known = [*self.summaries]
        if any(f"--{typed}" in option.opts for option in self.get_params(ctx)):
            return [f"--{typed}"]
        if inner := [f"{name} {typed}" for name, its in self._nested.items() if typed in its]:
            return inner
        begun = [name for name in known if typed and name.startswith(typed)]
        return begun or difflib.get_close_matches(typed, known, n=1, cutoff=0.65)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.summaries))
        for heading, rows in self._sections.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), text) for name, text in rows.items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        from click.shell_completion import CompletionItem

        names = [name for name in self.summaries if name.startswith(incomplete)]
        options = click.Command.shell_complete(self, ctx, incomplete)
        return [*(CompletionItem(name, help=self.summaries[name]) for name in names), *options]
