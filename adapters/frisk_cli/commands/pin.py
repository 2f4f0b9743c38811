"""`frisk pin`."""

from __future__ import annotations

import click

from frisk_cli import console
from frisk_cli.installing.choosing import Choice
from frisk_cli.installing.entries import launch_entry
from frisk_cli.installing.request import choice_options
from frisk_cli.reporting import Reporter


@click.command("pin")
@choice_options
def command(
    choice: Choice, reporter: Reporter, client: str, program: str | None, arguments: tuple[str, ...]
) -> int:
    """Print a launch entry for a version with a trusted badge.

    PACKAGE is NAME, npm:NAME or pypi:NAME. With no VERSION, the newest that passes is chosen. Any
    ARGUMENTS are added to the server's command.
    """
    release, badge = choice.release, choice.badge
    reporter.note(
        f"{release} on {release.ecosystem}: {badge.verdict}, signed by {badge.key_id}. "
        "This pins the version; `frisk install` checks the bytes too."
    )
    console.write_text(launch_entry(client, release.label, [*release.runner(program), *arguments]))
    return choice.exit_code
