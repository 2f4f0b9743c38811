"""`frisk badge publish`."""

from __future__ import annotations

import click

from frisk_cli import console, files, publishing
from frisk_cli.options.base import MAYBE_PATH
from frisk_cli.options.reports import screen_options
from frisk_cli.reporting import Reporter
from frisk_cli.trust_options import index_option
from frisk_core.model import FriskError


@click.command("publish")
@click.argument("file", required=False, type=MAYBE_PATH)
@click.option("--badge", type=MAYBE_PATH, metavar="FILE", help="Another way to give FILE.")
@index_option
@screen_options
def command(
    file: str | None, badge: str | None, index_location: str | None, reporter: Reporter
) -> int:
    """Verify a badge, and add it to an index.

    A git index gets it on a new branch.
    """
    from frisk_trust import signing

    path = file or badge
    if not path or (file and badge):
        raise click.UsageError("give one badge file.")
    data = files.read(path)
    try:
        opened = signing.open_badge(data)
    except signing.Altered as error:
        console.error(f"{path} was altered, and was not published: {error}. Sign it again.")
        return console.EXIT_FAIL
    except FriskError as error:
        raise FriskError(f"{path}: {error}") from error
    publishing.publish(opened.document, index_location, reporter)
    return 0
