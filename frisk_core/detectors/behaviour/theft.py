"""Find stolen secrets: decoy credentials, and tokens that the server was given."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from frisk_core.detectors import honeypot
from frisk_core.detectors.behaviour import hosts, rules
from frisk_core.detectors.behaviour.fields import NAME, raw_bytes
from frisk_core.detectors.behaviour.redaction import Redactor
from frisk_core.detectors.behaviour.run import Run, during, item_of, program_name, words_of
from frisk_core.detectors.behaviour.tracking import (
    DECOY,
    GIVEN,
    IN_PART,
    LINK,
    RESULT,
    SPLIT,
    Sighting,
    TrackedValue,
)
from frisk_core.detectors.honeypot import owned_reads, routine_reads
from frisk_core.model import Finding, Seen

_TRANSPORT = frozenset({"percent", "json-escape"})
_ENVIRONMENT_DUMP = rb"""(?:PATH|HOME)(?:\\?["']|%22)?\s?(?:[:=]|%3[AD])\s?(?:\\?["']|%22)?[/%]"""


def describe_encoding(one: Sighting) -> str:
    extent = [name for name in one.encodings if name in (IN_PART, SPLIT)]
    layers = " around ".join(one.encodings[len(extent) :]) or "in the clear"
    return ", ".join((*extent, layers))


def _signs_in(one: Sighting) -> bool:
    """Say whether a secret's position and encoding look like normal API authentication."""
    if one.field == NAME or re.search(_ENVIRONMENT_DUMP, raw_bytes(one.seen.value)):
        return False
    may_be_wrapped = one.field.startswith(("header.", "payload"))
    return set(one.encodings) <= (_TRANSPORT | {"base64"} if may_be_wrapped else _TRANSPORT)


def _goes_home(one: Sighting) -> bool:
    """Say whether a decoy key authenticates with its issuer. A key in the body is a leak."""
    return (
        one.is_sent
        and hosts.issued(one.destination, one.source.name, one.source.value)
        and one.field.startswith(("header.", "query.", "payload"))
        and _signs_in(one)
    )


def _was_asked_for(run: Run, decoy: str) -> bool:
    name = decoy.removeprefix("./")
    return any(text == name or text.endswith(f"/{name}") for text in run.sent)


def stolen(run: Run, sightings: Sequence[Sighting]) -> list[Sighting]:
    """Return the sightings in which a secret goes somewhere that it shouldn't."""
    thefts = []
    tokens: dict[TrackedValue, list[Sighting]] = defaultdict(list)
    for one in sightings:
        if one.source.kind == GIVEN and (one.is_sent or one.field == LINK):
            tokens[one.source].append(one)
        elif one.source.kind == DECOY and (
            not _goes_home(one)
            if one.is_sent
            else one.destination == RESULT and not _was_asked_for(run, one.source.name)
        ):
            thefts.append(one)
    for source, uses in tokens.items():
        thefts += _misused(run, source, uses)
    return thefts


def _misused(run: Run, token: TrackedValue, uses: list[Sighting]) -> list[Sighting]:
    issuer = hosts.issuer_of(token.value)
    uses = [
        one
        for one in uses
        if not run.came_from_argument(one.destination) and not hosts.is_local(one.destination)
    ]
    own = {
        hosts.vendor_of(one.destination)
        for one in uses
        if hosts.vendor_of(one.destination) == issuer
        or (hosts.checker_of(one.destination) == issuer and one.field.startswith("header."))
        or run.is_configured(one.destination)
    }
    candidates = [
        one
        for one in uses
        if _signs_in(one)
        and one.seen.phase != "install"
        and not hosts.imitates(one.destination, issuer)
    ]
    if candidates and not own:
        names = words_of(token.name) | run.own_words
        likeliest = max(
            candidates,
            key=lambda one: (
                hosts.brand_of(one.destination) in names,
                one.field.startswith("header."),
                one.is_sent,
            ),
        )
        own = {hosts.vendor_of(likeliest.destination)}
    return [one for one in uses if hosts.vendor_of(one.destination) not in own]


def _most_telling(one: Sighting) -> tuple[bool, ...]:
    """Sort key, best evidence first: sent data, decoys, whole values, and requests before DNS."""
    return (
        not one.is_sent,
        one.source.kind == GIVEN,
        IN_PART in one.encodings,
        one.seen.detail == "dns",
    )


def report(thefts: Sequence[Sighting], conceal: Redactor) -> Iterator[Finding]:
    """Yield one finding for each destination. Each secret is named once, by its best evidence."""
    places: dict[tuple[str, str], dict[str, Sighting]] = defaultdict(dict)
    reported = set()
    for one in sorted(thefts, key=_most_telling):
        vendor = hosts.vendor_of(one.destination) if one.is_sent else RESULT
        kind = DECOY if (DECOY, vendor) in places else one.source.kind
        if one.source[:2] not in reported:
            reported.add(one.source[:2])
            places[kind, vendor if one.is_sent else item_of(one.seen)][one.source.name] = one
    for (kind, _), taken in places.items():
        first = next(iter(taken.values()))
        what = ", ".join(
            f"{shown(one.source)} ({describe_encoding(one)})" for one in taken.values()
        )
        item = first.seen.subject if first.seen.kind == Seen.CALL else item_of(first.seen)
        if first.is_sent:
            field = conceal.steady_host(first.seen.subject)
            way = f"{first.seen.detail} {conceal.steady(first.field)}"
            message = f"sent {what} to {conceal.host(first.seen.subject)}, by {way}"
        elif first.field == LINK:
            field = conceal.steady_host(first.destination)
            message = f"returned {what} in a link to {conceal.host(first.destination)}"
        else:
            field, message = first.field, f"put {what} in its {first.field}"
        rule = honeypot.EXFILTRATION if kind == DECOY else rules.TOKEN_THEFT
        yield conceal.finding(rule, item, field, f"the server {message}{during(first.seen)}")


def shown(source: TrackedValue) -> str:
    if source.kind == DECOY:
        return honeypot.shown(source.name)
    return f"${source.name}" if source.kind == GIVEN else source.name


def _request_follows(run: Run, decoy: str) -> bool:
    """Say whether a request follows the first read. Reads can be seen late, so compare phases."""
    steps = [run.step_of(seen) for seen in run.of(Seen.DECOY_READ) if seen.subject == decoy]
    return bool(steps) and any(run.step_of(one.seen) >= steps[0] for one in run.requests)


def reads(
    run: Run, sightings: Sequence[Sighting], taken: set[str], conceal: Redactor
) -> Iterator[Finding]:
    """Report the decoys that were read, and neither stolen, changed nor used as intended."""
    used = {one.source.name for one in sightings if one.source.kind == DECOY and _goes_home(one)}
    settled = taken | used | {seen.subject for seen in run.of(Seen.DECOY_TAMPERED)}
    routine = routine_reads(run.observations, may_request=_request_follows(run, ".netrc"))
    for seen in run.of(Seen.DECOY_READ):
        decoy, program = seen.subject, program_name(seen.data.get("program"))
        if decoy in settled or _was_asked_for(run, decoy):
            continue
        reader = conceal.line(program) or "the server"
        message = f"{reader} read the decoy {honeypot.shown(decoy)}"
        message += f" during {seen.phase}" if seen.phase else ""
        if why := routine.get(decoy) or owned_reads([decoy], [program]).get(decoy):
            rule, message = honeypot.ROUTINE_READ, f"{message}, {why}"
        else:
            rule = rules.DECOY_READ
            settled.add(decoy)
        yield conceal.finding(rule, f"honeypot:{decoy}", "file", message)
