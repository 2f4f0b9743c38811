"""`frisk verify`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import click

from frisk_cli import lockfile, options
from frisk_cli.console import EXIT_FAIL
from frisk_cli.gather import Gathered, gather
from frisk_cli.identity import without_home
from frisk_cli.reporting import Reporter
from frisk_cli.servers import Server
from frisk_core.lock import is_locked
from frisk_core.model import Coverage, FriskError, Policy, Severity, Status, Verdict


@click.command("verify", cls=options.TargetCommand)
@options.report_options
@options.target_options
@options.save_option
@options.lock_option
def command(
    server: Server, reporter: Reporter, policy: Policy, save: Path | None, lock_path: Path
) -> int:
    """Fail if a server has changed since it was locked, or touches a decoy.

    It takes the same targets as `frisk scan`, and never changes the lock. An unchanged server
    exits 0 despite the MEDIUM findings that it was approved with, unless --fail-on says otherwise.
    """
    options.refuse_clashes(server, lock=lock_path, output=reporter.output, save=save)
    reporter = reporter.anchored_at(lock_path)
    try:
        lock = lockfile.load_existing(lock_path)
    except FriskError as error:
        found = Gathered.before_contact(server)
        found.note(Coverage("lock", Status.FAILED, without_home(str(error))))
        return reporter.finish(found.judge(policy))
    with reporter.progress() as progress:
        found = gather(server, progress)
        # A package that couldn't be fetched has no name yet, so it can't be called unapproved.
        unnamed = found.unreached and found.name not in lock.servers
        report = found.judge(policy, None if unnamed else lock)
    if any(f.rule.detector == "D8" and f.severity >= Severity.HIGH for f in report.findings):
        report = replace(report, exit_code=EXIT_FAIL)  # like drift, whatever --fail-on says
    elif (
        report.verdict is Verdict.WARN
        and policy.fail_on is None
        and all(is_locked(f) for f in report.findings if f.severity >= Severity.MEDIUM)
    ):
        report = replace(report, exit_code=0)  # approving a server accepts its warnings
    return reporter.finish(report, lambda: found.save(save))
