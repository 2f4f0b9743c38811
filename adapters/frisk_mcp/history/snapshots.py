"""Store a snapshot of a server as a lock entry, and compare two snapshots."""

from __future__ import annotations

import hashlib
import json
import sqlite3
from collections import defaultdict
from typing import Any

from frisk_core.lock import Lock, LockEntry
from frisk_core.lock.records import IDENTITY, INSTRUCTIONS, LockedItem
from frisk_core.model import SERVER_ITEM, Finding, FriskError, Inventory
from frisk_core.secrets.masking import mask
from frisk_mcp.history import CorruptHistoryError

# A finding as JSON: how it is stored, printed and posted.
Change = dict[str, Any]

_KEY = "server"


def dump(entry: LockEntry) -> str:
    return Lock({_KEY: entry}).dumps()


def load(text: str) -> LockEntry:
    try:
        return Lock.loads(text).servers[_KEY]
    except (FriskError, KeyError, TypeError) as cause:
        raise CorruptHistoryError("a stored listing no longer matches its digests") from cause


def load_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, TypeError) as cause:
        raise CorruptHistoryError("a stored value is not JSON") from cause


def digest(*parts: Any) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def by_item(entry: LockEntry) -> dict[str, list[LockedItem]]:
    """Group the records under the names that findings give them."""
    items = defaultdict(list)
    for record in entry.records:
        items[storable(mask(record.item))].append(record)
    return items


def storable(text: str) -> str:
    """Escape lone surrogates, which SQLite rejects."""
    return text.encode("utf-8", "backslashreplace").decode()


def differences(old: LockEntry, new: LockEntry) -> list[Change]:
    if old == new and [one.digest for one in old.records] == [one.digest for one in new.records]:
        return []
    from frisk_core.assessment import inspect
    from frisk_core.detectors import rug_pull

    findings = rug_pull.check(Lock({_KEY: old}), _KEY, _inventory(new), new.target, inspect)
    return [as_change(finding) for finding in findings]


def unapproved(
    row: sqlite3.Row | dict[str, str], approval: LockEntry | None
) -> tuple[str, list[Change]]:
    """Return a digest of both sides, and their changes. Reuse the stored ones if it matches."""
    basis = digest(approval or row["first"], row["latest"])
    if basis == row["basis"]:
        return basis, load_json(row["changes"])
    return basis, differences(approval or load(row["first"]), load(row["latest"]))


def as_change(finding: Finding) -> Change:
    return {
        "item": storable(finding.field if finding.item == SERVER_ITEM else finding.item),
        "rule": finding.rule.id,
        "class": str(finding.drift) if finding.drift else None,
        "message": finding.message,
        "diff": [
            {"field": field, "runs": [{"op": op, "text": text} for op, text in runs]}
            for field, runs in finding.diff
        ],
    }


def _inventory(entry: LockEntry) -> Inventory:
    parts: dict[str, Any] = defaultdict(list)
    for record in entry.records:
        parts[record.kind].append(record.data)
    instructions, identity = (next(iter(parts[key]), None) for key in (INSTRUCTIONS, IDENTITY))
    return Inventory(
        tools=tuple(parts["tool"]),
        prompts=tuple(parts["prompt"]),
        resources=tuple(parts["resource"]),
        templates=tuple(parts["template"]),
        skills=tuple(parts["skill"]),
        instructions=instructions,
        server_info=identity,
        other_era=Inventory(
            instructions=next(iter(parts[INSTRUCTIONS][1:]), None),
            server_info=next(iter(parts[IDENTITY][1:]), None),
        ),
    )
