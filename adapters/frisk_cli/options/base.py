"""What the groups of options are built from."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

import click

_MAX_SECONDS = 86_400

Callback = Callable[..., int]
Decorator = Callable[[Callback], Callback]
OUTPUT_PATH = click.Path(dir_okay=False, readable=False, path_type=Path)


def seconds_in_range(ctx: click.Context, param: click.Parameter, seconds: float) -> float:
    # Not `click.FloatRange`, which lets "nan" through.
    if not 0 < seconds <= _MAX_SECONDS:
        raise click.BadParameter(f"must be above 0 and at most {_MAX_SECONDS}.")
    return seconds


def decorate(callback: Callback, options: Sequence[Decorator]) -> Callback:
    for option in reversed(options):
        callback = option(callback)
    return callback
