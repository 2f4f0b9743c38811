"""Scan servers, or verify them against the lock."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from frisk_core.model import FriskError, Policy, Severity, Verdict
from frisk_core.report import Report
from frisk_core.score import EXIT_FAIL
from frisk_mcp import lock_file
from frisk_mcp.selection import Result, Selection


def run_scan(selection: Selection, policy: Policy, progress: Callable[[str], None]) -> Result:
    evidence = selection.collect(progress)
    reports = selection.judge(evidence, policy)
    return Result(evidence, reports, selection.combine(reports))


def run_verify(
    selection: Selection,
    policy: Policy,
    lock_path: Path,
    progress: Callable[[str], None],
    *,
    run: bool = True,
) -> Result:
    """Compare each server with its approval. Without `run`, only its launch is compared."""
    try:
        lock = lock_file.load_existing_lock(lock_path)
    except FriskError as error:
        return selection.not_started("lock", str(error), policy)
    evidence = selection.collect(progress) if run else selection.read_launches()
    judged = selection.judge(evidence, policy, lock, lock_file.today())
    reports = [_with_verify_exit_code(report, policy) for report in judged]
    return Result(evidence, reports, selection.combine(reports))


def _with_verify_exit_code(report: Report, policy: Policy) -> Report:
    """Set the exit code: a touched decoy fails at any threshold, and approved warnings pass."""
    if any(f.rule.detector == "D8" and f.severity >= Severity.HIGH for f in report.findings):
        return replace(report, exit_code=EXIT_FAIL)
    if report.verdict is Verdict.WARN and policy.fail_on is None and report.warnings_approved:
        return replace(report, exit_code=0)
    return report
