"""`frisk badge`."""

from __future__ import annotations

import click

from frisk_cli.commands import BADGE_COMMANDS
from frisk_cli.lazy_group import LazyGroup


@click.group("badge", cls=LazyGroup, package=__name__, sections={"Commands": BADGE_COMMANDS})
def command() -> None:
    """Sign a scan's result, and check what others have signed."""
