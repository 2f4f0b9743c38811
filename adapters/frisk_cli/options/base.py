"""Parameter types and helpers that the other option modules share."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from frisk_cli import console
from frisk_core.model import FriskError
from frisk_mcp.servers import is_url

_MAX_SECONDS = 86_400

Callback = Callable[..., int]
Decorator = Callable[[Callback], Callback]
OUTPUT_PATH = click.Path(dir_okay=False, readable=False, path_type=Path)
FOLDER = click.Path(file_okay=False, readable=False, path_type=Path)
# Any text, left as it was typed. A shell completes it as a path.
MAYBE_PATH = click.Path(readable=False)


class IntParam(click.ParamType):  # type: ignore[type-arg]
    """An integer within bounds. `click.IntRange` would print them in the help as a formula."""

    name = "N"

    def __init__(self, least: int, most: int) -> None:
        self._least, self._most = least, most

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        with contextlib.suppress(ValueError):
            if self._least <= int(value) <= self._most:
                return int(value)
        raise click.BadParameter(f"must be a whole number from {self._least:,} to {self._most:,}.")


class _Seconds(click.ParamType):  # type: ignore[type-arg]
    """A number of seconds, such as 30 or 30s. `click.FloatRange` would accept "nan"."""

    name = "SECONDS"

    def __init__(self, *, or_zero: bool) -> None:
        self._or_zero = or_zero

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        with contextlib.suppress(ValueError):
            seconds = float(str(value).removesuffix("s"))
            if 0 < seconds <= _MAX_SECONDS or (self._or_zero and seconds == 0):
                return seconds
        least = "at least 0" if self._or_zero else "above 0"
        raise click.BadParameter(f"must be {least} and at most {_MAX_SECONDS:,}, in seconds.")


def seconds_option(flag: str, default: float, help: str, *, or_zero: bool = False) -> Decorator:
    return click.option(
        flag,
        type=_Seconds(or_zero=or_zero),
        default=default,
        help=f"{help}  [default: {default:g}]",
    )


def was_typed(parameter: str) -> bool:
    source = click.get_current_context().get_parameter_source(parameter)
    return source is click.core.ParameterSource.COMMANDLINE


def refuse_default_link(parameter: str, path: Path) -> None:
    """Refuse to write to a default path that is a symlink or a special file.

    An untrusted project could contain a link of that name to any of the user's files.
    """
    if not was_typed(parameter) and (path.is_symlink() or (path.exists() and not path.is_file())):
        command = click.get_current_context().command
        flag = next(option.opts[0] for option in command.params if option.name == parameter)
        raise FriskError(
            f"{path} is a link or a special file, so it was left alone. "
            f"If you mean to write through it, name it with {flag}."
        )


def refuse_unused(names: Sequence[str], when: str) -> None:
    """Refuse any of these parameters that was typed, rather than ignore it."""
    context = click.get_current_context()
    for parameter in context.command.params:
        if parameter.name in names and was_typed(parameter.name) and context.params[parameter.name]:
            is_option = isinstance(parameter, click.Option)
            shown = parameter.opts[0] if is_option else "an argument for the server"
            raise click.UsageError(f"{shown} has no use {when}. Leave it out.")


def decorate(callback: Callback, options: Sequence[Decorator]) -> Callback:
    for option in reversed(options):
        callback = option(callback)
    return callback


lock_option = click.option(
    "--lock",
    "lock_path",
    type=OUTPUT_PATH,
    default="frisk.lock",
    show_default=True,
    help="The file of approved servers.",
)


class TargetCommand(click.Command):
    """A command whose options end at the target. Later arguments go to the server."""

    allow_interspersed_args = False

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        typed = list(args)
        rest = super().parse_args(ctx, args)
        target = ctx.params.get("target")
        is_silent = ctx.params.get("quiet") or ctx.resilient_parsing
        ours = {flag for option in self.get_params(ctx) for flag in option.opts}
        for option in () if ctx.resilient_parsing else self.params:
            value = str(ctx.params.get(option.name or ""))
            if value.startswith("--") and value in ours:
                raise click.UsageError(f"{option.opts[0]} needs a value, before {value}.", ctx)
        if target and target[1:] and "/" in target[0] and os.path.isdir(target[0]):
            raise click.UsageError("nothing may follow a folder. Put options before it.", ctx)
        if target and not is_silent and not is_url(target[0]):
            # A `--` just before the target shows that the user meant the options for the server.
            fenced = typed[-len(target) - 1 : -len(target)] == ["--"]
            for word in () if fenced else target[1:]:
                if word == "--":
                    break
                flag = word.partition("=")[0]
                if flag in ours and flag.startswith("--"):
                    console.say(
                        f"warning: {flag} comes after the target, so it goes to the server. "
                        "Put frisk's options first, or put -- before the target to keep it there."
                    )
        return rest
