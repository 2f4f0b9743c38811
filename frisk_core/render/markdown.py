"""The table of checks as Markdown, for a CI job's summary."""

from __future__ import annotations

from frisk_core.render import wording
from frisk_core.report import Report


def render_checks(report: Report) -> str:
    rows = [(outcome.value, check, evidence) for check, outcome, evidence in report.checks]
    rows += [
        (entry.status.value, entry.check, entry.reason)
        for entry in report.coverage
        if entry.reason and not any(entry.check == c and entry.reason in e for _, c, e in rows)
    ]
    lines = [
        f"### frisk: {report.verdict}",
        "",
        wording.as_markdown(f"{wording.title_of(report)} · {wording.tally_of(report)}"),
        "",
        "| Outcome | Check | Evidence |",
        "|---|---|---|",
        *(f"| {' | '.join(map(wording.as_markdown, row))} |" for row in rows),
    ]
    return "\n".join(lines) + "\n"
