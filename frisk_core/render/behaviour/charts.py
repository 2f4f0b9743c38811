"""The map and the timeline as inline SVG. The page's policy forbids `style` attributes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby

from frisk_core.behaviour import Event
from frisk_core.render.behaviour import outline
from frisk_core.visible import visible

_WIDTH = 860
_NODE_WIDTH, _NODE_HEIGHT, _NODE_CHARS = 290, 28, 37
_ROW = 36
_TOP = 24
_LANE, _LANE_LABEL, _RIGHT = 24, 70, 24
_KINDS = ("call", "listing", "request", "read", "write", "spawn", "limit")
_CHAR_WIDTH = 7.3


def flow_map(routes: Sequence[outline.Route]) -> str:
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
    # What is drawn last lies on top, and the unexpected come first.
    for (source, end), is_expected in reversed(links.items()):
        a, b = left[source], right[end]
        parts.append(
            f'<g class="{_tone(is_expected)}"><title>{_text(f"{source} → {end}")}</title>'
            f'<path class="link" d="M{start} {a}C{middle} {a} {middle} {b} {stop - 8} {b}"/>'
            f'<path class="mark" d="M{stop} {b}l-9 -5v10z"/></g>'
        )
    parts += [_node(0, left[name], name, is_expected) for name, is_expected in sources.items()]
    parts += [_node(stop, right[name], name, is_expected) for name, is_expected in ends.items()]
    return _chart(outline.MAP, _TOP + height, parts)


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
        parts.append(_label(0, y + 4, outline.elided(visible(kind), 8)))
    for at_ms in range(0, span + 1, step):
        parts.append(f'<path class="rule" d="M{x_of(at_ms)} {bottom}v5"/>')
        parts.append(_label(x_of(at_ms), bottom + 18, f"{at_ms / 1000:g}s", "middle"))
    # One dot to a spot, so that a flood of events can't make the page heavy.
    dots: dict[tuple[int, int, bool], Event] = {}
    for event in timeline:
        is_marked = event.phase in suspect or event.kind == "limit"
        dots.setdefault((x_of(event.at_ms), heights[event.kind], is_marked), event)
    for (x, y, is_marked), event in sorted(dots.items(), key=lambda dot: dot[0][2]):
        said = f"{outline.seconds(event.at_ms)} {event.phase}: {event.text}"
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
            yield _label(x + 3, 15, outline.elided(name, room))


def _tick_step(last_ms: int) -> int:
    scale = 10
    while last_ms >= 40 * scale:
        scale *= 10
    return next(step for step in (scale, 2 * scale, 5 * scale) if last_ms < 8 * step)


def _spread(names: list[str], height: int) -> dict[str, int]:
    return {name: _TOP + height * (2 * n + 1) // (2 * len(names)) for n, name in enumerate(names)}


def _node(x: int, y: int, name: str, is_expected: bool) -> str:
    # An inner <svg> clips, so that wide characters stay in their box.
    return (
        f'<svg class="{_tone(is_expected)}" x="{x}" y="{y - _NODE_HEIGHT // 2}" '
        f'width="{_NODE_WIDTH}" height="{_NODE_HEIGHT}"><title>{_text(name)}</title>'
        f'<rect class="node" x="1" y="1" width="{_NODE_WIDTH - 2}" height="{_NODE_HEIGHT - 2}" '
        f'rx="6"/><text x="10" y="18">{escape(outline.elided(visible(name), _NODE_CHARS))}</text>'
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
