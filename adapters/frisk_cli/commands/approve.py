"""`frisk approve`."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import click

from frisk_cli import approval, console, lockfile, options
from frisk_cli.console import EXIT_FAIL, EXIT_INCONCLUSIVE
from frisk_cli.gather import Gathered
from frisk_cli.reporting import Reporter, first_failure
from frisk_cli.selection import ByName, Selection
from frisk_core.lock import Approval, Lock
from frisk_core.model import FriskError, Policy
from frisk_core.report import Report
from frisk_core.score import worst_exit_code
from frisk_core.visible import visible

_NEVER = "never"


def _last_day(ctx: click.Context, param: click.Parameter, text: str | None) -> str:
    if text in (None, _NEVER):
        return text or ""
    try:
        if re.fullmatch(r"[0-9]{1,4}d", text):
            return str(date.fromisoformat(approval.today()) + timedelta(days=int(text[:-1])))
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
def command(
    selection: Selection,
    reporter: Reporter,
    policy: Policy,
    lock_path: Path,
    yes: bool,
    by: str,
    reason: str,
    expires: str,
) -> int:
    """Show how a server differs from the lock, and accept the change.

    It takes the same targets as `frisk scan`. It refuses a server that could not be fully listed,
    and one that fails, unless a baseline accepts its findings.
    """
    options.refuse_clashes(selection, lock=lock_path)
    options.refuse_default_link("lock_path", lock_path)
    lock, asked = lockfile.load(lock_path), Approval(by, reason, expires)
    with reporter.progress() as progress:
        found = selection.gather(progress)
        alone = selection.judge(found, policy)
        # Drift that the policy lets through is still part of what is being approved.
        strict = replace(policy, allow=frozenset())
        by_name = ByName(lock.servers, lock.legacy)
        compared = selection.judge(found, strict, by_name, approval.today())
    for entry in selection.disabled:
        reporter.note(f"skipped {entry.name}: {entry.skipped}")
    if lock.legacy is not None:
        reporter.warn(f"{lock_path} was written by mcp-frisk. Approving replaces the whole file.")
    if expires != _NEVER and asked.is_expired(approval.today()):
        reporter.warn(f"{expires} is past, so `frisk verify` will fail.")
    codes, chosen, unasked = [0], [], False
    for one, report, diff in zip(found, alone, compared, strict=True):
        is_new = lock.legacy is None and approval.entry_of(lock, one) is None
        if not approval.is_approvable(report):
            _show(report if is_new else diff, reporter)
            codes.append(_refuse(report))
        elif approval.is_current(lock, one, report) and not any(asked):
            reporter.note(f"{one.name} is unchanged")
        else:
            _show(report if is_new else diff, reporter)
            lead = f"{one.name} is new, and" if is_new else f"apart from the lock, {one.name}"
            reporter.note(f"{lead} is a {report.verdict}")
            if not yes and not sys.stdin.isatty():
                unasked = True
            elif yes or _agrees(one.name):
                chosen.append((one, report))
            else:
                reporter.note(f"{one.name} was not approved")
                codes.append(EXIT_FAIL)
    if unasked:
        console.error("there is no terminal to ask on. Read the diff, then run again with --yes.")
        codes.append(EXIT_INCONCLUSIVE)
    if chosen:
        lockfile.update(lock_path, lambda now: _with_approved(now, lock, chosen, asked))
        reporter.note(f"approved {', '.join(one.name for one, _ in chosen)}: commit {lock_path}")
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


def _with_approved(
    now: Lock, shown: Lock, chosen: Sequence[tuple[Gathered, Report]], asked: Approval
) -> Lock:
    if now.legacy is not None and now == shown:
        now = Lock()
    for one, report in chosen:
        if now.servers.get(one.name) == shown.servers.get(one.name):
            now = approval.approve(now, one, report, approval=_completed(asked, shown, one))
        elif not approval.is_current(now, one, report):
            raise FriskError(
                f"another run changed the entry of {one.name}, so the diff shown is out of date. "
                "Nothing was approved; run `frisk approve` again."
            )
    return now


def _completed(asked: Approval, lock: Lock, found: Gathered) -> Approval:
    """Approving an update keeps the last day that was set, unless that has passed."""
    entry = approval.entry_of(lock, found)
    if entry and not asked.expires and not entry.approval.is_expired(approval.today()):
        return asked._replace(expires=entry.approval.expires)
    return asked._replace(expires="") if asked.expires == _NEVER else asked
