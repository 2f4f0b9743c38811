"""`frisk diff`."""

from __future__ import annotations

import json
import sys
from pathlib import Path

import click

from frisk_cli import console, options
from frisk_cli.options.history import db_option, optional_lock_option
from frisk_cli.reporting import Reporter
from frisk_core.escape import visible
from frisk_core.score import EXIT_FAIL, EXIT_INCONCLUSIVE
from frisk_mcp import history
from frisk_mcp.history import queries

_DIFF_VERSION = 1
_AGAINST = {"lock": "the lock", "first-seen": "what was first seen", "previous": "the one before"}


@click.command("diff")
@click.argument("server")
@click.argument("tool", required=False)
@db_option
@optional_lock_option
@click.option(
    "--id",
    "number",
    type=options.IntParam(1, 2**63 - 1),
    metavar="ID",
    help="Show how this row of `frisk history` differed from the one before it.",
)
@options.format_option
@options.screen_options
def command(
    reporter: Reporter,
    server: str,
    tool: str | None,
    db: Path,
    lock_path: Path | None,
    number: int | None,
    format: str,
) -> int:
    """Show how a server, as last watched, differs from its approval.

    With no entry in the lock, it is compared with what was first seen. No server is contacted.
    Exits 2 if there is a difference.
    """
    with history.opened(db) as connection:
        name = queries.find_server(connection, server)
        is_down = number is None and queries.is_down(connection, name)
        if number is None:
            against, seen, changes = queries.unapproved_changes(connection, name, lock_path)
        else:
            against, seen, changes = queries.recorded_changes(connection, name, number)
        if tool is not None:
            item = queries.find_item(connection, name, tool, tuple(one["item"] for one in changes))
            changes = [one for one in changes if one["item"] == item]
    if format == "json":
        document = {"server": name, "seen": seen, "against": against, "changes": changes}
        console.write_text(json.dumps({"frisk_diff": _DIFF_VERSION, **document}, indent=2) + "\n")
    else:
        color = console.wants_color(sys.stdout)
        lines = [visible(f"{name} as seen at {seen}, against {_AGAINST[against]}")]
        for change in changes:
            lines += ["", *queries.describe(change, color=color)]
        console.write_text("\n".join(lines if changes else [*lines, "", "unchanged"]) + "\n")
    if is_down:
        reporter.warn("the last poll failed, so the server may have changed since.")
    return EXIT_FAIL if changes else EXIT_INCONCLUSIVE if is_down else 0
