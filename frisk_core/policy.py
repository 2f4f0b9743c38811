"""What a team's policy does to a server's findings."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

from frisk_core.baseline import entry_of, is_waivable
from frisk_core.catalogue import ruleset
from frisk_core.model import BaselineEntry, Finding, Policy


class Sorted(NamedTuple):
    counted: list[Finding]
    accepted: list[Finding]
    unmatched: list[BaselineEntry]
    # Whether a finding about words was accepted by an entry that doesn't record them.
    has_loose_entries: bool


def regrade(finding: Finding, policy: Policy) -> Finding:
    severity = policy.severities.get(finding.rule.id)
    if severity is None or not is_waivable(finding.rule):
        return finding
    return replace(finding, severity=severity, rule=replace(finding.rule, severity=severity))


def sort_out(findings: Iterable[Finding], policy: Policy, names: Collection[str]) -> Sorted:
    """Set aside allowed drift, and what the baseline accepts for a server of these `names`."""
    # An entry under a mistyped name accepts nothing, but is reported as unmatched.
    alike = {name.strip().lower() for name in names}
    entries = {entry for entry in policy.baseline if entry.server.strip().lower() in alike}
    counted: list[Finding] = []
    accepted: list[Finding] = []
    matched: set[BaselineEntry] = set()
    has_loose_entries = False
    for finding in findings:
        matches: set[BaselineEntry] = set()
        if entries and is_waivable(finding.rule):
            exact = {entry_of(finding, name) for name in names}
            loose = {entry._replace(text_digest="") for entry in exact}
            matches = entries & (exact | loose)
            has_loose_entries |= bool(matches) and matches.isdisjoint(exact)
        matched |= matches
        (accepted if matches or finding.drift in policy.allow else counted).append(finding)
    return Sorted(counted, accepted, sorted(entries - matched), has_loose_entries)


def digest(policy: Policy) -> str:
    """Digest the built-in rules and everything in the policy that can change a result."""
    import hashlib

    settings = (
        policy.fail_on and policy.fail_on.value,
        sorted(map(str, policy.allow)),
        sorted(map(tuple, policy.baseline)),
        sorted((rule_id, str(level)) for rule_id, level in policy.severities.items()),
        sorted((r.rule.id, r.rule.severity.value, r.pattern, r.fields) for r in policy.rules),
    )
    if not any(settings):
        return ruleset()
    return hashlib.sha256(ascii((ruleset(), settings)).encode()).hexdigest()[:16]
