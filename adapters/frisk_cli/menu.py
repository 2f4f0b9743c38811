"""Groups of commands that can be listed, completed and mistyped without importing any of them."""

from __future__ import annotations

import importlib
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

# For each heading, its commands; for each command, the first paragraph of its own help.
Sections = Mapping[str, Mapping[str, str]]


class Menu(click.Group):
    """Each command is the `command` of its namesake among the modules of `package`.

    `nested` names the commands inside some of them, to be offered for a typo too.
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
