"""Runs every detector over one server."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from frisk_core.behaviour import Behaviour
from frisk_core.detectors import (
    audit,
    behaviour,
    config,
    hidden,
    honeypot,
    hygiene,
    oauth,
    parameters,
    patterns,
    prose,
    rug_pull,
    scope,
    shadowing,
    unmasked,
)
from frisk_core.detectors.evidence import finding, shorten
from frisk_core.detectors.honeypot import without_npms_reads
from frisk_core.detectors.subject import AnalysedServer
from frisk_core.limits import MAX_DEPTH
from frisk_core.lock import Lock, LockEntry, gaps, is_complete
from frisk_core.model import (
    DETECTORS,
    MAYBE_SECRET,
    NO_LOCK,
    NO_TEXT,
    SERVER_ITEM,
    CheckResult,
    Coverage,
    Finding,
    Inventory,
    Observation,
    Policy,
    Seen,
    Status,
    Target,
)
from frisk_core.secrets.masking import redact

_TEXT_DETECTORS: dict[str, Callable[[AnalysedServer], Iterable[Finding]]] = {
    "D1": prose.check,
    "D2": hidden.check,
    "D3": parameters.check,
    "D4": scope.check,
    "D5": shadowing.names.check,
    "D7": hygiene.check,
}
_RAN = {detector: Coverage(name, Status.RAN) for detector, name in DETECTORS.items()}
_NOT_DEFINITIONS = (
    "these are not definitions, as none of them is a JSON object; "
    "give the result of a tools/list request"
)
_NOTHING_LISTED = (
    "the server lists no tools, prompts or resources, so there is nothing to judge. Many list "
    "nothing until they are set up: give it the settings that its manual names, with --env "
    "NAME=VALUE or in its config, and scan it again"
)


@dataclass(slots=True)
class Assessment:
    """One server's findings, before the verdict."""

    name: str
    inventory: Inventory
    target: Target | None
    eras: list[AnalysedServer]
    findings: list[Finding]
    coverage: list[Coverage]
    behaviour: Behaviour | None = None
    # The decoys that a detonation reported as stolen, or None if there was no detonation.
    stolen: set[str] | None = None
    checks: tuple[CheckResult, ...] = ()
    scores: tuple[tuple[str, int], ...] = ()
    # The lock entry that the server was compared with.
    entry: LockEntry | None = None


def inspect(inventory: Inventory) -> list[Finding]:
    """Run the detectors that read text. A detector's failure is raised, not recorded."""
    eras = _eras(inventory)
    found = [one for check in _TEXT_DETECTORS.values() for era in eras for one in check(era)]
    if inventory.skills:
        from frisk_core.detectors.skills.judge import check as check_skills

        found += check_skills(inventory, ())
    return found


def _eras(inventory: Inventory) -> list[AnalysedServer]:
    eras = [AnalysedServer(inventory)]
    if inventory.other_era is not None:
        eras.append(AnalysedServer(replace(inventory.other_era, protocol=None)))
        eras[1].tools = eras[0].tools | eras[1].tools
    return eras


def assess(
    name: str,
    sent: Inventory,
    lock: Lock | None,
    observations: tuple[Observation, ...],
    target: Target | None,
    policy: Policy,
    today: str,
) -> Assessment:
    # Detectors quote text, so they get the redacted copy. `unmasked` scans what was redacted.
    observations = without_npms_reads(observations)
    inventory = redact(sent, observations) if observations else sent
    eras = _eras(inventory)
    result = Assessment(name, inventory, target, eras, [], list(inventory.coverage))
    entry = result.entry = lock.entry_for(name, inventory, target) if lock else None
    if lock and lock.legacy is not None:
        result.entry = LockEntry(())  # A legacy lock has only digests, so the entry is empty.
    accepted_gaps = entry.gaps if entry else frozenset()
    as_approved = gaps.accept(inventory, accepted_gaps)
    result.coverage = list(as_approved.coverage)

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
        yield from rug_pull.check_profile(entry, result.behaviour.profile)

    def watch_requests() -> list[Finding]:
        from frisk_core.detectors.audit.theft import check_theft

        found, coverage = check_theft(inventory, observations, target)
        result.coverage += coverage
        return found

    def read_skills() -> Iterator[Finding]:
        from frisk_core.detectors.skills.judge import check

        return check(inventory, observations)

    def judge_audit(detector: str) -> Iterable[Finding]:
        judgement = audit.PARTS[detector].check(inventory, observations)
        result.coverage += judgement.coverage
        result.checks += tuple(judgement.checks)
        result.scores += tuple(judgement.scores)
        return list(judgement.findings)

    def compare_with(lock: Lock) -> list[Finding]:
        listed = inventory
        if entry and entry.target.settings is None and inventory is not sent:
            # An entry without settings was stored with MAYBE_SECRET values left unmasked.
            listed = redact(sent, (seen for seen in observations if seen.detail != MAYBE_SECRET))
        # With its gaps accepted the listing is complete, so a definition that is gone is drift.
        listed = gaps.accept(listed, accepted_gaps)
        found = rug_pull.check(lock, name, listed, target, inspect_by_policy)
        result.coverage += rug_pull.coverage(lock, entry, inventory, target, today)
        return found + (rug_pull.check_expiry(entry, today) if entry else [])

    has_text = any(era.subjects or era.own_text.walk.texts for era in eras)
    for detector, check in _TEXT_DETECTORS.items():
        if not has_text and inventory.skills:
            continue
        if not has_text:
            result.coverage.append(Coverage(DETECTORS[detector], Status.SKIPPED, NO_TEXT))
        elif all([attempt(detector, lambda: check(era)) for era in eras]):  # noqa: B023, C419
            result.coverage.append(_RAN[detector])
    attempt("D1", lambda: unmasked.check(sent, inventory, observations, inspect_by_policy))
    if lock is None:
        result.coverage.append(Coverage(DETECTORS["D6"], Status.SKIPPED, NO_LOCK))
    else:
        attempt("D6", partial(compare_with, lock))
    kinds = {seen.kind for seen in observations}
    if behaviour.is_detonation(observations):
        attempt("D9", watch_behaviour)
    elif Seen.REQUEST in kinds:
        attempt("D8", watch_requests)
    if any(era.inventory.skills for era in eras) or Seen.SKILL_FILE in kinds:
        result.coverage += [_RAN["D16"]] if attempt("D16", read_skills) else []
    for detector, part in audit.PARTS.items():
        if kinds.intersection(part.KINDS):
            attempt(detector, partial(judge_audit, detector))
    attempt("D8", watch_decoys)
    attempt("D7", lambda: config.check(observations))
    attempt("D7", lambda: oauth.check(observations))
    matches, coverage = patterns.check(policy.rules, inventory)
    result.findings += matches
    result.coverage += coverage
    result.findings += _era_difference(inventory)
    result.coverage += _gaps(eras, as_approved)
    return result


def _era_difference(inventory: Inventory) -> Iterator[Finding]:
    other = inventory.other_era
    if other is not None and (other.instructions or any(other.definitions())):
        message = (
            f"clients of revision {other.protocol} are shown different text; both were scanned"
        )
        yield finding(hygiene.ERAS_DIFFER, SERVER_ITEM, "protocol", message)


def _gaps(eras: list[AnalysedServer], inventory: Inventory) -> Iterator[Coverage]:
    deep = [s.ref for era in eras for s in (*era.subjects, era.own_text) if s.walk.too_deep]
    if deep:
        reason = f"{shorten(deep[0], 80)} is nested more than {MAX_DEPTH} levels deep"
        yield Coverage("depth", Status.FAILED, f"{reason}; what lies below was not read")
    listed = [subject.data for era in eras for subject in era.subjects]
    if any(isinstance(data, dict) for data in (*listed, *inventory.skills)) or not is_complete(
        inventory
    ):
        return
    if listed:
        yield Coverage("listing", Status.FAILED, _NOT_DEFINITIONS)
    elif inventory.protocol or (inventory.instructions and not inventory.coverage):
        yield Coverage("listing", Status.FAILED, _NOTHING_LISTED)
    elif not inventory.coverage:
        yield Coverage("input", Status.FAILED, "there are no definitions to assess")
