"""Add up a batch's results, and write the summary as text or as an HTML page."""

from __future__ import annotations

import bisect
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from frisk_core import score
from frisk_core.escape import visible
from frisk_core.model import Severity, Verdict
from frisk_core.phrases import first_few, plural
from frisk_core.render.html import STYLE, badge, escaped, page, table
from frisk_mcp.batch import model
from frisk_mcp.batch.model import ResultSummary, Settings

VERDICTS = (Verdict.FAIL, Verdict.INCONCLUSIVE, Verdict.WARN, Verdict.PASS)
SCORE_STEP = 10


class Tally:
    def __init__(self, total: int) -> None:
        self.total = total
        self.done = 0
        self.definitions = 0
        self.incomplete = 0
        self.exit_code = 0
        self.verdicts: Counter[Verdict] = Counter()
        # Each of these counts targets.
        self.scores = [0] * (100 // SCORE_STEP)
        self.rules: Counter[str] = Counter()
        self.gaps: Counter[str] = Counter()
        self.severities: dict[str, Severity] = {}
        self.riskiest: list[ResultSummary] = []
        self.unassessed: list[ResultSummary] = []

    @property
    def verdict(self) -> Verdict:
        return score.worst_verdict(self.verdicts)

    @property
    def flagged(self) -> int:
        return self.verdicts[Verdict.FAIL] + self.verdicts[Verdict.WARN]

    def add(self, brief: ResultSummary) -> None:
        self.done += 1
        self.definitions += brief.definitions
        self.exit_code = score.worst_exit_code((self.exit_code, brief.exit_code))
        self.verdicts[brief.verdict] += 1
        self.gaps.update(brief.gaps)
        for rule, severity in brief.rules:
            self.rules[rule] += 1
            self.severities[rule] = max(severity, self.severities.get(rule, severity))
        # Leave inconclusive targets out, as their low scores would look like good results.
        if brief.verdict is not Verdict.INCONCLUSIVE:
            self.scores[min(brief.risk_score, 99) // SCORE_STEP] += 1
        if brief.verdict in (Verdict.FAIL, Verdict.WARN):
            _keep(self.riskiest, brief, lambda b: (b.verdict is Verdict.WARN, -b.risk_score, b.id))
        if brief.failure:
            self.incomplete += 1
            _keep(self.unassessed, brief, lambda b: b.id)


def _keep(
    rows: list[ResultSummary], brief: ResultSummary, order: Callable[[ResultSummary], Any]
) -> None:
    bisect.insort(rows, brief, key=order)
    del rows[model.MAX_ROWS :]


_ROWS = 5


def counts_of(tally: Tally) -> str:
    return ", ".join(f"{tally.verdicts[v]:,} {v}" for v in VERDICTS if tally.verdicts[v])


def size_of(tally: Tally) -> str:
    return f"{plural(tally.total, 'target')}, {plural(tally.definitions, 'definition')}"


def rules_of(brief: ResultSummary) -> str:
    return first_few([rule for rule, _ in brief.rules], model.MAX_RULES_IN_ROW)


def gaps_of(tally: Tally) -> list[str]:
    gaps = sorted(tally.gaps.items())[: model.MAX_ROWS]
    return [f"{gap} for {plural(count, 'target')}" for gap, count in gaps]


def render_text(tally: Tally, results: Path) -> str:
    return "".join(f"{visible(line)}\n" for line in _lines(tally, results))


def _lines(tally: Tally, results: Path) -> Iterator[str]:
    for brief in tally.riskiest[:_ROWS]:
        yield f"{brief.verdict.upper()}  {brief.id} · risk {brief.risk_score} · {rules_of(brief)}"
    if tally.flagged > _ROWS:
        yield f"… and {tally.flagged - _ROWS:,} more that fail or warn"
    for brief in tally.unassessed[:_ROWS]:
        yield f"NOT ASSESSED  {brief.id} · {brief.failure}"
    if tally.incomplete > _ROWS:
        yield f"… and {tally.incomplete - _ROWS:,} more that were not fully assessed"
    if tally.flagged or tally.incomplete:
        yield ""
    yield f"{tally.verdict.upper()}  {size_of(tally)}: {counts_of(tally)}"
    yield from (f"  {gap}" for gap in gaps_of(tally))
    retry = " --retry tries again those not fully assessed." if tally.incomplete else ""
    yield f"  Each report is in {results}.{retry}"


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
    mode = "with --detonate" if settings.detonation_limits else "definitions only"
    body = [
        f'<header class="card {tally.verdict}">{badge(tally.verdict)}',
        f"<h2>{size_of(tally)}</h2><p>{counts_of(tally)}</p>",
        f'<p class="soft">{mode} · rule set {settings.ruleset}</p>',
        *(f'<p class="soft">{escaped(gap)}</p>' for gap in gaps_of(tally)),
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
    """Draw a bar chart. Each row is a label, a CSS class and a count."""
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
    for rule, count in commonest[: model.MAX_CHARTED_RULES]:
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
            (badge(b.verdict), named(b.id, f"risk {b.risk_score} · {rules_of(b)}"))
            for b in tally.riskiest
        ),
    )
    yield table(
        _heading("Not fully assessed", len(tally.unassessed), tally.incomplete),
        ((badge(b.verdict), named(b.id, b.failure)) for b in tally.unassessed),
    )


def _heading(title: str, shown: int, total: int) -> str:
    return title if shown == total else f"{title}: the first {shown} of {total:,}"
