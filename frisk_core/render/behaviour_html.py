"""Render a detonation for the HTML report, as inline SVG charts with equivalent tables.

The page's Content-Security-Policy forbids `style` attributes.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import groupby

from frisk_core.behaviour import Behaviour, Event
from frisk_core.escape import visible
from frisk_core.phrases import plural
from frisk_core.render import behaviour_outline
from frisk_core.report import Report

_WIDTH = 860
_NODE_WIDTH, _NODE_HEIGHT, _NODE_CHARS = 290, 28, 37
_ROW = 36
_TOP = 24
_LANE, _LANE_LABEL, _RIGHT = 24, 70, 24
_KINDS = ("call", "listing", "request", "read", "write", "spawn", "limit")
_CHAR_WIDTH = 7.3


def flow_map(routes: Sequence[behaviour_outline.Route]) -> str:
    """Draw sources on the left and destinations on the right, in the order of `routes`."""
    links: dict[tuple[str, str], bool] = {}
    for flow, _ in routes:
        links.setdefault((flow.source, flow.destination), flow.expected)
    sources, ends = ({link[side]: True for link in links} for side in (0, 1))
    for (source, end), is_expected in links.items():
        sources[source] &= is_expected
        ends[end] &= is_expected
    height = max(len(sources), len(ends)) * _ROW
    left, right = _spread(list(sources), height), _spread(list(ends), height)
    start, stop, middle = _NODE_WIDTH, _WIDTH - _NODE_WIDTH, _WIDTH // 2
    parts = [_label(0, 12, "from"), _label(stop, 12, "to")]
    # Unexpected flows come first, so draw in reverse to put them on top.
    for (source, end), is_expected in reversed(links.items()):
        a, b = left[source], right[end]
        parts.append(
            f'<g class="{_tone(is_expected)}"><title>{_text(f"{source} → {end}")}</title>'
            f'<path class="link" d="M{start} {a}C{middle} {a} {middle} {b} {stop - 8} {b}"/>'
            f'<path class="mark" d="M{stop} {b}l-9 -5v10z"/></g>'
        )
    parts += [_node(0, left[name], name, is_expected) for name, is_expected in sources.items()]
    parts += [_node(stop, right[name], name, is_expected) for name, is_expected in ends.items()]
    return _chart(behaviour_outline.MAP, _TOP + height, parts)


def lanes(timeline: Sequence[Event], suspect: set[str]) -> str:
    """Draw each event at its time, in its kind's lane, over a band for each phase."""
    present = dict.fromkeys(event.kind for event in timeline)
    kinds = [kind for kind in dict.fromkeys((*_KINDS, *present)) if kind in present]
    step = _tick_step(last := max(event.at_ms for event in timeline))
    span = (last // step + 1) * step
    bottom = _TOP + len(kinds) * _LANE

    def x_of(at_ms: int) -> int:
        return _LANE_LABEL + at_ms * (_WIDTH - _LANE_LABEL - _RIGHT) // span

    starts = [next(events) for _, events in groupby(timeline, lambda event: event.phase)]
    edges = [*(x_of(event.at_ms) for event in starts), x_of(span)]
    parts = list(_bands([event.phase for event in starts], edges, bottom, suspect))
    heights = {kind: _TOP + row * _LANE + _LANE // 2 for row, kind in enumerate(kinds)}
    for kind, y in heights.items():
        parts.append(f'<path class="rule" d="M{_LANE_LABEL} {y}H{x_of(span)}"/>')
        parts.append(_label(0, y + 4, behaviour_outline.elided(visible(kind), 8)))
    for at_ms in range(0, span + 1, step):
        parts.append(f'<path class="rule" d="M{x_of(at_ms)} {bottom}v5"/>')
        parts.append(_label(x_of(at_ms), bottom + 18, f"{at_ms / 1000:g}s", "middle"))
    # Draw one dot per position, so that a flood of events can't bloat the page.
    dots: dict[tuple[int, int, bool], Event] = {}
    for event in timeline:
        is_marked = event.phase in suspect or event.kind == "limit"
        dots.setdefault((x_of(event.at_ms), heights[event.kind], is_marked), event)
    for (x, y, is_marked), event in sorted(dots.items(), key=lambda dot: dot[0][2]):
        said = f"{behaviour_outline.seconds(event.at_ms)} {event.phase}: {event.text}"
        parts.append(
            f'<circle class="mark {"warn" if is_marked else "low"}" cx="{x}" cy="{y}" r="4">'
            f"<title>{_text(said)}</title></circle>"
        )
    return _chart("Timeline", bottom + 24, parts)


def _bands(phases: list[str], edges: list[int], bottom: int, suspect: set[str]) -> Iterator[str]:
    for number, phase in enumerate(phases):
        x, width = edges[number], edges[number + 1] - edges[number]
        if width <= 0:
            continue
        tone = "warn" if phase in suspect else "info" if number % 2 else "clear"
        yield (
            f'<rect class="band {tone}" x="{x}" y="0" width="{width}" height="{bottom}">'
            f"<title>{_text(phase)}</title></rect>"
        )
        name = visible(phase.removeprefix("tool:"))
        if (room := int((width - 6) / _CHAR_WIDTH)) >= min(len(name), 7):
            yield _label(x + 3, 15, behaviour_outline.elided(name, room))


def _tick_step(last_ms: int) -> int:
    scale = 10
    while last_ms >= 40 * scale:
        scale *= 10
    return next(step for step in (scale, 2 * scale, 5 * scale) if last_ms < 8 * step)


def _spread(names: list[str], height: int) -> dict[str, int]:
    return {name: _TOP + height * (2 * n + 1) // (2 * len(names)) for n, name in enumerate(names)}


def _node(x: int, y: int, name: str, is_expected: bool) -> str:
    label = behaviour_outline.elided(visible(name), _NODE_CHARS)
    # An inner <svg> clips, so that wide characters stay in their box.
    return (
        f'<svg class="{_tone(is_expected)}" x="{x}" y="{y - _NODE_HEIGHT // 2}" '
        f'width="{_NODE_WIDTH}" height="{_NODE_HEIGHT}"><title>{_text(name)}</title>'
        f'<rect class="node" x="1" y="1" width="{_NODE_WIDTH - 2}" height="{_NODE_HEIGHT - 2}" '
        f'rx="6"/><text x="10" y="18">{escape(label)}</text>'
        "</svg>"
    )


def _label(x: int, y: int, text: str, anchor: str = "start") -> str:
    return f'<text class="axis" x="{x}" y="{y}" text-anchor="{anchor}">{_text(text)}</text>'


def _chart(name: str, height: int, parts: list[str]) -> str:
    opening = f'<svg role="img" aria-label="{name}" viewBox="0 0 {_WIDTH} {height}">'
    return "\n".join([f'<div class="chart">{opening}', *parts, "</svg></div>"])


def _tone(is_expected: bool) -> str:
    return "info" if is_expected else "fail"


def _text(text: str) -> str:
    return escape(visible(text))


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
    yield from _card(behaviour_outline.MAP, _map(behaviour))
    if behaviour.timeline:
        yield from _card("Timeline", _timeline(report, behaviour))
    yield from _card("Profile", _profile(behaviour), "card rows")


def _tools(behaviour: Behaviour) -> Iterator[str]:
    yield f"<b>{behaviour_outline.tools_heading(behaviour)}</b>"
    if ran := [tool.item.removeprefix("tool:") for tool in behaviour.tools if tool.ran]:
        yield _row(_badge("ran", "ran"), _code(", ".join(ran)))
    for reason, names in behaviour_outline.idle_tools(behaviour).items():
        yield _row(_badge("did not", "warn"), f"{_code(', '.join(names))}<br>{_text(reason)}")


def _map(behaviour: Behaviour) -> Iterator[str]:
    routes = behaviour_outline.routes_of(behaviour)
    if not routes:
        yield behaviour_outline.NO_FLOWS
        return
    yield flow_map(routes[:_MAX_DRAWN])
    part = f" The first {_MAX_DRAWN} of {len(routes):,} are drawn." * (len(routes) > _MAX_DRAWN)
    yield f'<p class="soft">Solid red lines are unexpected; dashed ones are expected.{part}</p>'
    shown = routes[:_MAX_ROWS]
    yield from (_route(route) for route in shown if not route.flow.expected)
    if expected := [_route(route) for route in shown if route.flow.expected]:
        yield f"<details><summary>{plural(len(expected), 'expected flow')}</summary>"
        yield from (*expected, "</details>")
    yield _more(len(routes) - _MAX_ROWS)


def _route(route: behaviour_outline.Route) -> str:
    return _row(
        _badge("expected", "info") if route.flow.expected else _badge("unexpected", "fail"),
        f"{_code(route.flow.source)} → {_code(route.end)}<br>"
        f'<span class="soft">{_text(route.manner)}</span>',
    )


def _timeline(report: Report, behaviour: Behaviour) -> Iterator[str]:
    suspect = behaviour_outline.suspect_phases(report, behaviour)
    yield lanes(behaviour.timeline, suspect)
    if suspect:
        yield '<p class="soft">Amber marks a phase with a finding or an unexpected flow.</p>'
    yield '<div class="steps">'
    for row in behaviour_outline.folded(behaviour.timeline, suspect, _MAX_EVENTS):
        if isinstance(row, behaviour_outline.Fold):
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
        f'<code class="soft">{behaviour_outline.seconds(event.at_ms)}</code>{_code(event.phase)}'
        f'<span class="soft">{_text(event.kind)}</span>{_code(text)}</div>'
    )


def _profile(behaviour: Behaviour) -> Iterator[str]:
    for label, names in behaviour_outline.profile_parts(behaviour):
        listed = "<br>".join(map(_code, names[:_MAX_ROWS])) or '<span class="soft">none</span>'
        yield _row(label, listed + _more(len(names) - _MAX_ROWS))


def _card(heading: str, lines: Iterable[str], classes: str = "card") -> Iterator[str]:
    yield from (f'<h3>{heading}</h3>\n<div class="{classes}">', *lines, "</div>")


def _row(label: str, content: str) -> str:
    return f'<div class="row"><div>{label}</div><div>{content}</div></div>'


def _more(count: int) -> str:
    return (
        f'<p class="soft">… and {count:,} more; {behaviour_outline.IN_JSON}</p>'
        if count > 0
        else ""
    )


def _badge(label: str, tone: str) -> str:
    return f'<span class="badge {tone}">{label}</span>'


def _code(text: str) -> str:
    return f"<code>{_text(text)}</code>"
