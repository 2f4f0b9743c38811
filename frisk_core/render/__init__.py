"""Render a report. Every format escapes the server's text, so it can't act as markup."""

from __future__ import annotations

from collections.abc import Mapping

from frisk_core.escape import without_ci_commands
from frisk_core.model import FriskError
from frisk_core.report import MultiReport, Report

__all__ = ["render"]


def render(
    report: Report | MultiReport,
    format: str = "human",
    *,
    color: bool = False,
    anchors: Mapping[str, tuple[str, int]] | None = None,
) -> str:
    """Write a report as "human", "json", "sarif" or "html".

    `color` adds ANSI colour to the human format. `anchors` maps a server's name to the file and
    line that its SARIF results point at; the path is relative to the repository's root.
    """
    text = _render(report, format, color, anchors or {})
    # HTML is not escaped for CI logs, because a browser would show the escapes literally.
    return text if format == "html" else without_ci_commands(text)


def _render(
    report: Report | MultiReport, format: str, color: bool, anchors: Mapping[str, tuple[str, int]]
) -> str:
    if type(report) not in (Report, MultiReport) and format in ("human", "sarif", "html"):
        from frisk_core.comparison.model import Comparison
        from frisk_core.render.comparison import render_comparison

        if isinstance(report, Comparison):
            return render_comparison(report, format, color, anchors)
    # A run needs one format, so only that one is imported.
    if format == "human":
        from frisk_core.render.human import render_human

        return render_human(report, color)
    if format == "json":
        from frisk_core.json_text import write_json

        return write_json(report.to_dict())
    if format == "sarif":
        from frisk_core.render.sarif import render_sarif

        return render_sarif(report, anchors)
    if format == "html":
        from frisk_core.render.html import render_html

        return render_html(report)
    raise FriskError(f"unknown format {format!r}; choose human, json, sarif or html")
