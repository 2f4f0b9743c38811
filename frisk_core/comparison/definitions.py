"""How the definitions of two versions differ."""

from __future__ import annotations

from collections.abc import Iterator

from frisk_core.assessment import inspect
from frisk_core.comparison import DEFINITION
from frisk_core.comparison.model import ADDED, CHANGED, DEFINITIONS, REMOVED, Difference, Side
from frisk_core.detectors.evidence import shorten
from frisk_core.detectors.rug_pull import change_finding
from frisk_core.json_text import fingerprint
from frisk_core.lock import changes
from frisk_core.lock.records import LockedItem
from frisk_core.model import AUDIT_DETECTORS, DETECTORS, Coverage, DriftClass, Severity, Status

# Other classes are only MEDIUM, as honest updates cause them. Hostile text has its own finding.
_SEVERITIES = {
    DriftClass.VERSION_BUMP: Severity.INFO,
    DriftClass.REWORDED: Severity.LOW,
    DriftClass.REMOVED: Severity.LOW,
}
# These checks run after the listing, so the listing is complete even if one fails.
_AFTER_LISTING = {"drive", "tools-ran", "relist", *(DETECTORS[d] for d in ("D9", *AUDIT_DETECTORS))}


def is_listed_whole(side: Side) -> bool:
    return side.failures <= _AFTER_LISTING


def check(old: Side, new: Side) -> Iterator[Difference | Coverage]:
    if old.unreached or new.unreached:
        yield Coverage(DEFINITIONS, Status.SKIPPED, "not compared: a version listed nothing")
    elif old.definitions is None or new.definitions is None:
        reason = (
            "a report holds none, so only what the tools can do was compared. Save it again with "
            "this frisk"
        )
        yield Coverage(DEFINITIONS, Status.DEGRADED, reason)
        yield from _capabilities_alone(old, new)
    else:
        found = changes.compare(_records(old), _records(new), inspect)
        yield from (_difference(change, old, new) for change in found)
        yield Coverage(DEFINITIONS, Status.RAN)


def _records(side: Side) -> Iterator[LockedItem]:
    for item, data, unmasked in side.definitions or ():
        digest = fingerprint(data) + unmasked
        yield LockedItem(item.partition(":")[0], item, digest, data)


def _difference(change: changes.Change, old: Side, new: Side) -> Difference:
    record = change.new or change.old
    assert record is not None
    kind = CHANGED if change.old and change.new else ADDED if change.new else REMOVED
    said = [change.reason if change.fields else "a masked value changed"]
    if kind == ADDED and (names := _parameters(record)):
        said.append(f"it takes {names}")
    if kind != REMOVED:
        said.append(_gained(record.item, old, new))
    return Difference(
        DEFINITIONS,
        kind,
        record.item,
        DEFINITION,
        _SEVERITIES.get(change.drift, Severity.MEDIUM),
        change.drift,
        "; ".join(filter(None, said)),
        () if kind == REMOVED else change_finding(change).diff,
        _doubt(kind, old, new),
    )


def _doubt(kind: str, old: Side, new: Side) -> str:
    if _is_read_from_source(old) != _is_read_from_source(new):
        return "one version's definitions were read from its source, and the other's listed"
    if kind == ADDED and not is_listed_whole(old):
        return "the old version's listing is incomplete"
    if kind == REMOVED and not is_listed_whole(new):
        return "the new version's listing is incomplete"
    return ""


def _is_read_from_source(side: Side) -> bool:
    return any(
        c.check == "launch" and c.status in (Status.SKIPPED, Status.FAILED) for c in side.coverage
    )


def _parameters(record: LockedItem) -> str:
    value = record.data
    for key in ("inputSchema", "properties"):
        value = value.get(key) if isinstance(value, dict) else None
    return shorten(", ".join(value)) if isinstance(value, dict) else ""


def _gained(item: str, old: Side, new: Side) -> str:
    gained = set(new.capabilities.get(item, ())) - set(old.capabilities.get(item, ()))
    return f"new capabilities: {', '.join(sorted(gained))}" if gained else ""


def _capabilities_alone(old: Side, new: Side) -> Iterator[Difference]:
    def difference(subject: str, detail: str) -> Difference:
        rule, drift, doubt = DEFINITION, DriftClass.PRIVILEGE_GAIN, _doubt(ADDED, old, new)
        return Difference(
            DEFINITIONS, CHANGED, subject, rule, rule.severity, drift, detail, doubt=doubt
        )

    if old.items_scanned != new.items_scanned:
        yield difference("their number", f"{old.items_scanned:,} → {new.items_scanned:,}")
    for item in sorted(new.capabilities):
        if gained := _gained(item, old, new):
            yield difference(item, gained)
