"""`frisk diff`."""

from __future__ import annotations

import json
import sqlite3
import sys
from pathlib import Path

import click

from frisk_cli import console, options
from frisk_cli.console import EXIT_FAIL, EXIT_INCONCLUSIVE
from frisk_cli.history import database, showing, snapshots
from frisk_cli.history.snapshots import Change
from frisk_cli.reporting import Reporter
from frisk_core.model import FriskError
from frisk_core.visible import visible

_DIFF_VERSION = 1
_AGAINST = {"lock": "the lock", "first-seen": "what was first seen", "previous": "the one before"}


@click.command("diff")
@click.argument("server")
@click.argument("tool", required=False)
@database.db_option
@showing.lock_option
@click.option(
    "--id",
    "number",
    type=options.Whole(1, 2**63 - 1),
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
    with database.opened(db) as connection:
        name = showing.find_server(connection, server)
        is_down = number is None and showing.is_down(connection, name)
        if number is None:
            against, seen, changes = _unapproved(connection, name, lock_path)
        else:
            against, seen, changes = _recorded(connection, name, number)
        if tool is not None:
            item = showing.find_item(connection, name, tool, tuple(one["item"] for one in changes))
            changes = [one for one in changes if one["item"] == item]
    if format == "json":
        document = {"server": name, "seen": seen, "against": against, "changes": changes}
        console.write_text(json.dumps({"frisk_diff": _DIFF_VERSION, **document}, indent=2) + "\n")
    else:
        color = console.wants_color(sys.stdout)
        lines = [visible(f"{name} as seen at {seen}, against {_AGAINST[against]}")]
        for change in changes:
            lines += ["", *showing.describe(change, color=color)]
        console.write_text("\n".join(lines if changes else [*lines, "", "unchanged"]) + "\n")
    if is_down:
        reporter.warn("the last poll failed, so the server may have changed since.")
    return EXIT_FAIL if changes else EXIT_INCONCLUSIVE if is_down else 0


def _unapproved(
    db: sqlite3.Connection, name: str, lock_path: Path | None
) -> tuple[str, str, list[Change]]:
    row = db.execute("SELECT * FROM servers WHERE name = ?", (name,)).fetchone()
    if row is None:
        raise FriskError(f"{name} has never answered. Run `frisk watch --once` to see why.")
    lock = showing.read_lock(lock_path)
    approval = lock.servers.get(lock.name_for(name, snapshots.load(row["latest"]).target) or name)
    return "lock" if approval else "first-seen", row["seen"], snapshots.unapproved(row, approval)[1]


def _recorded(db: sqlite3.Connection, name: str, number: int) -> tuple[str, str, list[Change]]:
    query = "SELECT * FROM observations WHERE id = ? AND server = ?"
    row = db.execute(query, (number, name)).fetchone()
    if row is None:
        raise FriskError(f"{name} has no observation {number}. `frisk history` lists the ids.")
    return "previous", row["first_seen"], snapshots.load_json(row["changes"])
