"""Look things up in the history, and put a change into words."""

from __future__ import annotations

import sqlite3
from pathlib import Path
from typing import Any

import click

from frisk_cli import lockfile
from frisk_cli.history.database import CONNECTION
from frisk_cli.history.snapshots import Change, load_json, storable
from frisk_core.lock import Lock
from frisk_core.model import FriskError
from frisk_core.visible import visible

_KINDS = ("tool:", "", "prompt:", "resource:", "template:")
_MARKS = {"same": ("", "", ""), "removed": ("[-", "-]", "31"), "added": ("{+", "+}", "32")}
_MAX_NAMES = 20

lock_option = click.option(
    "--lock",
    "lock_path",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    help="The file of approved servers.  [default: frisk.lock, if there is one]",
)


def read_lock(path: Path | None) -> Lock:
    """A lock that was named must exist, or a slip in its name would pass for no approval."""
    lock = lockfile.load_existing(path) if path else lockfile.load(Path("frisk.lock"))
    if lock.legacy is not None:
        raise FriskError("mcp-frisk's lock names no servers. Replace it with `frisk approve`.")
    return lock


def is_down(db: sqlite3.Connection, server: str) -> bool:
    query = "SELECT class FROM observations WHERE server = ? AND item = ? ORDER BY id DESC LIMIT 1"
    row = db.execute(query, (server, CONNECTION)).fetchone()
    return row is not None and row["class"] == "down"


def find_server(db: sqlite3.Connection, name: str) -> str:
    name = storable(name)
    if db.execute("SELECT 1 FROM observations WHERE server = ? LIMIT 1", (name,)).fetchone():
        return name
    query = "SELECT DISTINCT server FROM observations WHERE is_current LIMIT ?"
    known = ", ".join(row[0] for row in db.execute(query, (_MAX_NAMES,)))
    advice = f"It has: {known}." if known else "Run `frisk watch --once` first."
    raise FriskError(f"the history has no server {name!r}. {advice}")


def find_item(db: sqlite3.Connection, server: str, name: str, also: tuple[str, ...] = ()) -> str:
    """A bare name is a tool's, if there is such a tool."""
    query = "SELECT 1 FROM observations WHERE server = ? AND item = ? LIMIT 1"
    for item in (kind + storable(name) for kind in _KINDS):
        if item in also or db.execute(query, (server, item)).fetchone():
            return item
    raise FriskError(f"{server} never had {name!r}. `frisk history SERVER` lists what it has.")


def observation(row: sqlite3.Row) -> dict[str, Any]:
    keys = ("id", "server", "item", "sha256", "class", "first_seen", "last_seen", "polls")
    # The definition stays text, as a server's JSON may hold what other parsers refuse.
    return {
        **{key: row[key] for key in keys},
        "definition": row["definition"],
        "changes": load_json(row["changes"]),
    }


def describe(change: Change, *, color: bool = False) -> list[str]:
    heading = f"{change['item']}  {change['class'] or change['rule']}"
    lines = [visible(heading), f"  {visible(change['message'])}"]
    for field in change["diff"]:
        runs = "".join(_run(run["op"], run["text"], color) for run in field["runs"])
        lines.append(f"  {visible(field['field'])}: {runs}")
    return lines


def _run(op: str, text: str, color: bool) -> str:
    start, end, code = _MARKS[op]
    marked = start + visible(text) + end
    return f"\x1b[{code}m{marked}\x1b[0m" if color and code else marked
