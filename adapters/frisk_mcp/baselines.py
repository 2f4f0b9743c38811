"""Read and write a baseline file."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from frisk_core import score
from frisk_core.ingest import has_comments, load_edited
from frisk_core.lock import baseline, is_complete
from frisk_core.lock.baseline import is_waivable
from frisk_core.model import BaselineEntry, FriskError, Inventory, Verdict
from frisk_core.phrases import plural
from frisk_core.report import MultiReport, Report
from frisk_mcp.policies import UNWAIVABLE
from frisk_system import files

_AnyReport = TypeVar("_AnyReport", Report, MultiReport, Report | MultiReport)


def load(path: Path) -> frozenset[BaselineEntry]:
    data = files.read(path)
    try:
        return baseline.loads(data)
    except FriskError as error:
        raise FriskError(f"{path}: {error}\nThe file was left as it is.") from error


def write(path: Path, report: Report | MultiReport) -> int:
    """Write the report's waivable findings to the baseline, and return their entry count.

    The entries of servers that were not scanned, and of checks that did not run, are kept.
    """
    servers = report.servers if isinstance(report, MultiReport) else (report,)
    scanned = [server for server in servers if server.verdict is not Verdict.SKIPPED]
    for server in scanned:
        if not is_complete(Inventory(coverage=server.coverage)):
            raise FriskError(
                f"{path} was not written, as the scan of {server.name or 'the server'} is "
                "incomplete. Fix what the scan reports and try again."
            )
    entries = {
        baseline.entry_of(finding, server.name)
        for server in scanned
        for finding in (*server.findings, *server.accepted)
        if baseline.is_waivable(finding.rule)
    }
    covered = {server.name: server.coverage for server in scanned}
    if isinstance(report, Report):
        covered[""] = report.coverage
    with files.exclusive(path):
        if not os.path.isfile(path):
            files.write(path, baseline.dumps(entries))
            return len(entries)
        before = load(path)
        kept = {
            entry
            for entry in before
            if entry.server not in covered or not baseline.was_checked(entry, covered[entry.server])
        }
        old = files.read(path)
        if kept | entries != before or not has_comments(old):
            files.refuse_losing_comments(path)
            files.write(path, baseline.dumps(kept | entries, load_edited(old).get("note")))
    return len(entries)


def with_baseline_exit_code(report: _AnyReport) -> _AnyReport:
    """Return the report with an exit code that counts only findings no baseline can accept."""
    if isinstance(report, MultiReport):
        return MultiReport.of([with_baseline_exit_code(server) for server in report.servers])
    lasting = [finding for finding in report.findings if not is_waivable(finding.rule)]
    return replace(
        report, exit_code=score.score_findings(lasting, report.coverage, report.policy)[2]
    )


def accept(path: Path, report: Report | MultiReport, note: Callable[[str], None]) -> None:
    """Write the baseline, and tell `note` what it accepts."""
    count = write(path, report)
    note(f"accepted {plural(count, 'finding')}: use --baseline {path}")
    if report.exit_code:
        note(f"warning: {UNWAIVABLE} can't be accepted, and still count.")
