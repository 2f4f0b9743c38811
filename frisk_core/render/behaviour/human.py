"""Behaviour for a terminal: short, and it says what it leaves out."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from frisk_core.behaviour import Behaviour
from frisk_core.phrases import first_few, plural
from frisk_core.render.behaviour import outline
from frisk_core.report import Report
from frisk_core.visible import visible

Paint = Callable[[str, str], str]

_MAX_EVENTS = 16
_MAX_ROWS = 12
_MAX_NAMES = 6
_MAX_TEXT = 110
_PHASE_COLUMNS = 28


def sections(report: Report, paint: Paint) -> Iterator[tuple[str, list[str]]]:
    """Yield each heading and its lines. Every line starts with words of ours."""
    if (behaviour := report.behaviour) is None:
        return
    yield "Tools", [outline.tools_heading(behaviour), *_idle_tools(behaviour, paint)]
    yield outline.MAP, list(_map(behaviour, paint)) or [outline.NO_FLOWS]
    yield "Timeline", list(_timeline(report, behaviour, paint))
    parts = outline.profile_parts(behaviour)
    yield (
        "Profile",
        [f"{label:<8}  {_some(names) or paint('dim', 'none')}" for label, names in parts],
    )


def _idle_tools(behaviour: Behaviour, paint: Paint) -> Iterator[str]:
    groups = list(outline.idle_tools(behaviour).items())
    for reason, names in groups[:_MAX_ROWS]:
        yield f"{paint('warn', 'did not')}  {_some(names)}: {_cut(reason)}"
    yield from _more(sum(len(names) for _, names in groups[_MAX_ROWS:]), "tool", paint)


def _map(behaviour: Behaviour, paint: Paint) -> Iterator[str]:
    routes = outline.routes_of(behaviour)
    unexpected = [route for route in routes if not route.flow.expected]
    for route in unexpected[:_MAX_ROWS]:
        yield f"{paint('fail', 'UNEXPECTED')}  {_cut(route.flow.source)} → {_cut(route.end)}"
        yield f"{'':10}  · {paint('dim', _cut(route.manner))}"
    yield from _more(len(unexpected) - _MAX_ROWS, "unexpected flow", paint)
    sources: dict[str, list[str]] = {}
    for flow, _ in routes[len(unexpected) :]:
        sources.setdefault(flow.destination, []).append(flow.source)
    for destination, names in list(sources.items())[:_MAX_ROWS]:
        yield f"{paint('ran', 'expected')}    {_some(names, 3)} → {_cut(destination)}"
    yield from _more(len(sources) - _MAX_ROWS, "expected destination", paint)


def _timeline(report: Report, behaviour: Behaviour, paint: Paint) -> Iterator[str]:
    suspect = outline.suspect_phases(report, behaviour)
    rows = outline.folded(behaviour.timeline, suspect, _MAX_EVENTS)
    phases = [_cut(row.phase, _PHASE_COLUMNS) for row in rows if not isinstance(row, outline.Fold)]
    columns = max(map(len, phases), default=0)
    for row in rows:
        if isinstance(row, outline.Fold):
            yield paint("dim", f"{'⋮':>7}  {visible(row.summary)}")
            continue
        phase = _cut(row.phase, _PHASE_COLUMNS).ljust(columns)
        yield (
            f"{paint('dim', outline.seconds(row.at_ms).rjust(7))}  "
            f"{paint('warn', phase) if row.phase in suspect else phase}  "
            f"{visible(row.kind):<7}  {_cut(row.text)}"
            + (f" ×{row.times:,}" if row.times > 1 else "")
        )
    if len(phases) < len(rows):
        yield paint("dim", f"Some events are folded; {outline.IN_JSON}.")


def _more(count: int, noun: str, paint: Paint) -> Iterator[str]:
    if count > 0:
        yield paint("dim", f"… and {plural(count, f'more {noun}')}; {outline.IN_JSON}")


def _some(names: list[str], most: int = _MAX_NAMES) -> str:
    return first_few(list(dict.fromkeys(names)), most, _cut)


def _cut(text: str, most: int = _MAX_TEXT) -> str:
    return outline.elided(visible(text), most)
