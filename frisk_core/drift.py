"""Name the kind of change between two definitions or two listings."""

from __future__ import annotations

from typing import Any

from frisk_core.changes import compare, gravest
from frisk_core.engine import scan
from frisk_core.ingest import parse
from frisk_core.lock import is_complete, records_of
from frisk_core.model import DriftClass, Finding, FriskError, Inventory, Status


def classify_drift(old: Any, new: Any) -> DriftClass:
    """Return the gravest class among the changes from `old` to `new`.

    Each is one definition, a listing in any shape that `scan` takes, or None if there is none.
    """
    if old is None:
        return DriftClass.UNCHANGED if new is None else DriftClass.FIRST_SEEN
    if new is None:
        return DriftClass.REMOVED
    before, after = parse(old), parse(new)
    if not (is_complete(before) and is_complete(after)):
        raise FriskError("an incomplete listing can't be compared; scan it to see what is missing")
    changes = compare(records_of(before), records_of(after), _inspect)
    return gravest(change.drift for change in changes)


def _inspect(inventory: Inventory) -> tuple[Finding, ...]:
    report = scan(inventory)
    for entry in report.coverage:
        # Instructions are judged here without the tools that they come with.
        if entry.status is Status.FAILED and entry.check != "listing":
            raise FriskError(f"the change can't be classified: {entry.reason}")
    return report.findings
