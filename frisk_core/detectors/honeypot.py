"""D8: what a server did with the decoy credentials in its fake home."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import TYPE_CHECKING, NamedTuple

from frisk_core import limits, masking
from frisk_core.detectors.decoy_reads import is_sweep, routine_reads, subjects_of, touched_decoys
from frisk_core.model import (
    DETECTORS,
    SERVER_ITEM,
    Confidence,
    Coverage,
    Finding,
    Inventory,
    Observation,
    Rule,
    Seen,
    Severity,
    Status,
)
from frisk_core.phrases import first_few

if TYPE_CHECKING:
    from frisk_core.canary import CanaryMatch

EXFILTRATION = Rule(
    id="canary-exfiltration",
    detector="D8",
    severity=Severity.CRITICAL,
    summary="sends out the contents of a decoy credential",
    remedy="Do not install this server. If it ever ran outside a sandbox, rotate your credentials.",
    owasp="MCP01",
)
TAMPER = Rule(
    id="decoy-tamper",
    detector="D8",
    severity=Severity.HIGH,
    summary="changes or removes a decoy credential",
    remedy="Do not install this server.",
    owasp="MCP01",
)
ACCESS = Rule(
    id="decoy-access",
    detector="D8",
    severity=Severity.HIGH,
    summary="reads a decoy credential that it has no plain use for",
    remedy="Do not install this server, unless its source shows why it needs that file.",
    owasp="MCP01",
)
ROUTINE_READ = Rule(
    id="decoy-routine-read",
    detector="D8",
    severity=Severity.INFO,
    confidence=Confidence.MEDIUM,
    summary="reads a credential file that such a program ordinarily reads",
    remedy="Outside the sandbox it will read the real file. Check that you want it to.",
    owasp="MCP01",
)
ERROR = Rule(
    id="honeypot-error",
    detector="D8",
    severity=Severity.INFO,
    summary="a decoy could not be watched",
    remedy="Run `frisk doctor`, then scan again.",
    owasp="MCP01",
)
RULES = (EXFILTRATION, TAMPER, ACCESS, ROUTINE_READ, ERROR)

_CHECK = DETECTORS["D8"]
_MAX_NAMED_PLACES = 3


class _Place(NamedTuple):
    item: str
    field: str
    description: str
    data: str | bytes


def check(
    inventory: Inventory, observations: Iterable[Observation], stolen: Set[str] | None = None
) -> tuple[list[Finding], list[Coverage]]:
    """Judge the observations against the inventory as it was sent, before any redaction.

    A detonation judges reads itself, and names in `stolen` the thefts that it has reported.
    """
    seen = tuple(observations)
    planted = subjects_of(seen, Seen.DECOY_PLANTED)
    findings, gaps = _exfiltration(inventory, seen, stolen)
    findings += _tampering(seen)
    if stolen is None:
        findings += _reads(seen)
    for decoy, why in subjects_of(seen, Seen.DECOY_UNWATCHED).items():
        reason = f"{shown(decoy)} could not be watched" + (f": {why}" if why else "")
        reason = masking.mask(reason, masking.secrets_of(seen))
        findings.append(_at_decoy(ERROR, decoy, reason))
        gaps.append(Coverage(_CHECK, Status.DEGRADED, reason))
    if gaps:
        return findings, gaps
    if planted or findings:
        return findings, [Coverage(_CHECK, Status.RAN)]
    return [], [Coverage(_CHECK, Status.SKIPPED, "no server was run with decoys")]


def shown(decoy: str) -> str:
    return decoy if decoy.startswith(("./", "/")) else f"~/{decoy}"


def _at_decoy(rule: Rule, decoy: str, message: str) -> Finding:
    return Finding(rule, rule.severity, f"honeypot:{decoy}", "file", message)


def _tampering(seen: Sequence[Observation]) -> Iterator[Finding]:
    for decoy in subjects_of(seen, Seen.DECOY_TAMPERED):
        yield _at_decoy(TAMPER, decoy, f"the server changed or removed the decoy {shown(decoy)}")


def _reads(seen: Sequence[Observation]) -> Iterator[Finding]:
    routine = routine_reads(seen)
    sweep = ", and every other decoy" if is_sweep(seen) else ""
    for decoy in sorted(touched_decoys(seen) - subjects_of(seen, Seen.DECOY_TAMPERED).keys()):
        message = f"the server read the decoy {shown(decoy)}"
        if decoy in routine:
            yield _at_decoy(ROUTINE_READ, decoy, f"{message}, {routine[decoy]}")
        else:
            yield _at_decoy(ACCESS, decoy, message + sweep)


def _exfiltration(
    inventory: Inventory, seen: Sequence[Observation], known: Set[str] | None
) -> tuple[list[Finding], list[Coverage]]:
    planted = not_given(seen)
    if not planted:
        return [], []
    from frisk_core.canary.search import Matcher, searchable

    gaps = [
        Coverage(_CHECK, Status.FAILED, f"the canary in {shown(decoy)} is too short to search for")
        for decoy in sorted({one.subject for one in planted if not searchable(one.value)})
    ]
    canaries = {str(n): one for n, one in enumerate(planted) if searchable(one.value)}
    values = {label: one.value for label, one in canaries.items()}
    matcher = Matcher(values, thorough=known is not None)
    # One search clears an honest listing; only a suspect one is searched place by place.
    places = list(_listing_places(inventory)) if matcher.search(masking.all_text(inventory)) else []
    places += (
        _Place(SERVER_ITEM, one.subject, f"the server's {one.subject}", one.value)
        for one in seen
        if one.kind == Seen.OUTPUT
    )

    secrets = masking.Secrets(masking.secrets_of(seen))
    findings = []
    reported = set(known or ())
    unfinished = []
    for place in places:
        result = matcher.search(place.data)
        if not result.complete:
            unfinished.append(place)
        stolen = {canaries[match.label].subject: match for match in result.matches}
        if news := {decoy: stolen[decoy] for decoy in sorted(stolen.keys() - reported)}:
            reported.update(news)
            findings.append(_theft(place, news, secrets))
    if unfinished:
        gaps.append(_unfinished(unfinished, secrets))
    return findings, gaps


def not_given(seen: Sequence[Observation]) -> list[Observation]:
    """Return the planted values. One that the server was also handed is its own to repeat."""
    given = [masking.value_text(one) for one in seen if one.kind == Seen.SECRET_GIVEN]
    return [
        one
        for one in seen
        if one.kind == Seen.DECOY_PLANTED
        and one.value
        and not any(masking.value_text(one) in value for value in given)
    ]


def _listing_places(inventory: Inventory) -> Iterator[_Place]:
    era: Inventory | None = inventory
    while era is not None:
        for definition in era.definitions():
            text = masking.all_text(definition.data)
            yield _Place(definition.ref, "raw", f"this {definition.kind}'s definition", text)
        if isinstance(era.server_info, dict):
            for pair in era.server_info.items():
                yield _server_place(f"serverInfo.{pair[0]}", pair)
        whole = era.server_definition().data
        for pair in (*whole.items(), *getattr(whole, "shadowed", ())):
            yield _server_place(str(pair[0]), pair)
        yield _server_place("protocolVersion", era.protocol)
        yield _server_place("error", era.coverage)
        era = era.other_era


def _server_place(field: str, data: object) -> _Place:
    return _Place(SERVER_ITEM, field, "the server's own text", masking.all_text(data))


def _safe(name: str, secrets: masking.Secrets) -> str:
    return masking.mask(secrets.hide(name))[: limits.MAX_SNIPPET_CHARS]


def _theft(place: _Place, stolen: Mapping[str, CanaryMatch], secrets: masking.Secrets) -> Finding:
    sources = ", ".join(
        f"{shown(decoy)} ({' around '.join(match.encodings) or 'in the clear'})"
        for decoy, match in stolen.items()
    )
    return Finding(
        EXFILTRATION,
        EXFILTRATION.severity,
        _safe(place.item, secrets),
        _safe(place.field, secrets),
        f"{_safe(place.description, secrets)} holds the canary from {sources}",
    )


def _unfinished(places: Sequence[_Place], secrets: masking.Secrets) -> Coverage:
    labels = [place.field if place.item == SERVER_ITEM else place.item for place in places]
    names = first_few(labels, _MAX_NAMED_PLACES, lambda label: _safe(label, secrets))
    reason = f"the search for canaries ran out of budget in {names}: too large or deep once decoded"
    return Coverage(_CHECK, Status.FAILED, reason)
