"""The entry points: turn what was observed into a report, or classify a change."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from frisk_core import score
from frisk_core.assessment import Assessment, assess
from frisk_core.detectors import (
    config,
    scope,
    shadowing,
)
from frisk_core.detectors.evidence import shorten
from frisk_core.detectors.shadowing.foreign import Owners
from frisk_core.ingest import parse
from frisk_core.lock import Lock, is_complete, is_unlisted
from frisk_core.lock.baseline import was_checked
from frisk_core.lock.changes import compare, gravest
from frisk_core.lock.records import records_of
from frisk_core.model import (
    Coverage,
    DriftClass,
    Finding,
    FriskError,
    Inventory,
    Observation,
    Policy,
    Severity,
    Status,
    Target,
    Verdict,
)
from frisk_core.policy import digest, partition_findings, regrade
from frisk_core.report import MultiReport, Report
from frisk_core.secrets.masking import mask

_OLD_BASELINE = Coverage(
    "baseline",
    Status.DEGRADED,
    "an entry does not say which words it accepted, so it accepts any in that place; "
    "read the accepted findings, and run --write-baseline again",
)


def scan(
    source: Any,
    *,
    lock: Lock | None = None,
    observations: Iterable[Observation] = (),
    policy: Policy | None = None,
    name: str = "",
    target: Target | None = None,
    today: str = "",
) -> Report:
    """Judge one server. `source` is JSON text, bytes, a parsed list or dict, or an Inventory.

    With a `lock`, any difference from the entry called `name` is a finding, and so is an
    approval that ended before `today`, a date as YYYY-MM-DD. Raises `FriskError` if the source
    can't be read.
    """
    policy = policy or Policy()
    assessment = assess(name, parse(source), lock, tuple(observations), target, policy, today)
    # A baseline entry that names no server is for a server scanned alone.
    return _report(assessment, policy, {name, ""}, digest(policy))


def scan_many(
    sources: Mapping[str, Any],
    *,
    lock: Lock | None = None,
    observations: Mapping[str, Iterable[Observation]] | None = None,
    policy: Policy | None = None,
    targets: Mapping[str, Target] | None = None,
    today: str = "",
) -> MultiReport:
    """Scan several named servers, and check for shadowing and other risks across them.

    A source that can't be read makes its own server inconclusive; the rest are still scanned.
    An Inventory that holds nothing but skipped coverage is listed as skipped.
    """
    if not isinstance(sources, Mapping) or not sources:
        raise FriskError("scan_many needs a mapping from each server's name to its definitions")
    policy = policy or Policy()
    assessments = {
        name: assess(
            name,
            _parse_or_record(source),
            lock,
            tuple((observations or {}).get(name, ())),
            (targets or {}).get(name),
            policy,
            today,
        )
        for name, source in sources.items()
        if not _is_skipped(source)
    }
    servers = {name: assessment.eras[0] for name, assessment in assessments.items()}
    for name, found in (*shadowing.names.across(servers, targets or {}), *scope.across(servers)):
        assessments[name].findings.append(found)
    owners = Owners(servers)
    for name, assessment in assessments.items():
        attributed = [owners.attribute(name, found) for found in assessment.findings]
        pairs = zip(attributed, assessment.findings, strict=True)
        said = {(new.item, new.field) for new, old in pairs if new is not old}
        attributed += [f for f in owners.mentions(name) if (f.item, f.field) not in said]
        assessment.findings = [replace(found, server=name) for found in attributed]
    ruleset = digest(policy)
    reports = [
        _report(assessments[name], policy, {name}, ruleset)
        if name in assessments
        else _skipped_report(name, source, (observations or {}).get(name, ()), policy, ruleset)
        for name, source in sources.items()
    ]
    return MultiReport.of(reports)


def _is_skipped(source: Any) -> bool:
    return (
        isinstance(source, Inventory)
        and {entry.status for entry in source.coverage} == {Status.SKIPPED}
        and source == Inventory(coverage=source.coverage)
        and not is_unlisted(source)
    )


def _skipped_report(
    name: str, source: Inventory, seen: Iterable[Observation], policy: Policy, ruleset: str
) -> Report:
    """Report on a disabled server. Its config is still checked, since it is easily enabled."""
    findings = [replace(found, server=name) for found in config.check(seen)]
    assessment = Assessment(name, source, None, [], findings, list(source.coverage))
    report = replace(_report(assessment, policy, {name}, ruleset), inventory=None)
    is_quiet = report.verdict is Verdict.PASS and not report.exit_code
    return replace(report, verdict=Verdict.SKIPPED) if is_quiet else report


def _parse_or_record(source: Any) -> Inventory:
    try:
        return parse(source)
    except FriskError as error:
        return Inventory(coverage=(Coverage("input", Status.FAILED, str(error)),))


def _report(assessment: Assessment, policy: Policy, names: set[str], ruleset: str) -> Report:
    # The key has the drift class, so an allowed change can't hide another to a same-named item.
    unique: dict[tuple[str, str, str, str | None], Finding] = {}
    for found in assessment.findings:
        key = (found.rule.id, found.item, found.field, found.drift)
        unique.setdefault(key, regrade(found, policy))
    ordered = sorted(unique.values(), key=lambda f: (-f.severity.rank, f.item, f.field, f.rule.id))
    findings, accepted, unmatched, has_loose_entries = partition_findings(ordered, policy, names)
    # An incomplete scan may have missed findings, so it reports no baseline entry as stale.
    is_whole = all(entry.status is not Status.FAILED for entry in assessment.coverage)
    stale = [entry for entry in unmatched if was_checked(entry, assessment.coverage)]
    if has_loose_entries:
        assessment.coverage.append(_OLD_BASELINE)
    verdict, risk_score, exit_code = score.score_findings(findings, assessment.coverage, policy)
    entry = assessment.entry
    serious = (finding for finding in findings if finding.severity >= Severity.MEDIUM)
    info = assessment.inventory.server_info
    identity = info if isinstance(info, dict) else {}
    report = Report(
        verdict=verdict,
        exit_code=exit_code,
        risk_score=risk_score,
        findings=tuple(findings),
        coverage=tuple(assessment.coverage),
        items_scanned=sum(len(era.subjects) + len(era.inventory.skills) for era in assessment.eras),
        ruleset=ruleset,
        accepted=tuple(accepted),
        stale_baseline_entries=tuple(stale) if is_whole else (),
        policy=policy,
        name=assessment.name,
        fail_on=policy.fail_on or Severity.HIGH,
        server_info={
            key: shorten(value)
            for key in ("name", "version")
            if isinstance(value := identity.get(key), str)
        },
        protocol=assessment.inventory.protocol,
        target=assessment.target,
        behaviour=assessment.behaviour,
        checks=assessment.checks,
        inventory=assessment.inventory,
        scores=dict(assessment.scores),
        warnings_approved=entry is not None and all(map(entry.accepts, serious)),
        capabilities={
            mask(tool.ref): tool.capabilities
            for era in assessment.eras
            for _, tool in sorted(era.tools.items())
            if tool.capabilities
        },
    )
    for era in assessment.eras:
        era.close()
    return report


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
        # Each item is scanned alone, so a "listing" failure (no tools) is expected here.
        if entry.status is Status.FAILED and entry.check != "listing":
            raise FriskError(f"the change can't be classified: {entry.reason}")
    return report.findings
