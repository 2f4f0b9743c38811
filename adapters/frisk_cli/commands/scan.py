"""`frisk scan`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import click

from frisk_cli import accepting, approval, lockfile, options
from frisk_cli.gather import Gathered
from frisk_cli.reporting import Reporter, first_failure
from frisk_cli.selection import Selection
from frisk_cli.signing import Signer, sign_options
from frisk_core.lock import Lock
from frisk_core.model import FriskError, Policy
from frisk_core.report import Report


@click.command("scan", cls=options.TargetCommand)
@options.report_options
@options.policy_options
@options.target_options
@options.save_option
@options.lock_option
@options.no_lock_option
@options.write_baseline_option
@sign_options
def command(
    selection: Selection,
    reporter: Reporter,
    policy: Policy,
    signer: Signer,
    save: Path | None,
    lock_path: Path,
    no_lock: bool,
    write_baseline: Path | None,
) -> int:
    """Check what a server advertises, and lock it if it is new.

    A command runs in a sandbox, with no network and a home full of decoys. A PACKAGE is npm:NAME
    or pypi:NAME. Options come before the target; everything after it goes to the server.

    \b
      frisk scan npx -y @modelcontextprotocol/server-filesystem .
      frisk scan pypi:mcp-server-time
      frisk scan --format json https://mcp.example.test/mcp
      frisk scan --file tools.json
      frisk scan --config .mcp.json
    """
    signer.refuse_clashes(
        selection, lock=lock_path, output=reporter.output, save=save, write_baseline=write_baseline
    )
    reporter = reporter.about(selection, lock_path)
    with reporter.progress() as progress:
        found = selection.gather(progress)
        reports = selection.judge(found, policy)
    whole = selection.whole(reports)
    writes = [lambda: found[0].save(save)]
    if write_baseline:
        whole = selection.whole([accepting.once_accepted(report) for report in reports])
        writes.append(lambda: accepting.accept(write_baseline, whole, reporter))
    elif not no_lock:
        writes.append(lambda: _lock_the_new(lock_path, found, reports, reporter))
    return reporter.finish(whole, *writes, lambda: signer.finish(whole, reporter))


def _lock_the_new(
    path: Path, found: Sequence[Gathered], reports: Sequence[Report], reporter: Reporter
) -> None:
    judged = list(zip(found, reports, strict=True))
    fit = [one for one, report in judged if approval.is_approvable(report)]
    added: list[str] = []

    def add(lock: Lock) -> Lock:
        for one in fit:
            if one.name not in lock.servers:
                lock = approval.approve(lock, one)
                added.append(one.name)
        return lock

    try:
        lock = lockfile.load(path)
        if lock.legacy is not None:
            reporter.warn(
                f"{path} is mcp-frisk's, so nothing was added. `frisk approve` replaces it."
            )
            return
        if any(one.name not in lock.servers for one in fit) and lockfile.update(path, add):
            reporter.note(f"added {', '.join(added)} to {path}")
    except FriskError as error:
        raise FriskError(f"{error}\nUse --lock FILE for another lock, or --no-lock.") from error
    for one, report in judged:
        is_comparable = one.name in lock.servers and not first_failure(report)
        if is_comparable and not approval.is_current(lock, one):
            reporter.warn(
                f"{one.name} differs from its entry in {path}, which was left as it is. "
                "`frisk verify` on the same target shows what changed, and `frisk approve` "
                "accepts it. If it is another server, give it another name."
            )
