"""`frisk scan`."""

from __future__ import annotations

from pathlib import Path

import click

from frisk_cli import options
from frisk_cli.reporting import Reporter
from frisk_cli.signing import Signer, sign_options
from frisk_core.model import FriskError, Policy
from frisk_mcp import approvals, baselines
from frisk_mcp.scans import run_scan
from frisk_mcp.selection import Selection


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
    or pypi:NAME. A PATH is a skill, a plugin, an .mcpb bundle or a folder of them. Options come
    before the target; everything after it goes to the server.

    \b
      frisk scan npx -y @modelcontextprotocol/server-filesystem .
      frisk scan pypi:mcp-server-time
      frisk scan --format json https://mcp.example.test/mcp
      frisk scan --file tools.json
      frisk scan --config .mcp.json
      frisk scan .claude/skills
    """
    signer.refuse_clashes(
        selection, lock=lock_path, output=reporter.output, save=save, write_baseline=write_baseline
    )
    reporter = reporter.about(selection, lock_path)
    with reporter.progress() as progress:
        result = run_scan(selection, policy, progress)
    report = result.report

    def lock_new_servers() -> None:
        try:
            options.refuse_default_link("lock_path", lock_path)
            approvals.lock_new_servers(lock_path, result, reporter.note)
        except FriskError as error:
            raise FriskError(f"{error}\nUse --lock FILE for another lock, or --no-lock.") from error

    writes = [lambda: result.evidence[0].save(save)]
    if write_baseline:
        report = baselines.with_baseline_exit_code(report)
        writes.append(lambda: baselines.accept(write_baseline, report, reporter.note))
    elif not no_lock:
        writes.append(lock_new_servers)
    return reporter.finish(report, *writes, lambda: signer.finish(report, reporter))
