"""Store one poll of one server, and say what there is to report."""

from __future__ import annotations

import json
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from frisk_core.ingest import load_json
from frisk_core.json_text import canonical
from frisk_core.lock import Lock, LockEntry, is_complete
from frisk_core.lock.changes import gravest
from frisk_core.lock.launch import portable, starts_the_same
from frisk_core.lock.records import records_of
from frisk_core.model import DriftClass, Policy, Severity, Status, Target
from frisk_mcp.approvals import entry_of, with_gaps_accepted
from frisk_mcp.history import CONNECTION, snapshots, transaction, upgrade
from frisk_mcp.history.settings import DESCRIPTION, DOWN, SCHEMA, TOOL_ADDED, TOOL_REMOVED
from frisk_mcp.history.snapshots import Change
from frisk_mcp.server_evidence import ServerEvidence

EVENT_VERSION = 1

Event = dict[str, Any]
# For each item: its SHA-256, and its definitions as a JSON array.
State = dict[str, tuple[str, str]]

_HONEYPOT = "honeypot"


def event(kind: str, now: str, **fields: Any) -> Event:
    return {"frisk_event": EVENT_VERSION, "time": now, "event": kind, **fields}


def record(
    db: sqlite3.Connection,
    found: ServerEvidence,
    lock: Lock,
    now: str,
    *,
    alert_on: frozenset[str],
    queue: bool,
    earlier: str | None = None,
) -> list[Event]:
    """Store a poll and return its events. `queue` also adds alerts to the outbox, atomically.

    `earlier` is what `latest_listings` gave for the server before this poll began.
    """
    name = snapshots.storable(found.name)
    found = with_gaps_accepted(lock, found)
    report = found.judge(Policy())
    inventory = found.redacted()
    failure = next((one.reason for one in report.coverage if one.status is Status.FAILED), None)
    records = records_of(inventory)
    # In canonical form, as the order of a server's keys may vary between polls.
    stable = (one._replace(data=load_json(canonical(one.data))) for one in records if one.digest)
    seen = LockEntry(tuple(stable), portable(found.target))
    is_whole = is_complete(inventory) and len(seen.records) == len(records)
    approval = entry_of(lock, found)
    matters: list[tuple[Event, set[str], Any]] = []
    with transaction(db):
        upgrade(db)
        row = db.execute("SELECT * FROM servers WHERE name = ?", (name,)).fetchone()
        server = dict(row) if row else None
        # If another run stored a change after this poll began, don't record a false revert.
        is_overtaken = row and row["latest"] != earlier == snapshots.dump(seen)
        if not found.unreached and not is_overtaken:
            server = _store(db, name, server, seen, now, is_whole)
        _store_connection(db, name, failure, now)
        changes: list[Change] = []
        if server:
            server["basis"], changes = snapshots.unapproved(server, approval)
            db.execute(
                "REPLACE INTO servers VALUES (:name, :first, :latest, :seen, :basis, :changes)",
                {**server, "changes": json.dumps(changes)},
            )
        state = _state(snapshots.load(server["latest"])) if server and changes else {}
        against = "lock" if approval else "first-seen"
        for change in changes:
            sha256 = state.get(change["item"], ("",))[0]
            told = event("change", now, server=name, against=against, sha256=sha256, **change)
            matters.append((told, _kinds(change), (change["item"], sha256)))
        for finding in report.findings:
            if finding.rule.detector == "D8" and finding.severity >= Severity.HIGH:
                told = event(_HONEYPOT, now, server=name, **snapshots.as_change(finding))
                matters.append((told, {_HONEYPOT}, finding.fingerprint))
        if failure is not None:
            matters.append((event("down", now, server=name, message=failure), {DOWN}, DOWN))
        reported = _report(db, name, matters, alert_on | {_HONEYPOT}, queue)
    if failure is not None:
        status = "down"
    else:
        status = "changed" if changes else "unchanged" if row or approval else "first-seen"
    summary = event("poll", now, server=name, status=status, verdict=str(report.verdict))
    return [summary, *reported]


def leave_due(db: sqlite3.Connection, events: Iterable[Event]) -> None:
    """Mark alerts that could not be printed as unsent, so that the next poll repeats them."""
    ids = [(one["id"],) for one in events if one.get("alert")]
    db.executemany("UPDATE reported SET alerted = 0 WHERE id = ?", ids)


def latest_listings(db: sqlite3.Connection) -> dict[str, str]:
    return dict(db.execute("SELECT name, latest FROM servers").fetchall())


def forget_before(db: sqlite3.Connection, time: str) -> None:
    """Delete old observations, but keep first and current state so no change expires unapproved."""
    db.execute("DELETE FROM observations WHERE NOT is_current AND last_seen < ?", (time,))


def _store(
    db: sqlite3.Connection,
    name: str,
    server: dict[str, str] | None,
    seen: LockEntry,
    now: str,
    is_whole: bool,
) -> dict[str, str]:
    listed = _state(seen)
    before = snapshots.load(server["latest"]) if server else None
    if before and not is_whole:
        # Keep the items missing from an incomplete listing, as they may not have been removed.
        items = {one.item for one in seen.records}
        kept = (one for one in before.records if one.item not in items)
        seen = replace(seen, records=(*seen.records, *kept))
    latest = snapshots.dump(seen)
    earlier = before and _with_settings(before, seen.target)
    changes = defaultdict(list)
    for change in snapshots.differences(earlier, snapshots.load(latest)) if earlier else ():
        changes[change["item"]].append(change)
    current = _current(db, name)
    if is_whole:
        gone = (item for item, sha256 in current.items() if sha256 and item != CONNECTION)
        listed = dict.fromkeys(gone, ("", "[]")) | listed
    for item, (sha256, definition) in listed.items():
        if current.get(item) == sha256:
            _extend(db, name, item, now)
            continue
        drift = gravest(DriftClass(change["class"]) for change in changes[item])
        if not changes[item] and not (sha256 and item in current):
            drift = DriftClass.FIRST_SEEN if sha256 else DriftClass.REMOVED
        _begin(db, name, item, sha256, drift, now, definition, changes[item])
    server = server or {"name": name, "first": latest, "basis": ""}
    if earlier is not before:
        first = _with_settings(snapshots.load(server["first"]), seen.target)
        server = {**server, "first": snapshots.dump(first)}
    return {**server, "latest": latest, "seen": now}


def _with_settings(stored: LockEntry, target: Target) -> LockEntry:
    """If a stored listing has no settings (schema version 1), fill them in from `target`."""
    if stored.target.settings is not None:
        return stored
    # Version 1 masked less of the command, so prefer the new form if the launch is the same.
    words = target if starts_the_same(stored.target, target) else stored.target
    known = replace(stored.target, command=words.command, url=words.url)
    known = replace(known, settings=target.settings, hidden=target.hidden, code=target.code)
    return replace(stored, target=known)


def _store_connection(db: sqlite3.Connection, name: str, failure: str | None, now: str) -> None:
    row = db.execute(
        "SELECT class FROM observations INDEXED BY current"
        " WHERE server = ? AND item = ? AND is_current",
        (name, CONNECTION),
    ).fetchone()
    status = "up" if failure is None else "down"
    if row and row["class"] == status:
        _extend(db, name, CONNECTION, now)
    elif row or failure is not None:
        _begin(db, name, CONNECTION, "", status, now, json.dumps([failure] if failure else []), [])


def _current(db: sqlite3.Connection, name: str) -> dict[str, str]:
    query = (
        "SELECT item, sha256 FROM observations INDEXED BY current WHERE server = ? AND is_current"
    )
    return {row["item"]: row["sha256"] for row in db.execute(query, (name,))}


def _extend(db: sqlite3.Connection, name: str, item: str, now: str) -> None:
    db.execute(
        "UPDATE observations INDEXED BY current SET last_seen = max(last_seen, ?),"
        " polls = polls + 1 WHERE server = ? AND item = ? AND is_current",
        (now, name, item),
    )


def _begin(
    db: sqlite3.Connection,
    name: str,
    item: str,
    sha256: str,
    drift: str,
    now: str,
    definition: str,
    changes: list[Change],
) -> None:
    db.execute(
        "UPDATE observations INDEXED BY current SET is_current = 0"
        " WHERE server = ? AND item = ? AND is_current",
        (name, item),
    )
    db.execute(
        "INSERT INTO observations VALUES (NULL, ?, ?, ?, ?, ?, ?, 1, 1, ?, ?)",
        (name, item, sha256, str(drift), now, now, definition, json.dumps(changes)),
    )


def _state(entry: LockEntry) -> State:
    state = {}
    for item, records in snapshots.by_item(entry).items():
        digests = sorted(one.digest for one in records)
        definitions = b",".join(canonical(one.data) for one in records).decode()
        state[item] = (snapshots.digest(digests) if digests[1:] else digests[0], f"[{definitions}]")
    target = entry.target
    package = (target.ecosystem, target.package, target.version, target.integrity)
    for item, value in (("launch", target.url or target.command), ("package", package)):
        if any(value):
            state[item] = (snapshots.digest(value), json.dumps([value]))
    for item, table, hidden in (
        ("settings", target.settings, target.hidden),
        ("code", target.code, {}),
    ):
        if table or hidden:
            parts = (sorted((table or {}).items()), sorted(hidden.items()))
            state[item] = (snapshots.digest(parts), json.dumps([table]))
    return state


def _kinds(change: Change) -> set[str]:
    """Return the `alert_on` names that match this change."""
    kinds = {change["class"]}
    if change["rule"] == "definition-added":
        return kinds | {TOOL_ADDED}
    if change["rule"] == "definition-removed":
        return kinds | {TOOL_REMOVED}
    for field in (one["field"] for one in change["diff"]):
        # A field that was cut short, or stands for those left out, may be of either kind.
        if "…" in field or re.search(r"(?:^|\.)(?:description|title|instructions)$", field):
            kinds.add(DESCRIPTION)
        if field not in ("description", "title", "instructions"):
            kinds.add(SCHEMA)
    return kinds if change["diff"] else kinds | {DESCRIPTION, SCHEMA}


def _report(
    db: sqlite3.Connection,
    name: str,
    matters: list[tuple[Event, set[str], Any]],
    alert_on: frozenset[str],
    queue: bool,
) -> list[Event]:
    """Return the events, alerting once for each problem. One that ends and recurs alerts again."""
    rows = {
        row["id"]: row for row in db.execute("SELECT * FROM reported WHERE server = ?", (name,))
    }
    db.execute("DELETE FROM reported WHERE server = ?", (name,))
    events = []
    for told, kinds, identity in matters:
        key = snapshots.digest(name, told.get("rule"), identity)[:32]
        known = rows.get(key) or {"since": told["time"], "alerted": False, "queued": False}
        is_wanted = bool(kinds & alert_on)
        events.append(
            {
                **told,
                "id": key,
                "since": known["since"],
                "alert": is_wanted and not known["alerted"],
            }
        )
        is_queued = is_wanted and queue
        if is_queued and not known["queued"]:
            alert = json.dumps({**events[-1], "alert": True})
            db.execute("INSERT INTO outbox (event) VALUES (?)", (alert,))
        db.execute(
            "REPLACE INTO reported VALUES (?, ?, ?, ?, ?)",
            (
                name,
                key,
                known["since"],
                known["alerted"] or is_wanted,
                known["queued"] or is_queued,
            ),
        )
    return events
