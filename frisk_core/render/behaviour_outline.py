"""Group and shorten a detonation's flows and timeline, for use by every report format."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from frisk_core.behaviour import Behaviour, Event, Flow
from frisk_core.model import Severity
from frisk_core.phrases import plural
from frisk_core.report import Report

MAP = "Where arguments and secrets went"
NO_FLOWS = "No argument or secret was seen going anywhere."
IN_JSON = "the JSON report has them all"
_PARTS = {"hosts": "hosts", "request_fields": "fields", "files": "files", "programs": "programs"}
_OUTCOMES = {
    "error-result": "the result was an error",
    "protocol-error": "the server refused the call",
    "hang": "no answer came in time",
    "crash": "the server stopped during the call",
    "not-called": "never called; see the coverage",
}
# The kinds of event that frisk causes, not the server.
_ROUTINE = ("call", "listing")
# A suspect phase shows this many events for each one of another phase.
_SUSPECT_SHARE = 4


class Route(NamedTuple):
    """Flows that differ only in their value or phase. `flow` is the first."""

    flow: Flow
    phases: tuple[str, ...]

    @property
    def end(self) -> str:
        return " › ".join(filter(None, dict.fromkeys((self.flow.destination, self.flow.field))))

    @property
    def manner(self) -> str:
        flow, others = self.flow, len(self.phases) - 1
        during = flow.phase and f"during {flow.phase}"
        during += f" and {plural(others, 'other phase')}" if others else ""
        return " · ".join(
            filter(None, (f"{flow.kind} {flow.value}".strip(), flow.encoding, during))
        )


class Fold(NamedTuple):
    """Neighbouring events that are shown as one line."""

    events: tuple[Event, ...]

    @property
    def summary(self) -> str:
        kinds: Counter[str] = Counter()
        for event in self.events:
            kinds[event.kind] += event.times
        return "folded: " + ", ".join(plural(count, kind) for kind, count in kinds.most_common())


def routes_of(behaviour: Behaviour) -> list[Route]:
    groups: dict[Flow, list[Flow]] = {}
    for flow in behaviour.unexpected_first():
        groups.setdefault(flow._replace(value="", phase=""), []).append(flow)
    return [
        Route(flows[0], tuple(dict.fromkeys(flow.phase for flow in flows)))
        for flows in groups.values()
    ]


def tools_heading(behaviour: Behaviour) -> str:
    return f"{behaviour.tools_ran:,} of {plural(len(behaviour.tools), 'tool')} really ran"


def idle_tools(behaviour: Behaviour) -> dict[str, list[str]]:
    """Group the tools that did not really run by the reason."""
    names: dict[str, list[str]] = {}
    for tool in behaviour.tools:
        if not tool.ran:
            reason = _OUTCOMES.get(tool.outcome, tool.outcome)
            names.setdefault(reason, []).append(tool.item.removeprefix("tool:"))
    return names


def profile_parts(behaviour: Behaviour) -> list[tuple[str, list[str]]]:
    return [(_PARTS[part], names) for part, names in behaviour.profile.to_dict().items()]


def seconds(at_ms: int) -> str:
    return f"{at_ms / 1000:.2f}s"


def suspect_phases(report: Report, behaviour: Behaviour) -> set[str]:
    serious = (found for found in report.findings if found.severity >= Severity.MEDIUM)
    return {found.item for found in serious if found.rule.detector in ("D8", "D9")} | {
        flow.phase for flow in behaviour.flows if not flow.expected
    }


def folded(timeline: Sequence[Event], suspect: set[str], most: int) -> list[Event | Fold]:
    """Keep the `most` highest-ranked events of a long timeline, and fold the runs between them."""
    if len(timeline) <= most:
        return list(timeline)
    kept = set(_telling(timeline, suspect)[:most])
    rows: list[Event | Fold] = []
    for is_kept, places in groupby(range(len(timeline)), kept.__contains__):
        events = tuple(timeline[place] for place in places)
        rows += events if is_kept or len(events) == 1 else [Fold(events)]
    return rows


def _telling(timeline: Sequence[Event], suspect: set[str]) -> list[int]:
    """Return the index of each distinct action's first event, the most important first.

    The ranking alternates between kinds and phases, so a flood in one can't push out the others.
    """
    seen: set[tuple[str, str, bool]] = set()
    turns: Counter[tuple[str, str]] = Counter()
    ranks = {}
    for place, event in enumerate(timeline):
        is_suspect = event.phase in suspect
        deed = (event.kind, event.text, is_suspect)
        if deed not in seen and (is_suspect or event.kind not in _ROUTINE):
            seen.add(deed)
            turns[event.kind, event.phase] += 1
            turn = turns[event.kind, event.phase] // (_SUSPECT_SHARE if is_suspect else 1)
            ranks[place] = (event.kind != "limit", turn, not is_suspect)
    return sorted(ranks, key=ranks.__getitem__)


def elided(text: str, most: int) -> str:
    """Shorten text by cutting its middle, since the end of a host or path identifies it."""
    if len(text) <= most:
        return text
    head = (most - 1) // 2
    return f"{text[:head]}…{text[head + 1 - most :]}"
