"""The options of the commands that watch servers and read their history."""

from __future__ import annotations

import re
from pathlib import Path

import click

from frisk_cli.options.base import OUTPUT_PATH
from frisk_mcp import history

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400}

db_option = click.option(
    "--db",
    type=OUTPUT_PATH,
    envvar="FRISK_HISTORY",
    default=history.default_path,
    help="The history file.  [default: $FRISK_HISTORY, or history.db in frisk's data folder]",
)


optional_lock_option = click.option(
    "--lock",
    "lock_path",
    type=OUTPUT_PATH,
    help="The file of approved servers.  [default: frisk.lock, if there is one]",
)


config_option = click.option(
    "--config",
    type=click.Path(path_type=Path),
    help="The servers to watch.  [default: the file of `frisk init`, or mcp-watch's]",
)


def duration(ctx: click.Context, param: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d{1,5}(?:\.\d+)?)(ms|s|m|h|d)", text)
    if not match or not float(match[1]):
        raise click.BadParameter("give a time above 0 with its unit, such as 60s, 5m, 12h or 90d.")
    return float(match[1]) * _SECONDS[match[2]]
