"""A batch's summary for a terminal, and the wording that it shares with the page."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from frisk_cli.batching import limits
from frisk_cli.batching.model import Brief
from frisk_cli.batching.tally import VERDICTS, Tally
from frisk_core.phrases import first_few, plural
from frisk_core.visible import visible

_ROWS = 5


def counts_of(tally: Tally) -> str:
    return ", ".join(f"{tally.verdicts[v]:,} {v}" for v in VERDICTS if tally.verdicts[v])


def size_of(tally: Tally) -> str:
    return f"{plural(tally.total, 'target')}, {plural(tally.definitions, 'definition')}"


def rules_of(brief: Brief) -> str:
    return first_few([rule for rule, _ in brief.rules], limits.MAX_RULES_IN_ROW)


def gaps_of(tally: Tally) -> list[str]:
    gaps = sorted(tally.gaps.items())[: limits.MAX_ROWS]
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
