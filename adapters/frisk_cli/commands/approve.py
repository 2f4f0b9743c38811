"""`frisk approve`."""

from __future__ import annotations

import re
import sys
from datetime import date, timedelta
from pathlib import Path

import click

from frisk_cli import console, options
from frisk_cli.reporting import Reporter
from frisk_core.escape import visible
from frisk_core.lock import Approval, gaps
from frisk_core.model import Policy
from frisk_core.report import Report
from frisk_core.score import EXIT_FAIL, EXIT_INCONCLUSIVE, worst_exit_code
from frisk_mcp import approvals
from frisk_mcp.selection import Selection


def _last_day(ctx: click.Context, param: click.Parameter, text: str | None) -> str:
    if text in (None, approvals.NEVER):
        return text or ""
    try:
        if re.fullmatch(r"[0-9]{1,4}d", text):
            return str(date.fromisoformat(approvals.today()) + timedelta(days=int(text[:-1])))
        return str(date.fromisoformat(text))
    except ValueError:
        raise click.BadParameter("give a date as YYYY-MM-DD, days as 90d, or never.") from None


@click.command("approve", cls=options.TargetCommand)
@options.screen_options
@options.policy_options
@options.target_options
@options.lock_option
@click.option("--yes", is_flag=True, help="Approve without asking. The diff is still shown.")
@click.option("--by", default="", metavar="NAME", help="Record who approves it.")
@click.option("--reason", default="", metavar="TEXT", help="Record why.")
@click.option(
    "--expires",
    callback=_last_day,
    metavar="WHEN",
    help="The approval's last day, as YYYY-MM-DD, 90d or never.  [default: as before, or never]",
)
@click.option(
    "--accept-gap",
    "accepted_gaps",
    multiple=True,
    type=click.Choice(gaps.LISTS, case_sensitive=False),
    help="Approve a server that refuses this list, and record the gap. Repeatable.",
)
def command(
    selection: Selection,
    reporter: Reporter,
    policy: Policy,
    lock_path: Path,
    yes: bool,
    by: str,
    reason: str,
    expires: str,
    accepted_gaps: tuple[str, ...],
) -> int:
    """Show how a server differs from the lock, and accept the change.

    It takes the same targets as `frisk scan`. It refuses a server that could not be fully listed,
    unless --accept-gap names what is missing, and one that fails, unless a baseline accepts its
    findings.
    """
    options.refuse_clashes(selection, lock=lock_path)
    options.refuse_default_link("lock_path", lock_path)
    lock, asked = approvals.load_lock(lock_path), Approval(by, reason, expires)
    with reporter.progress() as progress:
        reviews = approvals.review(selection, policy, lock, progress, accepted_gaps)
    for entry in selection.disabled:
        reporter.note(f"skipped {entry.name}: {entry.skipped}")
    if lock.legacy is not None:
        reporter.warn(f"{lock_path} was written by mcp-frisk. Approving replaces the whole file.")
    if expires != approvals.NEVER and asked.is_expired(approvals.today()):
        reporter.warn(f"{expires} is past, so `frisk verify` will fail.")
    codes, chosen, unasked = [0], [], False
    for review in reviews:
        one, report, shown, is_new = review
        if not approvals.is_approvable(report):
            _show(shown, reporter)
            codes.append(_refuse(report))
        elif approvals.is_current(lock, one, report) and not any(asked):
            reporter.note(f"{one.name} is unchanged")
        else:
            _show(shown, reporter)
            lead = f"{one.name} is new, and" if is_new else f"apart from the lock, {one.name}"
            reporter.note(f"{lead} is a {report.verdict}")
            if not yes and not sys.stdin.isatty():
                unasked = True
            elif yes or _agrees(one.name):
                chosen.append(review)
            else:
                reporter.note(f"{one.name} was not approved")
                codes.append(EXIT_FAIL)
    if unasked:
        console.error("there is no terminal to ask on. Read the diff, then run again with --yes.")
        codes.append(EXIT_INCONCLUSIVE)
    if chosen:
        approvals.approve(lock_path, lock, chosen, asked)
        names = ", ".join(review.evidence.name for review in chosen)
        reporter.note(f"approved {names}: commit {lock_path}")
    return worst_exit_code(codes)


def _show(report: Report, reporter: Reporter) -> None:
    reporter.deliver(report)
    console.write_text("\n")


def _refuse(report: Report) -> int:
    if failure := report.failure:
        reason = f"its scan is inconclusive. Fix this first: {failure}"
    else:
        reason = (
            "it fails. If you have read its findings and accept them, record them with "
            "`frisk scan --write-baseline FILE`, then approve with --baseline FILE."
        )
    console.error(f"{report.name} can't be approved: {reason}")
    return EXIT_FAIL if approvals.fails(report) else EXIT_INCONCLUSIVE


def _agrees(name: str) -> bool:
    console.write_error_stream(f"Approve {visible(name)} as shown above? [y/N] ")
    return sys.stdin.buffer.readline().strip().lower() in (b"y", b"yes")
