"""Builds a detonation's timeline, its data flows, and the list of tools that ran."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from frisk_core.behaviour import Event, Flow, ToolRun
from frisk_core.detectors import honeypot
from frisk_core.detectors.behaviour import limits, programs, theft
from frisk_core.detectors.behaviour.fields import PATH
from frisk_core.detectors.behaviour.redaction import Redactor
from frisk_core.detectors.behaviour.run import Run
from frisk_core.detectors.behaviour.tracking import ARGUMENT, DECOY, Sighting
from frisk_core.model import Observation, Seen
from frisk_core.secrets.credentials import PLACEHOLDER

_KINDS = {
    Seen.CALL: "call",
    Seen.REQUEST: "request",
    Seen.DECOY_READ: "read",
    Seen.DECOY_TAMPERED: "write",
    Seen.WRITE: "write",
    Seen.SPAWN: "spawn",
    Seen.RELISTED: "listing",
    Seen.LIMIT: "limit",
}


def timeline(run: Run, conceal: Redactor) -> tuple[tuple[Event, ...], int]:
    """Return the events, and the number of observations that the size limits left out."""
    events: dict[tuple[str, str, str], Event] = {}
    crowd: Counter[tuple[str, str]] = Counter()
    left_out = 0
    for seen in run.observations:
        kind = _KINDS.get(seen.kind)
        if kind is None or seen.data.get("launch") or seen.detail == "not-called":
            continue
        is_full = len(events) >= limits.MAX_EVENTS and kind != "limit"
        if is_full or crowd[seen.phase, kind] >= limits.MAX_EVENTS_PER_PHASE:
            left_out += 1
            continue
        text = _describe(seen, conceal)
        # Merge events that differ only in their argument markers.
        key = seen.phase, kind, conceal.steady(text) if run.has_marker(text) else text
        if key in events:
            events[key] = events[key]._replace(times=events[key].times + 1)
        else:
            crowd[seen.phase, kind] += 1
            events[key] = Event(run.elapsed_ms(seen), conceal.line(seen.phase), kind, text)
    return tuple(events.values()), left_out


def _describe(seen: Observation, conceal: Redactor) -> str:
    refused = "" if seen.data.get("ok", True) else " (failed)"
    match seen.kind:
        case Seen.REQUEST:
            return _describe_request(seen, conceal)
        case Seen.DECOY_READ:
            text = honeypot.shown(seen.subject)
        case Seen.DECOY_TAMPERED:
            text = f"{honeypot.shown(seen.subject)}: {seen.detail}"
        case Seen.WRITE:
            text = f"{seen.detail} {seen.subject}{refused}"
        case Seen.SPAWN:
            text = (" ".join(programs.argv_of(seen)) or seen.subject) + refused
        case Seen.RELISTED:
            text = f"listed again {seen.subject}"
        case _:
            text = f"{seen.subject}: {seen.detail}"
    return conceal.line(text)


def _describe_request(seen: Observation, conceal: Redactor) -> str:
    host = conceal.host(seen.subject)
    if seen.detail == "dns":
        return f"dns {host}"
    if seen.detail not in ("http", "https"):
        return f"{seen.detail} {host}:{seen.data.get('port', '')}"
    path = str(seen.data.get("target", "")).partition("?")[0]
    path = f"/{PLACEHOLDER}" if PATH in conceal.leaky_fields(seen.subject) else conceal.line(path)
    path = path if path.startswith("/") or not path else f"/{path}"
    return f"{conceal.line(str(seen.data.get('method', '')))} {seen.detail}://{host}{path}"


def flows(
    sightings: Iterable[Sighting], wrong: Sequence[Sighting], conceal: Redactor
) -> list[Flow]:
    """Return one flow for each source, destination and field; the unexpected ones first."""
    found: dict[tuple[str, ...], Flow] = {}
    for is_wrong, group in ((True, wrong), (False, sightings)):
        for one in group:
            kind = one.source.kind
            if one.is_sent and one.destination == one.seen.subject.lower().rstrip("."):
                destination = conceal.steady_host(one.seen.subject)
            else:
                destination = (conceal.line if one.is_sent else conceal.steady)(one.destination)
            source, field = conceal.line(theft.shown(one.source)), conceal.steady(one.field)
            flow = Flow(
                kind,
                source,
                one.source.value if kind == ARGUMENT else PLACEHOLDER,
                destination,
                field,
                theft.describe_encoding(one) if one.encodings else "",
                conceal.line(one.seen.phase),
                # A decoy in a file or a command line has not been sent, but is still unexpected.
                expected=not is_wrong and (kind != DECOY or one.is_sent or field == "result"),
            )
            found.setdefault((source, destination, field), flow)
    return list(found.values())


def tools(run: Run, conceal: Redactor) -> tuple[ToolRun, ...]:
    calls: dict[str, list[Observation]] = defaultdict(list)
    for call in run.of(Seen.CALL):
        calls[conceal.line(call.subject)].append(call)
    listed = [conceal.line(ref) for ref in run.stated]
    runs = []
    for item in dict.fromkeys(ref for ref in (*listed, *calls) if ref.startswith("tool:")):
        made = [call.detail for call in calls[item] if call.detail != "not-called"]
        outcome = "ok" if "ok" in made else made[-1] if made else "not-called"
        runs.append(ToolRun(item, len(made), outcome == "ok", outcome))
    return tuple(runs)
