"""The options that say how a detonation calls a server's tools."""

from __future__ import annotations

import click

from frisk_cli.options.base import Whole
from frisk_client.driving import limits

calls_option = click.option(
    "--calls",
    type=Whole(1, 1_000),
    default=limits.CALLS,
    help=f"How often to call each tool.  [default: {limits.CALLS}]",
)
