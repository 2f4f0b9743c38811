"""Apply a team's policy to findings: severity overrides, allowed drift and the baseline."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

from frisk_core.catalogue import ruleset
from frisk_core.lock.baseline import entry_of, is_waivable
from frisk_core.model import BaselineEntry, Finding, Policy


class PartitionedFindings(NamedTuple):
    counted: list[Finding]
    accepted: list[Finding]
    unmatched: list[BaselineEntry]
    # Whether a finding with a text digest was accepted by a baseline entry that has none.
    has_loose_entries: bool


def regrade(finding: Finding, policy: Policy) -> Finding:
    severity = policy.severities.get(finding.rule.id)
    if severity is None or not is_waivable(finding.rule):
        return finding
    return replace(finding, severity=severity, rule=replace(finding.rule, severity=severity))


def partition_findings(
    findings: Iterable[Finding], policy: Policy, names: Collection[str]
) -> PartitionedFindings:
    """Split off allowed drift, and the findings that the baseline accepts under any of `names`."""
    # An entry whose server name is off in case or spacing accepts nothing, and is left unmatched.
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
    return PartitionedFindings(counted, accepted, sorted(entries - matched), has_loose_entries)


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
