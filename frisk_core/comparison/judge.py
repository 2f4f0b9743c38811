"""Compare two versions of a server: which findings the update brings, and its verdict."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from frisk_core import score
from frisk_core.comparison import MENDS_FLAW, STILL_FAILS, behaviour_diff, definitions, packages
from frisk_core.comparison.behaviour_diff import Doubts
from frisk_core.comparison.definitions import is_listed_whole
from frisk_core.comparison.model import Comparison, Difference, Side
from frisk_core.detectors.behaviour.rules import CONTACT
from frisk_core.detectors.evidence import finding
from frisk_core.model import AUDIT_DETECTORS, DETECTORS, Coverage, Finding, Policy, Severity, Status
from frisk_core.policy import digest, partition_findings, regrade

_OBSERVED = ("D8", "D9")
_FLAWS = "D15"


def split_new_findings(old: Side, new: Side) -> tuple[list[Finding], list[Finding]]:
    """Return the new version's findings: those that the old one lacks, and those in both.

    A finding that the old run may have missed is new if it is MEDIUM or above, else dropped.
    """
    known = set(map(_key, old.findings))
    doubts = Doubts(new, old, "old")
    fresh, standing = [], []
    for found in new.findings:
        # Drift is relative to a lock, and `behaviour_diff` already reports new hosts.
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
            yield finding(STILL_FAILS, found.item, found.field, message)


def mended(old: Side, new: Side) -> Iterator[Finding]:
    """Yield each proved flaw that is gone, with a doubt if the new tool was not fully probed."""
    probing = [entry for entry in new.coverage if entry.check == DETECTORS[_FLAWS]]
    if not any(entry.status is Status.RAN for entry in probing):
        return
    gaps = " ".join(entry.reason for entry in probing if entry.status is Status.DEGRADED)
    remaining = {(found.rule.id, found.item, found.field) for found in new.findings}
    for found in old.findings:
        is_flaw = found.rule.detector == _FLAWS and found.severity >= Severity.MEDIUM
        if is_flaw and (found.rule.id, found.item, found.field) not in remaining:
            message = f"mends {found.rule.id}: in the old version, {found.message}"
            if found.item.removeprefix("tool:") in gaps:
                message = f"may mend {found.rule.id}, but the new tool was not fully probed"
            yield finding(MENDS_FLAW, found.item, f"{found.field} ({found.rule.id})", message)


def _key(found: Finding) -> tuple[str, ...]:
    """Return a key to match findings across versions. A serious one is new if its text changed."""
    if found.rule.detector == _FLAWS:
        text = ""
    elif found.rule.detector in _OBSERVED:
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


_FINDINGS = "findings"


def compare(old: Side, new: Side, policy: Policy | None = None) -> Comparison:
    policy = policy or Policy()
    results = [
        one for part in (definitions, packages, behaviour_diff) for one in part.check(old, new)
    ]
    differences = [
        replace(one, allowed=one.drift in policy.allow)
        for one in results
        if isinstance(one, Difference)
    ]
    coverage = [one for one in results if isinstance(one, Coverage)]
    coverage += [_findings_coverage(old, new), *_gaps(old, new)]
    name = new.target.package or new.label

    def counted(found: list[Finding]) -> tuple[list[Finding], list[Finding]]:
        return partition_findings((regrade(one, policy) for one in found), policy, {name, ""})[:2]

    fresh, standing = split_new_findings(old, new)
    found, accepted = counted(fresh)
    verdict, risk_score, exit_code = score.score_findings(found, coverage, policy)
    reminders = list(still_failing(counted(standing)[0]))
    # Only the gravest change counts: a large release must not fail by its size.
    changes = [*reminders, *(one.as_finding() for one in differences if not one.allowed)]
    gravest = sorted(changes, key=lambda one: one.severity.rank)[-1:]
    by_change, change_score, change_code = score.score_findings(gravest, coverage, policy)
    return Comparison(
        verdict=score.worst_verdict((verdict, by_change)),
        exit_code=score.worst_exit_code((exit_code, change_code)),
        risk_score=max(risk_score, change_score),
        findings=(*found, *reminders, *mended(old, new)),
        coverage=tuple(coverage),
        items_scanned=new.items_scanned,
        ruleset=digest(policy),
        name=name,
        fail_on=policy.fail_on or Severity.HIGH,
        target=new.target,
        accepted=tuple(accepted),
        policy=policy,
        old=old,
        new=new,
        differences=tuple(differences),
    )


def _findings_coverage(old: Side, new: Side) -> Coverage:
    if old.unreached or new.unreached:
        return Coverage(_FINDINGS, Status.SKIPPED, "not compared: a version was not assessed")
    if old.ruleset != new.ruleset:
        reason = "the two were judged by different rules, so a finding may be new for that alone"
        return Coverage(_FINDINGS, Status.DEGRADED, reason)
    return Coverage(_FINDINGS, Status.RAN)


def _gaps(old: Side, new: Side) -> Iterator[Coverage]:
    """Yield each version's coverage gaps. A failed one makes the comparison inconclusive."""
    olds, news = set(old.coverage), set(new.coverage)
    for entry in dict.fromkeys((*old.coverage, *new.coverage)):
        if entry.status is not Status.RAN and entry.check != DETECTORS["D6"]:
            whose = "new" if entry not in olds else "old" if entry not in news else "both"
            yield replace(entry, check=f"{entry.check} ({whose})")
