"""`frisk scan`."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import click

from frisk_cli import accepting, approval, lockfile, options
from frisk_cli.gather import Gathered
from frisk_cli.reporting import Reporter, first_failure
from frisk_cli.selection import Selection
from frisk_cli.signing import Signer, sign_options
from frisk_core.lock import Lock
from frisk_core.model import FriskError, Policy, Verdict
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
    """Check what a server advertises, and lock a new one that passes.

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
        whole = accepting.all_once_accepted(whole)
        writes.append(lambda: accepting.accept(write_baseline, whole, reporter))
    elif not no_lock:
        writes.append(lambda: _lock_the_new(lock_path, found, reports, reporter))
    return reporter.finish(whole, *writes, lambda: signer.finish(whole, reporter))


def _lock_the_new(
    path: Path, found: Sequence[Gathered], reports: Sequence[Report], reporter: Reporter
) -> None:
    judged = list(zip(found, reports, strict=True))
    added: list[str] = []

    def add(lock: Lock) -> Lock:
        new = [pair for pair in judged if approval.entry_of(lock, pair[0]) is None]
        for one, report in new:
            if approval.passes(report):
                lock = approval.approve(lock, one, report)
                added.append(one.name)
        return lock

    try:
        options.refuse_default_link("lock_path", path)
        lock = lockfile.load(path)
        if lock.legacy is not None:
            reporter.warn(
                f"{path} is mcp-frisk's, so nothing was added. `frisk approve` replaces it."
            )
            return
        is_new = [approval.entry_of(lock, one) is None for one in found]
        if any(map(approval.passes, compress(reports, is_new))) and lockfile.update(path, add):
            reporter.note(f"added {', '.join(added)} to {path}")
    except FriskError as error:
        raise FriskError(f"{error}\nUse --lock FILE for another lock, or --no-lock.") from error
    for (one, report), has_no_entry in zip(judged, is_new, strict=True):
        if has_no_entry and report.verdict is Verdict.WARN:
            reporter.note(
                f"{one.name} warns, so it was not added to {path}. "
                "If you accept its findings, run `frisk approve` on the same target."
            )
        elif not (has_no_entry or first_failure(report) or approval.is_unchanged(lock, one)):
            reporter.warn(
                f"{one.name} differs from its entry in {path}, which was left as it is. "
                "`frisk verify` on the same target shows what changed, and `frisk approve` "
                "accepts it. If it is another server, give it another name."
            )
