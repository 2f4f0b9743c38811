"""Compare two versions of a server, and give the verdict on the update."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from frisk_core import score
from frisk_core.comparison import conduct, definitions, findings, packages
from frisk_core.comparison.model import Comparison, Difference, Side
from frisk_core.model import DETECTORS, Coverage, Finding, Policy, Severity, Status
from frisk_core.policy import digest, regrade, sort_out

_FINDINGS = "findings"


def compare(old: Side, new: Side, policy: Policy | None = None) -> Comparison:
    policy = policy or Policy()
    results = [one for part in (definitions, packages, conduct) for one in part.check(old, new)]
    differences = [
        replace(one, allowed=one.drift in policy.allow)
        for one in results
        if isinstance(one, Difference)
    ]
    coverage = [one for one in results if isinstance(one, Coverage)]
    coverage += [_findings_coverage(old, new), *_gaps(old, new)]
    name = new.target.package or new.label

    def counted(found: list[Finding]) -> tuple[list[Finding], list[Finding]]:
        return sort_out((regrade(one, policy) for one in found), policy, {name, ""})[:2]

    fresh, standing = findings.sort_by_age(old, new)
    found, accepted = counted(fresh)
    verdict, risk_score, exit_code = score.judge(found, coverage, policy)
    reminders = list(findings.still_failing(counted(standing)[0]))
    # Only the gravest change counts: a large release must not fail by its size.
    changes = [*reminders, *(one.as_finding() for one in differences if not one.allowed)]
    gravest = sorted(changes, key=lambda one: one.severity.rank)[-1:]
    by_change, change_score, change_code = score.judge(gravest, coverage, policy)
    return Comparison(
        verdict=score.worst_verdict((verdict, by_change)),
        exit_code=score.worst_exit_code((exit_code, change_code)),
        risk_score=max(risk_score, change_score),
        findings=(*found, *reminders),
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
    """Each side's own gaps. A failure among them makes the comparison inconclusive."""
    olds, news = set(old.coverage), set(new.coverage)
    for entry in dict.fromkeys((*old.coverage, *new.coverage)):
        if entry.status is not Status.RAN and entry.check != DETECTORS["D6"]:
            whose = "new" if entry not in olds else "old" if entry not in news else "both"
            yield replace(entry, check=f"{entry.check} ({whose})")
