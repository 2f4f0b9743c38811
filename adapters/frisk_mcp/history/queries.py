"""Look things up in the history, and put a change into words."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from frisk_core.escape import visible
from frisk_core.lock import Lock
from frisk_core.model import FriskError
from frisk_mcp import lock_file
from frisk_mcp.history import CONNECTION, NoHistory, snapshots
from frisk_mcp.history.snapshots import Change, load_json, storable

_KINDS = ("tool:", "", "prompt:", "resource:", "template:")
_MARKS = {"same": ("", "", ""), "removed": ("[-", "-]", "31"), "added": ("{+", "+}", "32")}
_MAX_NAMES = 20
_ROWS_AT_ONCE = 5_000


def read_lock(path: Path | None) -> Lock:
    """Load the lock. A given `path` must exist, or a typo would look like an empty lock."""
    lock = lock_file.load_existing_lock(path) if path else lock_file.load_lock(Path("frisk.lock"))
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
    raise NoHistory(f"the history has no server {name!r}. {advice}")


def find_item(db: sqlite3.Connection, server: str, name: str, also: tuple[str, ...] = ()) -> str:
    """Return the stored item that `name` refers to. An unprefixed name matches a tool first."""
    query = "SELECT 1 FROM observations WHERE server = ? AND item = ? LIMIT 1"
    for item in (kind + storable(name) for kind in _KINDS):
        if item in also or db.execute(query, (server, item)).fetchone():
            return item
    raise NoHistory(f"{server} never had {name!r}. `frisk history SERVER` lists what it has.")


def observation(row: sqlite3.Row) -> dict[str, Any]:
    keys = ("id", "server", "item", "sha256", "class", "first_seen", "last_seen", "polls")
    # The definition stays text, as a server's JSON may hold what other parsers refuse.
    return {
        **{key: row[key] for key in keys},
        "definition": row["definition"],
        "changes": load_json(row["changes"]),
    }


def unapproved_changes(
    db: sqlite3.Connection, name: str, lock_path: Path | None
) -> tuple[str, str, list[Change]]:
    """Return what the server was compared with, when it was last seen, and how it differs."""
    row = db.execute("SELECT * FROM servers WHERE name = ?", (name,)).fetchone()
    if row is None:
        raise FriskError(f"{name} has never answered. Run `frisk watch --once` to see why.")
    lock = read_lock(lock_path)
    approval = lock.servers.get(lock.name_for(name, snapshots.load(row["latest"]).target) or name)
    return "lock" if approval else "first-seen", row["seen"], snapshots.unapproved(row, approval)[1]


def recorded_changes(
    db: sqlite3.Connection, name: str, number: int
) -> tuple[str, str, list[Change]]:
    """Like `unapproved_changes`, but compare observation `number` with the one before it."""
    query = "SELECT * FROM observations WHERE id = ? AND server = ?"
    row = db.execute(query, (number, name)).fetchone()
    if row is None:
        raise FriskError(f"{name} has no observation {number}. `frisk history` lists the ids.")
    return "previous", row["first_seen"], load_json(row["changes"])


def newest_observations(
    db: sqlite3.Connection, scope: dict[str, str], limit: int
) -> list[dict[str, Any]]:
    """Return observations, newest first. `scope` may filter by "server" and "item"."""
    query = f"SELECT * FROM observations WHERE {_where(scope)} ORDER BY id DESC LIMIT :limit"
    return list(map(observation, db.execute(query, {**scope, "limit": limit}).fetchall()))


def _where(scope: dict[str, str]) -> str:
    return " AND ".join(f"{column} = :{column}" for column in scope) or "1"


def all_observations(db: sqlite3.Connection, scope: dict[str, str]) -> Iterator[dict[str, Any]]:
    """Read in batches, so that a long export doesn't keep `watch` from writing."""
    query = f"SELECT * FROM observations WHERE {_where(scope)} AND id > :after ORDER BY id"
    after = 0
    while rows := db.execute(
        f"{query} LIMIT {_ROWS_AT_ONCE}", {**scope, "after": after}
    ).fetchall():
        yield from map(observation, rows)
        after = rows[-1]["id"]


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
