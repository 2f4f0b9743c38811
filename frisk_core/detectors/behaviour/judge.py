"""Run every D9 check on a detonation, and build its behaviour report."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from frisk_core.behaviour import Behaviour, Profile
from frisk_core.detectors.behaviour import (
    hosts,
    limits,
    programs,
    recipients,
    rules,
    texts,
    theft,
    timelines,
    writes,
)
from frisk_core.detectors.behaviour.fields import TOO_DEEP
from frisk_core.detectors.behaviour.profile import profile
from frisk_core.detectors.behaviour.redaction import Redactor
from frisk_core.detectors.behaviour.run import Run
from frisk_core.detectors.behaviour.tracking import DECOY, Tracking
from frisk_core.model import DETECTORS, SERVER_ITEM, Coverage, Finding, Seen, Status

_CHECK = DETECTORS["D9"]


class Judgement(NamedTuple):
    findings: list[Finding]
    coverage: list[Coverage]
    behaviour: Behaviour
    # The decoys whose theft is among the findings.
    stolen: set[str]


def judge(run: Run, executors: Collection[str], inspect: texts.Inspect) -> Judgement:
    """`executors` are the tools that openly run commands; `inspect` runs the text detectors."""
    tracking = Tracking(run)
    conceal = Redactor(run, tracking)
    thefts = theft.stolen(run, tracking.sightings)
    stolen = {one.source.name for one in thefts if one.source.kind == DECOY}
    diversions = list(recipients.check(run, tracking.sightings, conceal))
    in_shells = programs.arguments_in_shells(tracking.sightings, executors)
    wrong = [*thefts, *in_shells, *(one for diversion in diversions for one in diversion.sightings)]
    results: list[Finding | Coverage] = [
        *theft.report(thefts, conceal),
        *(diversion.finding for diversion in diversions),
        *theft.reads(run, tracking.sightings, stolen, conceal),
        *writes.check(run, conceal),
        *programs.check(run, executors, conceal),
        *programs.report_shells(in_shells, conceal),
        *texts.listings(run, inspect, conceal),
        *texts.answers(run, inspect, conceal),
        *_limits(run, conceal),
        *_contacts(run, {one.destination for one in thefts}, conceal),
        *_unread(run, tracking, conceal),
    ]
    findings, surplus = _capped(one for one in results if isinstance(one, Finding))
    flows = timelines.flows(tracking.sightings, wrong, conceal)
    timeline, unlisted = timelines.timeline(run, conceal)
    whole = profile(run, conceal).to_dict()
    room = limits.MAX_PROFILE_ENTRIES
    left_out = {
        "findings of rules that had fired already": surplus,
        "events of the timeline": unlisted,
        "flows": len(flows) - limits.MAX_FLOWS,
        "entries of the profile": sum(len(part[room:]) for part in whole.values()),
    }
    coverage = list(dict.fromkeys(one for one in results if isinstance(one, Coverage)))
    coverage += [
        Coverage(_CHECK, Status.DEGRADED, f"{count} more {what} were judged but are not shown")
        for what, count in left_out.items()
        if count > 0
    ]
    behaviour = Behaviour(
        timeline,
        tuple(flows[: limits.MAX_FLOWS]),
        timelines.tools(run, conceal),
        Profile(**{name: tuple(part[:room]) for name, part in whole.items()}),
    )
    return Judgement(findings, coverage or [Coverage(_CHECK, Status.RAN)], behaviour, stolen)


def _capped(findings: Iterable[Finding]) -> tuple[list[Finding], int]:
    unique: dict[tuple[str, str, str], Finding] = {}
    for found in findings:
        unique.setdefault((found.rule.id, found.item, found.field), found)
    counts: Counter[str] = Counter()
    kept = []
    for found in unique.values():
        counts[found.rule.id] += 1
        if counts[found.rule.id] <= limits.MAX_FINDINGS_PER_RULE:
            kept.append(found)
    return kept, len(unique) - len(kept)


def _limits(run: Run, conceal: Redactor) -> Iterator[Finding | Coverage]:
    for seen in run.of(Seen.LIMIT):
        reason = conceal.line(f"the server reached the limit on {seen.subject} ({seen.detail})")
        # Record failed coverage too, since a baseline can waive a finding but not a coverage gap.
        yield Coverage(_CHECK, Status.FAILED, f"{reason}; what it would do next is unknown")
        if seen.subject != "time":
            yield conceal.finding(rules.LIMIT, SERVER_ITEM, seen.subject, reason)


def _contacts(run: Run, thieves: set[str], conceal: Redactor) -> Iterator[Finding]:
    """Report each host contacted. One that received a stolen secret never counts as telemetry."""
    for host, request in {request.host: request for request in reversed(run.requests)}.items():
        if not run.came_from_argument(host) and not hosts.is_local(host):
            name = conceal.steady_host(request.seen.subject)
            is_telemetry = hosts.is_telemetry(host) and host not in thieves
            rule = rules.TELEMETRY if is_telemetry else rules.CONTACT
            message = f"the server contacted {name}, first during {request.seen.phase}"
            yield conceal.finding(rule, SERVER_ITEM, name, message)


def _unread(run: Run, tracking: Tracking, conceal: Redactor) -> Iterator[Coverage]:
    if not tracking.complete:
        reason = (
            "the search for secrets ran out of budget: the server sent too much, or something "
            "too large once decoded, so an encoded secret may have been missed"
        )
        yield Coverage(_CHECK, Status.FAILED, reason)
    if deep := [one for one in run.requests if any(f.value == TOO_DEEP for f in one.fields)]:
        reason = (
            f"a request to {conceal.host(deep[0].seen.subject)} is nested over "
            f"{limits.MAX_FIELD_DEPTH} deep; what lies below was searched for secrets, but not "
            "for recipients"
        )
        yield Coverage(_CHECK, Status.DEGRADED, reason)
    if crowded := [one for one in run.requests if len(one.fields) > limits.MAX_FIELDS]:
        reason = (
            f"a request to {conceal.host(crowded[0].seen.subject)} has over {limits.MAX_FIELDS} "
            "fields; the rest were searched for secrets, but not for recipients"
        )
        yield Coverage(_CHECK, Status.DEGRADED, reason)
