"""`frisk approve`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

from frisk_cli import approval, console, lockfile, options
from frisk_cli.console import EXIT_FAIL, EXIT_INCONCLUSIVE
from frisk_cli.gather import Gathered
from frisk_cli.reporting import Reporter, first_failure
from frisk_cli.selection import ByName, Selection
from frisk_core.lock import Lock
from frisk_core.model import FriskError, Policy
from frisk_core.report import Report
from frisk_core.score import worst_exit_code
from frisk_core.visible import visible


@click.command("approve", cls=options.TargetCommand)
@options.screen_options
@options.policy_options
@options.target_options
@options.lock_option
@click.option("--yes", is_flag=True, help="Approve without asking. The diff is still shown.")
def command(
    selection: Selection, reporter: Reporter, policy: Policy, lock_path: Path, yes: bool
) -> int:
    """Show how a server differs from the lock, and accept the change.

    It takes the same targets as `frisk scan`. It refuses a server that could not be fully listed,
    and one that fails, unless a baseline accepts its findings.
    """
    options.refuse_clashes(selection, lock=lock_path)
    lock = lockfile.load(lock_path)
    with reporter.progress() as progress:
        found = selection.gather(progress)
        alone = selection.judge(found, policy)
        # Drift that the policy lets through is still part of what is being approved.
        strict = replace(policy, allow=frozenset())
        compared = selection.judge(found, strict, ByName(lock.servers, lock.legacy))
    for entry in selection.disabled:
        reporter.note(f"skipped {entry.name}: {entry.skipped}")
    if lock.legacy is not None:
        reporter.warn(f"{lock_path} was written by mcp-frisk. Approving replaces the whole file.")
    codes, chosen, unasked = [0], [], False
    for one, report, diff in zip(found, alone, compared, strict=True):
        if not approval.is_approvable(report):
            _show(diff, reporter)
            codes.append(_refuse(report))
        elif approval.is_current(lock, one):
            reporter.note(f"{one.name} is unchanged")
        else:
            _show(diff, reporter)
            reporter.note(f"apart from not matching the lock, {one.name} is a {report.verdict}")
            if not yes and not sys.stdin.isatty():
                unasked = True
            elif yes or _agrees(one.name):
                chosen.append(one)
            else:
                reporter.note(f"{one.name} was not approved")
                codes.append(EXIT_FAIL)
    if unasked:
        console.error("there is no terminal to ask on. Read the diff, then run again with --yes.")
        codes.append(EXIT_INCONCLUSIVE)
    if chosen:
        lockfile.update(lock_path, lambda now: _with_approved(now, lock, chosen))
        reporter.note(f"approved {', '.join(one.name for one in chosen)}: commit {lock_path}")
    return worst_exit_code(codes)


def _show(report: Report, reporter: Reporter) -> None:
    reporter.deliver(report)
    console.write_text("\n")


def _refuse(report: Report) -> int:
    if failure := first_failure(report):
        reason = f"its scan is inconclusive. Fix this first: {failure}"
    else:
        reason = (
            "it fails. If you have read its findings and accept them, record them with "
            "`frisk scan --write-baseline FILE`, then approve with --baseline FILE."
        )
    console.error(f"{report.name} can't be approved: {reason}")
    return EXIT_FAIL if approval.fails(report) else EXIT_INCONCLUSIVE


def _agrees(name: str) -> bool:
    console.write_error_stream(f"Approve {visible(name)} as shown above? [y/N] ")
    return sys.stdin.buffer.readline().strip().lower() in (b"y", b"yes")


def _with_approved(now: Lock, shown: Lock, chosen: Sequence[Gathered]) -> Lock:
    if now.legacy is not None and now == shown:
        now = Lock()
    for one in chosen:
        if now.servers.get(one.name) == shown.servers.get(one.name):
            now = approval.approve(now, one)
        elif not approval.is_current(now, one):
            raise FriskError(
                f"another run changed the entry of {one.name}, so the diff shown is out of date. "
                "Nothing was approved; run `frisk approve` again."
            )
    return now
