"""A batch's summary as one standalone page, whose size does not grow with the list."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from frisk_cli.batching import limits, summary
from frisk_cli.batching.model import Settings
from frisk_cli.batching.tally import SCORE_STEP, VERDICTS, Tally
from frisk_core.render.html import badge, escaped, page, table
from frisk_core.render.style import STYLE

_STYLE = """
.charts{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(20rem,100%),1fr));gap:0 1rem}
.charts>div{display:grid;grid-template-rows:auto 1fr}
svg{display:block;width:100%;font-size:13px}
svg text{fill:var(--ink)}
svg rect{fill:var(--tone)}
svg .soft{fill:var(--soft)}
"""
_ROW = 40
_PLOT = 120
_LONGEST_LABEL = 64


def render_page(tally: Tally, settings: Settings) -> str:
    mode = "with --detonate" if settings.pace else "definitions only"
    body = [
        f'<header class="card {tally.verdict}">{badge(tally.verdict)}',
        f"<h2>{summary.size_of(tally)}</h2><p>{summary.counts_of(tally)}</p>",
        f'<p class="soft">{mode} · rule set {settings.ruleset}</p>',
        *(f'<p class="soft">{escaped(gap)}</p>' for gap in summary.gaps_of(tally)),
        "</header>",
        f'<div class="charts">{_verdicts(tally)}{_scores(tally)}</div>',
        _rules(tally),
        *_tables(tally),
    ]
    return page(tally.verdict, body, STYLE + _STYLE)


def _chart(title: str, height: int, shapes: Sequence[str]) -> str:
    svg = f'<svg role="img" aria-label="{title}" height="{height}">{"".join(shapes)}</svg>'
    return f'<div><h3>{title}</h3><div class="card">{svg}</div></div>'


def _bars(title: str, rows: Sequence[tuple[str, str, int]], total: int) -> str:
    """Each row is a label, a tone and a count."""
    most = max(count for _, _, count in rows)
    shapes = []
    for position, (label, tone, count) in enumerate(rows):
        top = position * _ROW
        width = max(100 * count / most, 0.4) if count else 0
        shapes.append(
            f'<g class="{tone}"><text y="{top + 14}">{escaped(label[:_LONGEST_LABEL])}</text>'
            f'<text class="soft" x="100%" y="{top + 14}" text-anchor="end">'
            f"{count:,} · {count / total:.1%}</text>"
            f'<rect y="{top + 20}" width="{width:.2f}%" height="10" rx="2"/></g>'
        )
    return _chart(title, len(rows) * _ROW - 6, shapes)


def _verdicts(tally: Tally) -> str:
    rows = [(verdict.value, verdict.value, tally.verdicts[verdict]) for verdict in VERDICTS]
    return _bars("Targets by verdict", rows, tally.total)


def _scores(tally: Tally) -> str:
    if not (most := max(tally.scores)):
        return ""
    shapes, floor, step = [], _PLOT + 18, 100 / len(tally.scores)
    for position, count in enumerate(tally.scores):
        height = max(round(_PLOT * count / most), 1) if count else 0
        middle = f'x="{(position + 0.5) * step:g}%" text-anchor="middle"'
        short = f"{count // 1000}k" if count >= 10_000 else count or ""
        shapes.append(
            f'<rect class="low" x="{position * step + 1:g}%" y="{floor - height}" '
            f'width="{step - 2:g}%" height="{height}" rx="2"/>'
            f'<text {middle} y="{floor - height - 5}">{short}</text>'
            f'<text class="soft" {middle} y="{floor + 16}">{position * SCORE_STEP}+</text>'
        )
    return _chart("Assessed targets by risk score", floor + 20, shapes)


def _rules(tally: Tally) -> str:
    commonest = sorted(tally.rules.items(), key=lambda pair: (-pair[1], pair[0]))
    rows = []
    for rule, count in commonest[: limits.MAX_CHARTED_RULES]:
        level = tally.severities[rule].lower()
        rows.append((f"{rule} ({level})", level, count))
    title = _heading("Targets by rule", len(rows), len(commonest))
    return _bars(title, rows, tally.total) if rows else ""


def _tables(tally: Tally) -> Iterator[str]:
    def named(id: str, detail: str) -> str:
        return f'<code>{escaped(id)}</code><br><span class="soft">{escaped(detail)}</span>'

    yield table(
        _heading("Highest risk", len(tally.riskiest), tally.flagged),
        (
            (badge(b.verdict), named(b.id, f"risk {b.risk_score} · {summary.rules_of(b)}"))
            for b in tally.riskiest
        ),
    )
    yield table(
        _heading("Not fully assessed", len(tally.unassessed), tally.incomplete),
        ((badge(b.verdict), named(b.id, b.failure)) for b in tally.unassessed),
    )


def _heading(title: str, shown: int, total: int) -> str:
    return title if shown == total else f"{title}: the first {shown} of {total:,}"
