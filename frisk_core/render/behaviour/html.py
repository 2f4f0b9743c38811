"""Behaviour for the standalone page. Each chart has a table beside it that says the same."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from html import escape

from frisk_core.behaviour import Behaviour, Event
from frisk_core.phrases import plural
from frisk_core.render.behaviour import charts, outline
from frisk_core.report import Report
from frisk_core.visible import visible

_MAX_DRAWN = 24
_MAX_EVENTS = 30
_MAX_ROWS = 500

STYLE = """
.chart{overflow-x:auto}
.chart>svg{display:block;width:100%;min-width:44rem}
.chart text{font:12px ui-monospace,SFMono-Regular,Menlo,Consolas,monospace;fill:var(--ink)}
.chart .axis{fill:var(--soft)}
.node{fill:color-mix(in srgb,var(--tone) 9%,var(--card));stroke:var(--tone)}
.link{fill:none;stroke:var(--tone);stroke-width:1.2;stroke-dasharray:4 3}
.fail>.link{stroke-width:2.4;stroke-dasharray:none}
.mark{fill:var(--tone)}
.rule{stroke:var(--line)}
.band{fill:var(--tone);fill-opacity:.11}
.band.clear{fill-opacity:0}
.steps{margin-top:.8rem}
.step{display:grid;grid-template-columns:4rem minmax(0,12rem) 4rem minmax(0,1fr);gap:.1rem .8rem;
padding:.25rem 0;border-top:1px solid var(--line);align-items:baseline}
.step.warn>:nth-child(2){color:var(--tone);font-weight:700}
.steps summary{padding:.25rem 0;border-top:1px solid var(--line);font-size:.85rem}
@media (max-width:34rem){.step{grid-template-columns:4rem minmax(0,1fr)}}
"""


def sections(report: Report) -> Iterator[str]:
    if (behaviour := report.behaviour) is None:
        return
    yield from _card("Tools", _tools(behaviour))
    yield from _card(outline.MAP, _map(behaviour))
    if behaviour.timeline:
        yield from _card("Timeline", _timeline(report, behaviour))
    yield from _card("Profile", _profile(behaviour), "card rows")


def _tools(behaviour: Behaviour) -> Iterator[str]:
    yield f"<b>{outline.tools_heading(behaviour)}</b>"
    if ran := [tool.item.removeprefix("tool:") for tool in behaviour.tools if tool.ran]:
        yield _row(_badge("ran", "ran"), _code(", ".join(ran)))
    for reason, names in outline.idle_tools(behaviour).items():
        yield _row(_badge("did not", "warn"), f"{_code(', '.join(names))}<br>{_text(reason)}")


def _map(behaviour: Behaviour) -> Iterator[str]:
    routes = outline.routes_of(behaviour)
    if not routes:
        yield outline.NO_FLOWS
        return
    yield charts.flow_map(routes[:_MAX_DRAWN])
    part = f" The first {_MAX_DRAWN} of {len(routes):,} are drawn." * (len(routes) > _MAX_DRAWN)
    yield f'<p class="soft">Solid red lines are unexpected; dashed ones are expected.{part}</p>'
    shown = routes[:_MAX_ROWS]
    yield from (_route(route) for route in shown if not route.flow.expected)
    if expected := [_route(route) for route in shown if route.flow.expected]:
        yield f"<details><summary>{plural(len(expected), 'expected flow')}</summary>"
        yield from (*expected, "</details>")
    yield _more(len(routes) - _MAX_ROWS)


def _route(route: outline.Route) -> str:
    return _row(
        _badge("expected", "info") if route.flow.expected else _badge("unexpected", "fail"),
        f"{_code(route.flow.source)} → {_code(route.end)}<br>"
        f'<span class="soft">{_text(route.manner)}</span>',
    )


def _timeline(report: Report, behaviour: Behaviour) -> Iterator[str]:
    suspect = outline.suspect_phases(report, behaviour)
    yield charts.lanes(behaviour.timeline, suspect)
    if suspect:
        yield '<p class="soft">Amber marks a phase with a finding or an unexpected flow.</p>'
    yield '<div class="steps">'
    for row in outline.folded(behaviour.timeline, suspect, _MAX_EVENTS):
        if isinstance(row, outline.Fold):
            yield f'<details><summary class="soft">{_text(row.summary)}</summary>'
            yield from (_step(event, suspect) for event in row.events[:_MAX_ROWS])
            yield f"{_more(len(row.events) - _MAX_ROWS)}</details>"
        else:
            yield _step(row, suspect)
    yield "</div>"


def _step(event: Event, suspect: set[str]) -> str:
    text = event.text + (f" ×{event.times:,}" if event.times > 1 else "")
    return (
        f'<div class="step{" warn" * (event.phase in suspect)}">'
        f'<code class="soft">{outline.seconds(event.at_ms)}</code>{_code(event.phase)}'
        f'<span class="soft">{_text(event.kind)}</span>{_code(text)}</div>'
    )


def _profile(behaviour: Behaviour) -> Iterator[str]:
    for label, names in outline.profile_parts(behaviour):
        listed = "<br>".join(map(_code, names[:_MAX_ROWS])) or '<span class="soft">none</span>'
        yield _row(label, listed + _more(len(names) - _MAX_ROWS))


def _card(heading: str, lines: Iterable[str], classes: str = "card") -> Iterator[str]:
    yield from (f'<h3>{heading}</h3>\n<div class="{classes}">', *lines, "</div>")


def _row(label: str, content: str) -> str:
    return f'<div class="row"><div>{label}</div><div>{content}</div></div>'


def _more(count: int) -> str:
    return f'<p class="soft">… and {count:,} more; {outline.IN_JSON}</p>' if count > 0 else ""


def _badge(label: str, tone: str) -> str:
    return f'<span class="badge {tone}">{label}</span>'


def _code(text: str) -> str:
    return f"<code>{_text(text)}</code>"


def _text(text: str) -> str:
    return escape(visible(text))
