"""`frisk verify`."""

from __future__ import annotations

from pathlib import Path

import click

from frisk_cli import options
from frisk_cli.reporting import Reporter
from frisk_core.model import Policy
from frisk_mcp.scans import run_verify
from frisk_mcp.selection import Selection
from frisk_mcp.servers import LocalServer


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
    with reporter.progress() as progress:
        result = run_verify(selection, policy, lock_path, progress, run=not no_run)
    return reporter.finish(result.report, lambda: result.evidence[0].save(save))
