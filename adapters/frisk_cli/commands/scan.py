"""`frisk scan`."""

from __future__ import annotations

from pathlib import Path

import click

from frisk_cli import lockfile, options
from frisk_cli.gather import Gathered, gather
from frisk_cli.reporting import Reporter
from frisk_cli.servers import Server
from frisk_core.detectors import rug_pull
from frisk_core.lock import Lock
from frisk_core.model import FriskError, Policy, Status, Verdict
from frisk_core.report import Report


@click.command("scan", cls=options.TargetCommand)
@options.report_options
@options.target_options
@options.save_option
@options.lock_option
@click.option("--no-lock", is_flag=True, help="Neither read nor write the lock.")
def command(
    server: Server,
    reporter: Reporter,
    policy: Policy,
    save: Path | None,
    lock_path: Path,
    no_lock: bool,
) -> int:
    """Check what a server advertises, and lock it if it is new.

    A command runs in a sandbox, with no network and a home full of decoys. Options come before
    the target; everything after it goes to the server.

    \b
      frisk scan npx -y @modelcontextprotocol/server-filesystem .
      frisk scan --format json https://mcp.example.test/mcp
      frisk scan --file tools.json
    """
    options.refuse_clashes(server, lock=lock_path, output=reporter.output, save=save)
    reporter = reporter.anchored_at(lock_path)
    with reporter.progress() as progress:
        found = gather(server, progress)
        report = found.judge(policy)
    writes = [lambda: found.save(save)]
    if not no_lock:
        writes.append(lambda: _lock_if_new(lock_path, found, report, reporter))
    return reporter.finish(report, *writes)


def _lock_if_new(path: Path, found: Gathered, report: Report, reporter: Reporter) -> None:
    complete = all(entry.status is not Status.FAILED for entry in report.coverage)
    approved = complete and report.verdict is not Verdict.FAIL and report.exit_code < 2

    def add(lock: Lock) -> Lock:
        if found.name in lock.servers:
            return lock
        return lock.with_server(found.name, found.redacted(), found.target)

    try:
        lock = lockfile.load(path)
        if found.name not in lock.servers and approved and lockfile.update(path, add):
            reporter.note(f"added {found.name} to {path}")
    except FriskError as error:
        raise FriskError(f"{error}\nUse --lock FILE for another lock, or --no-lock.") from error
    if complete and found.name in lock.servers and _differs(lock, found):
        reporter.warn(
            f"{found.name} differs from its entry in {path}, which was left as it is. "
            "`frisk verify` on the same target shows what changed. "
            "If it is another server, give it a --name."
        )


def _differs(lock: Lock, found: Gathered) -> bool:
    return bool(rug_pull.check(lock, found.name, found.redacted(), found.target, lambda _: []))
