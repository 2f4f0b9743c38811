"""`frisk approve`."""

from __future__ import annotations

import re
import sys
from datetime import date, timedelta
from pathlib import Path

import click

from frisk_cli import console, options
from frisk_cli.options.permissions import allow_folder_option
from frisk_cli.reporting import Reporter
from frisk_core.lock import Approval, gaps
from frisk_core.lock.permissions import Permissions
from frisk_core.model import Policy
from frisk_core.report import Report
from frisk_core.score import EXIT_FAIL, EXIT_INCONCLUSIVE, worst_exit_code
from frisk_mcp import approvals, lock_file, permissions
from frisk_mcp.selection import Selection


def _last_day(ctx: click.Context, param: click.Parameter, text: str | None) -> str:
    if text in (None, approvals.NEVER):
        return text or ""
    try:
        if re.fullmatch(r"[0-9]{1,4}d", text):
            return str(date.fromisoformat(lock_file.today()) + timedelta(days=int(text[:-1])))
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
@allow_folder_option
def command(
    selection: Selection | None,
    reporter: Reporter,
    policy: Policy,
    lock_path: Path,
    yes: bool,
    by: str,
    reason: str,
    expires: str,
    accepted_gaps: tuple[str, ...],
    allow_folder: tuple[str, ...],
) -> int:
    """Show how a server differs from the lock, and accept the change.

    It takes the same targets as `frisk scan`. It refuses a server that could not be fully listed,
    unless --accept-gap names what is missing, and one that fails, unless a baseline accepts its
    findings.

    It also allows, under `frisk run`, the hosts and folders that a detonation proposed. With --name
    and no target, it changes only those permissions.

    \b
      frisk approve --config .mcp.json
      frisk approve --name notes --allow-host api.example.test:443
    """
    given = click.get_current_context().params
    wanted = permissions.asked_for(given["allow_host"], allow_folder)
    options.refuse_default_link("lock_path", lock_path)
    if selection is None:
        return _allow(lock_path, given["name"], wanted, reporter, yes=yes)
    options.refuse_clashes(selection, lock=lock_path)
    lock, asked = lock_file.load_lock(lock_path), Approval(by, reason, expires)
    with reporter.progress() as progress:
        reviews = approvals.review(selection, policy, lock, progress, accepted_gaps, wanted)
    for entry in selection.disabled:
        reporter.note(f"skipped {entry.name}: {entry.skipped}")
    if lock.legacy is not None:
        reporter.warn(f"{lock_path} was written by mcp-frisk. Approving replaces the whole file.")
    if expires != approvals.NEVER and asked.is_expired(lock_file.today()):
        reporter.warn(f"{expires} is past, so `frisk verify` will fail.")
    codes, chosen, unasked = [0], [], False
    for review in reviews:
        one, report, shown, is_new, allowed, added = review
        if not approvals.is_approvable(report):
            _show(shown, reporter)
            codes.append(_refuse(report))
        elif approvals.is_current(lock, one, report) and not (any(asked) or added):
            reporter.note(f"{one.name} is unchanged")
        else:
            _show(shown, reporter)
            _show_permissions(allowed, added)
            lead = f"{one.name} is new, and" if is_new else f"if {one.name} is approved,"
            reporter.note(f"{lead} its verdict is {report.verdict}")
            if one.target.sandbox and any(finding.drift for finding in shown.findings):
                reporter.note("no tool was called: `frisk detonate` shows what they do")
            if not yes and not sys.stdin.isatty():
                unasked = True
            elif yes or console.agrees(f"Approve {one.name} as shown above?"):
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


def _allow(path: Path, name: str, wanted: Permissions, reporter: Reporter, *, yes: bool) -> int:
    entry = permissions.entry_named(lock_file.load_existing_lock(path), name)
    # Only what was typed is added, so that a pasted command does no more than it says.
    added = (wanted or entry.proposed).minus(entry.permissions)
    _show_permissions(entry.permissions, added)
    if not added:
        reporter.note(f"{name} is unchanged")
    elif yes or console.agrees(f"Approve {name} as shown above?"):
        permissions.add_to_entry(path, name, added)
        reporter.note(f"approved {name}: commit {path}, and restart the server")
    else:
        reporter.note(f"{name} was not approved")
        return EXIT_FAIL
    return 0


def _show_permissions(allowed: Permissions, added: Permissions) -> None:
    lines = [*allowed.in_words(), *(f"{line} (new)" for line in added.in_words())]
    if lines:
        console.write_text(
            "Under `frisk run`, it may:\n" + "".join(f"  {one}\n" for one in lines) + "\n"
        )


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
