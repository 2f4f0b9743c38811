"""The options that let a server reach a host or a folder."""

from __future__ import annotations

import click

from frisk_core.lock.permissions import Permissions
from frisk_core.model import FriskError


def _hosts(ctx: click.Context, param: click.Parameter, hosts: tuple[str, ...]) -> tuple[str, ...]:
    try:
        return Permissions.of(hosts).hosts
    except FriskError as error:
        raise click.BadParameter(str(error)) from None


allow_host_option = click.option(
    "--allow-host",
    multiple=True,
    metavar="HOST[:PORT]",
    callback=_hosts,
    help="Let the server connect to this host, or to any public one with '*'. Repeatable.",
)

allow_folder_option = click.option(
    "--allow-folder",
    multiple=True,
    metavar="FOLDER",
    type=click.Path(exists=True, file_okay=False, resolve_path=True),
    help="Let the server read and write in this folder too. Repeatable.",
)
