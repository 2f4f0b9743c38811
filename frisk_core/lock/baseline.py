"""The baseline: findings that a person has read and accepted."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from frisk_core.escape import visible
from frisk_core.ingest import load_edited, miscased, text_of
from frisk_core.json_text import write_json
from frisk_core.model import (
    AUDIT_DETECTORS,
    DETECTORS,
    BaselineEntry,
    Coverage,
    Finding,
    FriskError,
    Rule,
    Severity,
    Status,
)

# Version 2 adds the digest of the accepted words.
BASELINE_VERSION = 2
_NEVER_HONEST = ("token-exfiltration", "hidden-recipient", "persistence-write", "turns-hostile")


def is_waivable(rule: Rule) -> bool:
    """Whether a baseline or policy may waive a rule: never drift, theft or clear hostility."""
    is_theft = rule.detector == "D8" and rule.severity >= Severity.HIGH
    return rule.detector != "D6" and not is_theft and rule.id not in _NEVER_HONEST


def entry_of(finding: Finding, server: str) -> BaselineEntry:
    rule = finding.rule
    place = (finding.item, finding.field)
    return BaselineEntry(server, rule.detector, *place, rule.id, finding.text_digest)


def was_checked(entry: BaselineEntry, coverage: Iterable[Coverage]) -> bool:
    """Whether a run with this coverage would have made the entry's finding again."""
    if entry.detector not in AUDIT_DETECTORS:
        # A team's rules read the definitions, as D1 does.
        name = DETECTORS.get(entry.detector, DETECTORS["D1"])
        return any(one.check == name and one.status is not Status.SKIPPED for one in coverage)
    # Each HTTP check has coverage of its own, under the name that is its findings' field.
    names = (DETECTORS[entry.detector], entry.field)
    return any(one.check in names and one.status is Status.RAN for one in coverage)


def loads(source: str | bytes) -> frozenset[BaselineEntry]:
    """Read a baseline of frisk's or of mcp-frisk's."""
    text = text_of(source)
    try:
        document = load_edited(text)
    except FriskError as error:
        raise _damaged(str(error)) from None
    members = document if isinstance(document, dict) else {}
    if problem := miscased(members, ("frisk_baseline", "version")):
        raise _damaged(problem)
    version_key = "frisk_baseline" if "frisk_baseline" in members else "version"
    version = members.get(version_key)
    if type(version) is not int or version < 1:
        raise FriskError(
            'this is not a baseline: it has no "frisk_baseline" version number; check the path'
        )
    if version > BASELINE_VERSION:
        raise FriskError(
            f"this baseline has format version {version}, and this frisk reads up to version "
            f"{BASELINE_VERSION}; upgrade frisk"
        )
    _check_keys(members, "the file", (version_key, "note", "findings"))
    if not isinstance(members.get("findings"), list):
        raise _damaged('it has no "findings" array')
    return frozenset(_read_entry(n, entry) for n, entry in enumerate(members["findings"], 1))


def dumps(entries: Iterable[BaselineEntry], note: Any = None) -> str:
    findings = [
        {key: value for key, value in entry._asdict().items() if value or key != "text_digest"}
        for entry in sorted(set(entries))
    ]
    noted = {} if note is None else {"note": note}
    return write_json({"frisk_baseline": BASELINE_VERSION, **noted, "findings": findings})


def _read_entry(number: int, document: Any) -> BaselineEntry:
    _check_keys(document, f"entry {number}", BaselineEntry._fields)
    values = {"server": "", "text_digest": "", **document}
    for key in BaselineEntry._fields:
        if not isinstance(values.get(key), str):
            raise _damaged(f'entry {number} needs text under "{key}"')
    # Detector and rule ids ignore case. Names come from the server, and are case-sensitive.
    detector = values["detector"].strip()
    values["detector"] = detector.upper() if detector.upper() in DETECTORS else detector
    values["category"] = values["category"].strip().lower()
    return BaselineEntry(**values)


def _check_keys(value: Any, place: str, known: tuple[str, ...]) -> None:
    if type(value) is not dict:
        raise _damaged(f"{place} must be an object that has each key once")
    if problem := miscased(value, known):
        raise _damaged(f"in {place}, {problem}")
    if unknown := [key for key in value if key not in known]:
        raise _damaged(f'{place} has the unknown key "{visible(unknown[0][:80])}"')


def _damaged(problem: str) -> FriskError:
    return FriskError(
        f"the baseline is damaged: {problem}; restore it from version control, "
        "or move it aside and write a new one"
    )
