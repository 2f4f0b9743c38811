"""`frisk badge`."""

from __future__ import annotations

import click

from frisk_cli.commands import BADGE_COMMANDS
from frisk_cli.menu import Menu


@click.group("badge", cls=Menu, package=__name__, sections={"Commands": BADGE_COMMANDS})
def command() -> None:
    """Sign a scan's result, and check what others have signed."""
