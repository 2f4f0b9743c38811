"""`frisk badge publish`."""

from __future__ import annotations

import click

from frisk_cli import console
from frisk_cli.options.base import MAYBE_PATH
from frisk_cli.options.reports import screen_options
from frisk_cli.options.trust import index_option, require_index
from frisk_cli.reporting import Reporter
from frisk_core.model import FriskError
from frisk_core.score import EXIT_FAIL
from frisk_system import files
from frisk_trust.index import publishing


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
    except signing.BadSignatureError as error:
        console.error(f"{path} was altered, and was not published: {error}. Sign it again.")
        return EXIT_FAIL
    except FriskError as error:
        raise FriskError(f"{path}: {error}") from error
    publishing.publish(opened.document, require_index(index_location), reporter.note)
    return 0
