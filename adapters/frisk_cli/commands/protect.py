"""`frisk protect`."""

from __future__ import annotations

from pathlib import Path

import click

from frisk_cli import console, options
from frisk_cli.reporting import Reporter
from frisk_core.escape import visible
from frisk_core.score import EXIT_FAIL
from frisk_mcp import configs, policies
from frisk_mcp.runs import protection


@click.command("protect")
@options.config_option
@click.option("--discover", is_flag=True, help="Take the servers of every config found here.")
@click.option("--server", "only", metavar="NAME", help="Take only this server of the configs.")
@options.lock_option
@click.option("--policy", type=options.OUTPUT_PATH, help="The file that sets warn_on_results.")
@click.option("--undo", is_flag=True, help="Take `frisk run` out of the entries again.")
@click.option("--yes", is_flag=True, help="Write without asking. The diff is still shown.")
@options.screen_options
def command(
    reporter: Reporter,
    config: Path | None,
    discover: bool,
    only: str | None,
    lock_path: Path,
    policy: Path | None,
    undo: bool,
    yes: bool,
) -> int:
    """Wrap a client's approved servers in `frisk run`.

    It shows the change first, keeps comments and other settings, and makes a backup.

    \b
      frisk protect --config .mcp.json
      frisk protect --discover --undo
    """
    if discover == (config is not None):
        raise click.UsageError("name one target: --config FILE or --discover.")
    if policy:
        policies.load(policy)
    names = [] if only is None else [only]
    entries = configs.load(config, only=names) if config else configs.discover(only=names)
    changes = protection.plan(entries, None if undo else lock_path, policy, reporter.note)
    code = 0
    for change in changes:
        console.write_text("".join(f"{visible(line)}\n" for line in change.diff.split("\n")))
        for name, allowed in change.wrapped:
            if not allowed.target.url:
                words = "; ".join(allowed.permissions.in_words()) or "reach no host"
                reporter.note(f"{name} may use the folders in its arguments, and {words}")
        if yes or console.agrees(f"Change {change.path} as shown above?"):
            backup = protection.apply(change)
            reporter.note(f"changed {change.path}: restart its client. The backup is {backup}")
        else:
            code = EXIT_FAIL
    if not changes:
        reporter.note("nothing was changed")
    return code
