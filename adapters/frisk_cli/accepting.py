"""`--write-baseline`, for the commands that have it."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from frisk_cli import baselines
from frisk_cli.policies import UNWAIVABLE
from frisk_cli.reporting import Reporter
from frisk_core import score
from frisk_core.baseline import is_waivable
from frisk_core.phrases import plural
from frisk_core.report import MultiReport, Report


def all_once_accepted(report: Report | MultiReport) -> Report | MultiReport:
    if isinstance(report, MultiReport):
        return MultiReport.of(list(map(once_accepted, report.servers)))
    return once_accepted(report)


def once_accepted(report: Report) -> Report:
    """Writing a baseline exits 0, unless it leaves something that no baseline can accept."""
    lasting = [finding for finding in report.findings if not is_waivable(finding.rule)]
    return replace(report, exit_code=score.judge(lasting, report.coverage, report.policy)[2])


def accept(path: Path, report: Report | MultiReport, reporter: Reporter) -> None:
    count = baselines.write(path, report)
    reporter.note(f"accepted {plural(count, 'finding')}: use --baseline {path}")
    if report.exit_code:
        reporter.warn(f"{UNWAIVABLE} can't be accepted, and still count.")
