"""Turns what was observed into one report."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from frisk_core import score
from frisk_core.baseline import was_checked
from frisk_core.behaviour import Behaviour
from frisk_core.detectors import (
    audit,
    behaviour,
    config,
    hidden,
    honeypot,
    hygiene,
    injection,
    parameters,
    patterns,
    rug_pull,
    scope,
    shadowing,
)
from frisk_core.detectors.evidence import finding, shorten
from frisk_core.detectors.shadowing.foreign import Owners
from frisk_core.detectors.subject import Server
from frisk_core.ingest import parse
from frisk_core.limits import MAX_DEPTH
from frisk_core.lock import Lock
from frisk_core.masking import mask, redact
from frisk_core.model import (
    DETECTORS,
    SERVER_ITEM,
    CheckResult,
    Coverage,
    Finding,
    FriskError,
    Inventory,
    Observation,
    Policy,
    Seen,
    Severity,
    Status,
    Target,
    Verdict,
)
from frisk_core.policy import digest, regrade, sort_out
from frisk_core.report import MultiReport, Report

_TEXT_DETECTORS: dict[str, Callable[[Server], Iterable[Finding]]] = {
    "D1": injection.check,
    "D2": hidden.check,
    "D3": parameters.check,
    "D4": scope.check,
    "D5": shadowing.check,
    "D7": hygiene.check,
}
_RAN = {detector: Coverage(name, Status.RAN) for detector, name in DETECTORS.items()}


@dataclass(slots=True)
class _Assessment:
    """One server's findings, before the verdict."""

    name: str
    inventory: Inventory
    target: Target | None
    eras: list[Server]
    findings: list[Finding]
    coverage: list[Coverage]
    behaviour: Behaviour | None = None
    # The decoys whose fate a detonation has judged.
    stolen: set[str] | None = None
    checks: tuple[CheckResult, ...] = ()
    scores: tuple[tuple[str, int], ...] = ()


def scan(
    source: Any,
    *,
    lock: Lock | None = None,
    observations: Iterable[Observation] = (),
    policy: Policy | None = None,
    name: str = "",
    target: Target | None = None,
) -> Report:
    """Judge one server. `source` is JSON text, bytes, a parsed list or dict, or an Inventory.

    With a `lock`, any difference from the entry called `name` is a finding. Raises `FriskError`
    if the source can't be read.
    """
    policy = policy or Policy()
    assessment = _assess(name, parse(source), lock, tuple(observations), target, policy)
    # A baseline entry that names no server is for a server scanned alone.
    return _report(assessment, policy, {name, ""}, digest(policy))


def scan_many(
    sources: Mapping[str, Any],
    *,
    lock: Lock | None = None,
    observations: Mapping[str, Iterable[Observation]] | None = None,
    policy: Policy | None = None,
    targets: Mapping[str, Target] | None = None,
) -> MultiReport:
    """Judge several servers by name, and how they bear on each other.

    A source that can't be read makes its own server inconclusive; the rest are still scanned.
    An Inventory that holds nothing but skipped coverage is listed as skipped.
    """
    if not isinstance(sources, Mapping) or not sources:
        raise FriskError("scan_many needs a mapping from each server's name to its definitions")
    policy = policy or Policy()
    assessments = {
        name: _assess(
            name,
            _parse_or_record(source),
            lock,
            tuple((observations or {}).get(name, ())),
            (targets or {}).get(name),
            policy,
        )
        for name, source in sources.items()
        if not _is_skipped(source)
    }
    servers = {name: assessment.eras[0] for name, assessment in assessments.items()}
    for name, found in (*shadowing.names.across(servers), *scope.across(servers)):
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
        else Report(Verdict.SKIPPED, 0, 0, (), source.coverage, 0, ruleset, name)
        for name, source in sources.items()
    ]
    return MultiReport(
        score.worst_verdict(report.verdict for report in reports),
        score.worst_exit_code(report.exit_code for report in reports),
        tuple(reports),
    )


def inspect(inventory: Inventory) -> list[Finding]:
    """Run the detectors that read text. A detector's failure is raised, not recorded."""
    eras = _eras(inventory)
    return [found for check in _TEXT_DETECTORS.values() for era in eras for found in check(era)]


def _is_skipped(source: Any) -> bool:
    return (
        isinstance(source, Inventory)
        and {entry.status for entry in source.coverage} == {Status.SKIPPED}
        and source == Inventory(coverage=source.coverage)
    )


def _parse_or_record(source: Any) -> Inventory:
    try:
        return parse(source)
    except FriskError as error:
        return Inventory(coverage=(Coverage("input", Status.FAILED, str(error)),))


def _eras(inventory: Inventory) -> list[Server]:
    eras = [Server(inventory)]
    if inventory.other_era is not None:
        eras.append(Server(replace(inventory.other_era, protocol=None)))
        eras[1].tools = eras[0].tools | eras[1].tools
    return eras


def _assess(
    name: str,
    sent: Inventory,
    lock: Lock | None,
    observations: tuple[Observation, ...],
    target: Target | None,
    policy: Policy,
) -> _Assessment:
    # Only D8 and D9 see secrets; everything else that can quote text reads the redacted copy.
    inventory = redact(sent, observations) if observations else sent
    eras = _eras(inventory)
    result = _Assessment(name, inventory, target, eras, [], list(inventory.coverage))

    def attempt(detector: str, run: Callable[[], Iterable[Finding]]) -> bool:
        try:
            for found in run():
                result.findings.append(found)
        except Exception as error:
            # The message may quote the server's text, so only the type is reported.
            reason = f"the detector raised {type(error).__name__}; please report this as a bug"
            result.coverage.append(Coverage(DETECTORS[detector], Status.FAILED, reason))
            return False
        return True

    def watch_decoys() -> list[Finding]:
        found, coverage = honeypot.check(sent, observations, result.stolen)
        result.coverage += coverage
        return found

    def inspect_by_policy(part: Inventory) -> list[Finding]:
        return inspect(part) + patterns.check(policy.rules, part)[0]

    def watch_behaviour() -> Iterator[Finding]:
        from frisk_core.detectors.behaviour.judge import judge
        from frisk_core.detectors.behaviour.run import Run

        executors = {tool.ref for tool in eras[0].subjects if "execution" in tool.capabilities}
        run = Run(observations, inventory, target)
        found, coverage, result.behaviour, result.stolen = judge(run, executors, inspect_by_policy)
        result.coverage += coverage
        yield from found
        if lock is not None:
            yield from rug_pull.check_profile(lock, name, result.behaviour.profile, inventory)

    def watch_requests() -> list[Finding]:
        from frisk_core.detectors.audit.theft import check

        found, coverage = check(inventory, observations, target)
        result.coverage += coverage
        return found

    def judge_audit(detector: str) -> Iterable[Finding]:
        judgement = audit.PARTS[detector].check(inventory, observations)
        result.coverage += judgement.coverage
        result.checks += tuple(judgement.checks)
        result.scores += tuple(judgement.scores)
        return list(judgement.findings)

    for detector, check in _TEXT_DETECTORS.items():
        if all([attempt(detector, lambda: check(era)) for era in eras]):  # noqa: B023, C419
            result.coverage.append(_RAN[detector])
    if lock is None:
        result.coverage.append(Coverage(DETECTORS["D6"], Status.SKIPPED, "no lock was given"))
    elif attempt("D6", lambda: rug_pull.check(lock, name, inventory, target, inspect_by_policy)):
        result.coverage.append(_RAN["D6"] if lock.legacy is None else rug_pull.LEGACY_COVERAGE)
    kinds = {seen.kind for seen in observations}
    if behaviour.is_detonation(observations):
        attempt("D9", watch_behaviour)
    elif Seen.REQUEST in kinds:
        attempt("D8", watch_requests)
    for detector, part in audit.PARTS.items():
        if kinds.intersection(part.KINDS):
            attempt(detector, partial(judge_audit, detector))
    attempt("D8", watch_decoys)
    attempt("D7", lambda: config.check(observations))
    matches, coverage = patterns.check(policy.rules, inventory)
    result.findings += matches
    result.coverage += coverage
    result.findings += _era_difference(inventory)
    result.coverage += _gaps(eras)
    return result


def _era_difference(inventory: Inventory) -> Iterator[Finding]:
    other = inventory.other_era
    if other is not None and (other.instructions or any(other.definitions())):
        message = (
            f"clients of revision {other.protocol} are shown different text; both were scanned"
        )
        yield finding(hygiene.ERAS_DIFFER, SERVER_ITEM, "protocol", message)


def _gaps(eras: list[Server]) -> Iterator[Coverage]:
    deep = [s.ref for era in eras for s in (*era.subjects, era.own_text) if s.walk.too_deep]
    if deep:
        reason = f"{shorten(deep[0], 80)} is nested more than {MAX_DEPTH} levels deep"
        yield Coverage("depth", Status.FAILED, f"{reason}; what lies below was not read")
    first = eras[0]
    has_text = any(era.subjects or era.own_text.walk.texts for era in eras)
    if not has_text and not first.inventory.coverage:
        yield Coverage("input", Status.FAILED, "there are no definitions to assess")


def _report(assessment: _Assessment, policy: Policy, names: set[str], ruleset: str) -> Report:
    # The drift class is in the key, so that an allowed change can't hide its namesake's.
    unique: dict[tuple[str, str, str, str | None], Finding] = {}
    for found in assessment.findings:
        key = (found.rule.id, found.item, found.field, found.drift)
        unique.setdefault(key, regrade(found, policy))
    ordered = sorted(unique.values(), key=lambda f: (-f.severity.rank, f.item, f.field, f.rule.id))
    findings, accepted, unmatched = sort_out(ordered, policy, names)
    # What a broken scan did not find may still be there.
    is_whole = all(entry.status is not Status.FAILED for entry in assessment.coverage)
    stale = [entry for entry in unmatched if was_checked(entry, assessment.coverage)]
    verdict, risk_score, exit_code = score.judge(findings, assessment.coverage, policy)
    info = assessment.inventory.server_info
    identity = info if isinstance(info, dict) else {}
    report = Report(
        verdict=verdict,
        exit_code=exit_code,
        risk_score=risk_score,
        findings=tuple(findings),
        coverage=tuple(assessment.coverage),
        items_scanned=sum(len(era.subjects) for era in assessment.eras),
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
