"""`frisk verify`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import click

from frisk_cli import approval, lockfile, options
from frisk_cli.console import EXIT_FAIL
from frisk_cli.reporting import Reporter
from frisk_cli.selection import Selection
from frisk_cli.servers import LocalServer
from frisk_core.model import FriskError, Policy, Severity, Verdict
from frisk_core.report import Report


@click.command("verify", cls=options.TargetCommand)
@options.report_options
@options.policy_options
@options.allow_option
@options.target_options
@options.save_option
@options.lock_option
@click.option(
    "--no-run", is_flag=True, help="Start nothing: compare only each launch and its local code."
)
def command(
    selection: Selection,
    reporter: Reporter,
    policy: Policy,
    save: Path | None,
    lock_path: Path,
    no_run: bool,
) -> int:
    """Fail if a server is unapproved, has changed, or touches a decoy.

    It takes the same targets as `frisk scan`, and never changes the lock. An unchanged server
    exits 0 despite the MEDIUM findings that it was approved with, unless --fail-on says otherwise.
    """
    server = selection.server
    if (
        isinstance(server, LocalServer)
        and len(server.argv) == 1
        and server.argv[0].lower().endswith(".json")
    ):
        raise click.UsageError(
            "a JSON file is not a command. Check a badge with `frisk badge verify FILE`, "
            "or a saved listing with --file FILE."
        )
    options.refuse_unused(("file", "save") if no_run else (), "with --no-run")
    options.refuse_clashes(selection, lock=lock_path, output=reporter.output, save=save)
    reporter = reporter.about(selection, lock_path)
    try:
        lock = lockfile.load_existing(lock_path)
    except FriskError as error:
        found = selection.not_started("lock", str(error))
        return reporter.finish(selection.whole(selection.judge(found, policy)))
    with reporter.progress() as progress:
        found = selection.read_launches() if no_run else selection.gather(progress)
        judged = selection.judge(found, policy, lock, approval.today())
    reports = [_gated(report, policy) for report in judged]
    return reporter.finish(selection.whole(reports), lambda: found[0].save(save))


def _gated(report: Report, policy: Policy) -> Report:
    if any(f.rule.detector == "D8" and f.severity >= Severity.HIGH for f in report.findings):
        return replace(report, exit_code=EXIT_FAIL)  # like drift, whatever --fail-on says
    if report.verdict is Verdict.WARN and policy.fail_on is None and report.warnings_approved:
        return replace(report, exit_code=0)  # approving a server accepts its warnings
    return report
