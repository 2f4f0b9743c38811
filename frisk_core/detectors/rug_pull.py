"""D6: the server is no longer what the lock approved."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from frisk_core import legacy_lock
from frisk_core.behaviour import Profile
from frisk_core.canonical import canonical
from frisk_core.changes import ABSENT, Change, Inspect, Steps, compare, gravest
from frisk_core.detectors.evidence import finding, shorten
from frisk_core.lock import (
    IDENTITY,
    INSTRUCTIONS,
    Lock,
    is_complete,
    legacy_digests,
    portable,
    records_of,
)
from frisk_core.masking import mask
from frisk_core.model import (
    DETECTORS,
    SERVER_ITEM,
    Coverage,
    DriftClass,
    FieldDiff,
    Finding,
    Inventory,
    Rule,
    Severity,
    Status,
    Target,
)
from frisk_core.word_diff import word_diff

_MAX_FIELDS_SHOWN = 40
_REVIEW = "Read the diff. Approve the server again only if you expected this change."


def _rule(rule_id: str, summary: str, remedy: str = _REVIEW, owasp: str = "MCP03") -> Rule:
    return Rule(rule_id, "D6", Severity.HIGH, summary, remedy, owasp)


CHANGED = _rule("definition-changed", "a definition differs from the approved one")
ADDED = _rule("definition-added", "the server offers a definition that was not approved")
REMOVED = _rule("definition-removed", "an approved definition is gone")
INSTRUCTIONS_CHANGED = _rule(
    "instructions-changed", "the server's instructions differ from the approved ones"
)
IDENTITY_CHANGED = _rule("identity-changed", "the server describes itself differently")
LAUNCH_CHANGED = _rule(
    "launch-changed", "the server's command or address differs from the approved one", owasp="MCP04"
)
PACKAGE_CHANGED = _rule(
    "package-changed", "the server's package differs from the approved one", owasp="MCP04"
)
BEHAVIOUR_CHANGED = _rule(
    "behaviour-changed",
    "the server does something that it did not do when it was approved",
    "Find it in the timeline. Approve the new profile only if you expected this change.",
    "MCP04",
)
NOT_APPROVED = _rule(
    "server-not-approved",
    "the lock has no entry for this server",
    "Scan the server and commit the lock, or check that this is the right lock.",
    "MCP09",
)

RULES = (
    CHANGED,
    ADDED,
    REMOVED,
    INSTRUCTIONS_CHANGED,
    IDENTITY_CHANGED,
    LAUNCH_CHANGED,
    PACKAGE_CHANGED,
    BEHAVIOUR_CHANGED,
    NOT_APPROVED,
)

_GAINS = {
    "hosts": "it contacts a new host",
    "request_fields": "it sends a new request field",
    "files": "it uses a file in a new way",
    "programs": "it starts a new program",
}

LEGACY_COVERAGE = Coverage(
    DETECTORS["D6"],
    Status.DEGRADED,
    "mcp-frisk's lock holds only digests of tools, prompts and resources; "
    "`frisk approve` replaces it with one that covers the rest",
)


def check(
    lock: Lock, name: str, inventory: Inventory, target: Target | None, inspect: Inspect
) -> list[Finding]:
    """Report every difference from the lock. `inspect` runs the detectors that read text."""
    complete = is_complete(inventory)
    if lock.legacy is not None:
        return list(_legacy_findings(lock.legacy, inventory, inspect))
    entry = lock.entry_for(name, inventory)
    if entry is None:
        if not complete and len(lock.servers) == 1 and not any(inventory.definitions()):
            # With nothing listed, there is no telling whether the only entry is this server's.
            return []
        return [_finding(NOT_APPROVED, SERVER_ITEM, "lock", DriftClass.FIRST_SEEN)]
    changes = compare(entry.records, records_of(inventory), inspect)
    return [
        *_target_findings(entry.target, portable(target or Target())),
        # What a broken listing lacks is unknown, not removed.
        *(change_finding(change) for change in changes if change.new or complete),
    ]


def check_profile(
    lock: Lock, name: str, profile: Profile, inventory: Inventory | None = None
) -> list[Finding]:
    """Report what a detonation did beyond the approved profile, if the lock holds one.

    With `inventory`, a lock's only entry answers to another name, as it does in `check`.
    """
    entry = lock.entry_for(name, inventory or Inventory())
    if entry is None or entry.profile is None:
        return []
    return [
        replace(
            finding(BEHAVIOUR_CHANGED, SERVER_ITEM, f"{part}[{gain}]", f"{_GAINS[part]}: {gain}"),
            drift=DriftClass.PRIVILEGE_GAIN,
        )
        for part, gains in profile.beyond(entry.profile).to_dict().items()
        for gain in gains
    ]


def _legacy_findings(
    lines: tuple[legacy_lock.Line, ...], inventory: Inventory, inspect: Inspect
) -> Iterator[Finding]:
    unmatched = Counter(line.digest for line in lines)
    unapproved = []
    for record in records_of(inventory):
        if record.kind in legacy_lock.KINDS:
            if digest := next((one for one in legacy_digests(record) if unmatched[one]), None):
                unmatched[digest] -= 1
            else:
                unapproved.append(record)
    missing = Counter(line.item for line in lines if unmatched[line.digest])
    for change in compare((), unapproved, inspect):
        assert change.new is not None
        if missing.pop(legacy_lock.spell(change.new.item), None):
            # Without the old text, no change can be shown to be harmless.
            drift = gravest((change.drift, DriftClass.PRIVILEGE_GAIN))
            reason = "the lock holds only its digest, so there is no diff"
            yield _finding(CHANGED, change.new.item, "raw", drift, reason)
        else:
            yield change_finding(change)
    if is_complete(inventory):
        yield from (_finding(REMOVED, item, "raw", DriftClass.REMOVED) for item in missing)


def change_finding(change: Change) -> Finding:
    record = change.new or change.old
    assert record is not None
    diff = [_diff(_spell(path), old, new) for path, old, new in change.fields[:_MAX_FIELDS_SHOWN]]
    if (left_out := len(change.fields) - len(diff)) > 0:
        diff.append(FieldDiff("…", (("same", f"{left_out:,} more fields changed"),)))
    if record.kind in (INSTRUCTIONS, IDENTITY):
        rule = INSTRUCTIONS_CHANGED if record.kind == INSTRUCTIONS else IDENTITY_CHANGED
        return _finding(rule, SERVER_ITEM, record.kind, change.drift, change.reason, *diff)
    rule = CHANGED if change.old and change.new else ADDED if change.new else REMOVED
    field = diff[0].field if rule is CHANGED and len(diff) == 1 else "raw"
    return _finding(rule, record.item, field, change.drift, change.reason, *diff)


def _target_findings(old: Target, new: Target) -> Iterator[Finding]:
    """Compare what both sides know: a paste or a saved file has no launch and no package."""
    before, after = _launch(old), _launch(new)
    if before and after and before != after:
        is_bump = bool(old.package) and _unversioned(old) == _unversioned(new)
        drift = DriftClass.VERSION_BUMP if is_bump else DriftClass.PRIVILEGE_GAIN
        diff = _diff("launch", before, after)
        yield _finding(LAUNCH_CHANGED, SERVER_ITEM, "launch", drift, "", diff)
    changed = {
        key: _diff(key, getattr(old, key), getattr(new, key))
        for key in ("ecosystem", "package", "version", "integrity")
        if getattr(old, key) and getattr(new, key) and getattr(old, key) != getattr(new, key)
    }
    if "ecosystem" in changed or "package" in changed:
        drift, reason = DriftClass.PRIVILEGE_GAIN, "it is another package"
    elif "version" in changed:
        drift, reason = DriftClass.VERSION_BUMP, ""
    elif changed:
        drift, reason = DriftClass.SUSPICIOUS_INJECTION, "the same version has other contents"
    else:
        return
    yield _finding(PACKAGE_CHANGED, SERVER_ITEM, "package", drift, reason, *changed.values())


def _launch(target: Target) -> str:
    return target.url or shlex.join(target.command)


def _unversioned(target: Target) -> list[str]:
    pins = {f"{target.package}{joint}{target.version}" for joint in ("@", "==")}
    return [str(target.package) if word in pins else word for word in target.command]


def _finding(
    rule: Rule, item: str, field: str, drift: DriftClass, reason: str = "", *diff: FieldDiff
) -> Finding:
    message = f"{rule.summary}: {reason}" if reason else rule.summary
    return replace(finding(rule, item, field, message), drift=drift, diff=diff)


def _diff(field: str, old: Any, new: Any) -> FieldDiff:
    # Where the type changed, quotes tell the text "1" from the number 1.
    quote = not all(side is ABSENT or isinstance(side, str) for side in (old, new))
    before, after = (
        "" if side is ABSENT else mask(canonical(side).decode() if quote else side or '""')
        for side in (old, new)
    )
    if before == after:
        return FieldDiff(shorten(field), (("same", "(a masked value changed)"),))
    return FieldDiff(shorten(field), word_diff(before, after))


def _spell(path: Steps) -> str:
    parts = [f"[{step}]" if isinstance(step, int) else f".{step}" for step in path]
    return "".join(parts).removeprefix(".") or "raw"
