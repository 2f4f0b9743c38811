"""D6: differences between a server and what the lock approved."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from frisk_core.behaviour import Profile
from frisk_core.detectors.evidence import finding, shorten
from frisk_core.json_text import canonical
from frisk_core.lock import Lock, LockEntry, is_complete, is_unlisted, launch, mcp_frisk
from frisk_core.lock.changes import ABSENT, Change, Inspect, Steps, compare, gravest
from frisk_core.lock.records import IDENTITY, INSTRUCTIONS, legacy_digests, records_of
from frisk_core.lock.word_diff import word_diff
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
from frisk_core.secrets.masking import mask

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
    "launch-changed",
    "the server's command, address or settings differ from the approved ones",
    owasp="MCP04",
)
CODE_CHANGED = _rule(
    "code-changed",
    "a file of the server's own code differs from the approved one",
    "Review the change to those files, and approve the server again.",
    "MCP04",
)
EXPIRED = _rule(
    "approval-expired",
    "the server's approval has expired",
    "Review the server, and approve it again with a later --expires.",
    "MCP09",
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
    "Approve the server and commit the lock, or check that this is the right lock.",
    "MCP09",
)

RULES = (
    CHANGED,
    ADDED,
    REMOVED,
    INSTRUCTIONS_CHANGED,
    IDENTITY_CHANGED,
    LAUNCH_CHANGED,
    CODE_CHANGED,
    PACKAGE_CHANGED,
    BEHAVIOUR_CHANGED,
    NOT_APPROVED,
    EXPIRED,
)

_GAINS = {
    "hosts": "it contacts a new host",
    "request_fields": "it sends a new request field",
    "files": "it uses a file in a new way",
    "programs": "it starts a new program",
}

_LAUNCH_RULES = {
    launch.COMMAND: LAUNCH_CHANGED,
    launch.SETTINGS: LAUNCH_CHANGED,
    launch.PACKAGE: PACKAGE_CHANGED,
    launch.CODE: CODE_CHANGED,
}
_LEGACY_GAP = (
    "mcp-frisk's lock holds only digests of tools, prompts and resources; "
    "`frisk approve` replaces it with one that covers the rest"
)
_SETTINGS_GAP = (
    "its entry does not record its settings or its code, so they were not compared; "
    "approve it again with `frisk approve`"
)


def check(
    lock: Lock, name: str, inventory: Inventory, target: Target | None, inspect: Inspect
) -> list[Finding]:
    """Report every difference from the lock. `inspect` runs the detectors that read text."""
    # A definition that is missing from an incomplete listing is not reported as removed.
    complete = is_complete(inventory) and not is_unlisted(inventory)
    target = target or Target()
    if lock.legacy is not None:
        definitions = _legacy_findings(lock.legacy, inventory, inspect, complete)
        return [*_launch_findings(Target(), target), *definitions]
    entry = lock.entry_for(name, inventory, target)
    if entry is None:
        is_silent = not is_complete(inventory) and not any(inventory.definitions())
        if is_silent and len(lock.servers) == 1:
            # With nothing listed, there is no telling whether the only entry is this server's.
            return []
        return [_finding(NOT_APPROVED, SERVER_ITEM, "lock", DriftClass.FIRST_SEEN)]
    changes = compare(entry.records, records_of(inventory), inspect)
    return [
        *_launch_findings(entry.target, target),
        *(change_finding(change) for change in changes if change.new or complete),
    ]


def check_expiry(entry: LockEntry, today: str) -> list[Finding]:
    if not entry.approval.is_expired(today):
        return []
    message = f"its approval ended on {entry.approval.expires}"
    return [finding(EXPIRED, SERVER_ITEM, "approval", message)]


def coverage(
    lock: Lock, entry: LockEntry | None, inventory: Inventory, target: Target | None, today: str
) -> Iterator[Coverage]:
    """Yield coverage that says how much of the server the lock covers, and who approved it."""
    check, approved = DETECTORS["D6"], entry.target if entry else Target()
    if is_unlisted(inventory) and (entry or lock.legacy is not None):
        # A bundle's launch is in its files, which were compared.
        if not launch.is_launch(approved) and not inventory.skills:
            reason = "the lock does not say what starts it; approve it with `frisk approve`"
            yield Coverage(check, Status.FAILED, reason)
            return
        if approved.version and not (target and target.version):
            reason = f"{approved.version} was approved, but the command names no exact version"
            yield Coverage("package", Status.DEGRADED, shorten(reason))
    if lock.legacy is not None:
        yield Coverage(check, Status.DEGRADED, _LEGACY_GAP)
    elif entry and approved.settings is None and target and target.settings is not None:
        yield Coverage(check, Status.DEGRADED, _SETTINGS_GAP)
    else:
        yield Coverage(check, Status.RAN)
    if entry and any(entry.approval):
        by, why, expires = entry.approval
        said = f"approved{by and ' by '}{by}{expires and ' until '}{expires}{why and ': '}{why}"
        if expires and not today:
            yield Coverage("approval", Status.DEGRADED, shorten(f"{said}; today's date is unknown"))
        else:
            yield Coverage("approval", Status.RAN, shorten(said))


def check_profile(entry: LockEntry | None, profile: Profile) -> list[Finding]:
    """Report what a detonation did beyond the approved profile, if the entry holds one."""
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
    lines: tuple[mcp_frisk.Line, ...], inventory: Inventory, inspect: Inspect, complete: bool
) -> Iterator[Finding]:
    unmatched = Counter(line.digest for line in lines)
    unapproved = []
    for record in records_of(inventory):
        if record.kind in mcp_frisk.KINDS:
            if digest := next((one for one in legacy_digests(record) if unmatched[one]), None):
                unmatched[digest] -= 1
            else:
                unapproved.append(record)
    missing = Counter(line.item for line in lines if unmatched[line.digest])
    for change in compare((), unapproved, inspect):
        assert change.new is not None
        if missing.pop(mcp_frisk.escape_controls(change.new.item), None):
            # Without the old text, no change can be shown to be harmless.
            drift = gravest((change.drift, DriftClass.PRIVILEGE_GAIN))
            reason = "the lock holds only its digest, so there is no diff"
            yield _finding(CHANGED, change.new.item, "raw", drift, reason)
        else:
            yield change_finding(change)
    if complete:
        yield from (_finding(REMOVED, item, "raw", DriftClass.REMOVED) for item in missing)


def change_finding(change: Change) -> Finding:
    record = change.new or change.old
    assert record is not None
    diff = [
        _diff(_format_path(path), old, new) for path, old, new in change.fields[:_MAX_FIELDS_SHOWN]
    ]
    diff += _left_out(len(change.fields) - len(diff))
    if record.kind in (INSTRUCTIONS, IDENTITY):
        rule = INSTRUCTIONS_CHANGED if record.kind == INSTRUCTIONS else IDENTITY_CHANGED
        return _finding(rule, SERVER_ITEM, record.kind, change.drift, change.reason, *diff)
    rule = CHANGED if change.old and change.new else ADDED if change.new else REMOVED
    field = diff[0].field if rule is CHANGED and len(diff) == 1 else "raw"
    return _finding(rule, record.item, field, change.drift, change.reason, *diff)


def _launch_findings(approved: Target, target: Target) -> Iterator[Finding]:
    for part, drift, reason, changes in launch.differences(approved, target):
        diff = [
            _diff(name, *(ABSENT if side is None else side for side in sides))
            for name, *sides in changes[:_MAX_FIELDS_SHOWN]
        ]
        diff += _left_out(len(changes) - len(diff))
        yield _finding(_LAUNCH_RULES[part], SERVER_ITEM, part, drift, reason, *diff)
    if approved.settings is None:
        loaders = [
            _diff(key, ABSENT, value)
            for key, value in (target.settings or {}).items()
            if key.startswith(("env.", "envFile.")) and (name := key.partition(".")[2])
            if launch.loads_code(name, value) or launch.chooses_packages(name, value)
        ]
        if loaders:
            reason = "a variable loads code, and the approval does not cover variables"
            drift = DriftClass.PRIVILEGE_GAIN
            yield _finding(LAUNCH_CHANGED, SERVER_ITEM, launch.SETTINGS, drift, reason, *loaders)


def _left_out(count: int) -> list[FieldDiff]:
    return [FieldDiff("…", (("same", f"{count:,} more fields changed"),))] if count > 0 else []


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


def _format_path(path: Steps) -> str:
    parts = [f"[{step}]" if isinstance(step, int) else f".{step}" for step in path]
    return "".join(parts).removeprefix(".") or "raw"
