"""Which findings the update brings."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from frisk_core.comparison import rules
from frisk_core.comparison.conduct import Doubts
from frisk_core.comparison.definitions import is_listed_whole
from frisk_core.comparison.model import Side
from frisk_core.detectors.behaviour.rules import CONTACT
from frisk_core.detectors.evidence import finding
from frisk_core.model import AUDIT_DETECTORS, DETECTORS, Finding, Severity, Status

_OBSERVED = ("D8", "D9")


def sort_by_age(old: Side, new: Side) -> tuple[list[Finding], list[Finding]]:
    """Return the new version's findings: those that the old one lacks, and those in both.

    Evidence against the new version counts even where the old one may be no better.
    """
    known = set(map(_key, old.findings))
    doubts = Doubts(new, old, "old")
    fresh, standing = [], []
    for found in new.findings:
        # Drift is about somebody's lock, and a new host is among the differences.
        if found.rule.detector == "D6" or found.rule.id == CONTACT.id:
            continue
        if _key(found) in known:
            standing.append(found)
        elif not (doubt := _doubt(found, old, doubts)):
            fresh.append(found)
        elif found.severity >= Severity.MEDIUM:
            fresh.append(replace(found, message=f"{found.message} (it may not be new: {doubt})"))
    return fresh, standing


def still_failing(standing: list[Finding]) -> Iterator[Finding]:
    for found in standing:
        if found.severity >= Severity.HIGH:
            message = f"both versions have this {found.severity} {found.rule.id}: {found.message}"
            yield finding(rules.STILL_FAILS, found.item, found.field, message)


def _key(found: Finding) -> tuple[str, ...]:
    """A serious finding whose text changed may now be about something else, so it is new."""
    if found.rule.detector in _OBSERVED:
        text = found.message if found.severity >= Severity.HIGH else ""
    else:
        text = found.evidence.snippet if found.severity >= Severity.MEDIUM else ""
    return found.rule.id, found.severity, found.item, found.field, text


def _doubt(found: Finding, old: Side, doubts: Doubts) -> str:
    detector = found.rule.detector
    if old.unreached:
        return "the old version was not assessed"
    if detector in AUDIT_DETECTORS:
        names = (DETECTORS[detector], found.field)
        ran = any(
            c.check in names and c.status in (Status.RAN, Status.DEGRADED) for c in old.coverage
        )
        return "" if ran else f"the old version had no {DETECTORS[detector]} check"
    if detector in _OBSERVED and doubts.is_detonated:
        tools = (
            doubts.lopsided & {found.item} if found.item.startswith("tool:") else doubts.lopsided
        )
        return doubts.general or doubts.of_tools(tools)
    return "" if is_listed_whole(old) else "the old version's listing is incomplete"
