"""`frisk compare`."""

from __future__ import annotations

import os
from dataclasses import replace

import click

from frisk_cli import options
from frisk_cli.options.servers import calls_option
from frisk_cli.reporting import Reporter
from frisk_core.model import Policy
from frisk_mcp.selection import Selection
from frisk_mcp.servers import ServerOptions
from frisk_system import files

_FOR_A_RUN = ("start", "arguments", "no_detonate", "calls", "env", "mount", "backend", "image")


@click.command("compare")
@options.report_options
@options.policy_options
@options.allow_option
@click.argument("old", type=options.MAYBE_PATH)
@click.argument("new", type=options.MAYBE_PATH)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[-- ARGUMENTS...]")
@click.option("--no-detonate", is_flag=True, help="Call no tool, and don't compare behaviour.")
@calls_option
@options.start_option
@click.option("--server", default="", metavar="NAME", help="Which server of a saved report.")
@options.sandbox_options
def command(
    reporter: Reporter,
    policy: Policy,
    old: str,
    new: str,
    arguments: tuple[str, ...],
    no_detonate: bool,
    calls: int,
    start: tuple[str, ...],
    server: str,
    settings: ServerOptions,
) -> int:
    """Say what an update changes, before you take it.

    It compares definitions, dependencies, install scripts and behaviour. OLD and NEW are each
    npm:NAME, pypi:NAME, a folder, an archive, a git URL or a saved JSON report. A server runs only
    in a sandbox, with any ARGUMENTS added to its command. No lock is used.

    \b
      frisk compare npm:notes-server@1.4.0 npm:notes-server@1.5.0
      frisk compare --no-detonate pypi:notes-server==1.4.0 .
      frisk compare before.json after.json
    """
    from frisk_mcp.audits import main_file
    from frisk_mcp.audits.parts import AuditOptions
    from frisk_mcp.comparison import is_report, run_comparison

    reports = [text for text in (old, new) if is_report(text)]
    options.refuse_unused(_FOR_A_RUN if len(reports) == 2 else (), "with two saved reports")
    options.refuse_unused(() if reports else ("server",), "without a saved report")
    options.refuse_unused(("calls",) if no_detonate else (), "with --no-detonate")
    options.refuse_clashes(Selection(), output=reporter.output)
    if reporter.output and os.path.realpath(reporter.output) in map(os.path.realpath, (old, new)):
        raise click.UsageError("--output names a file that is being compared. Change it.")
    scope = AuditOptions(settings.local(start), arguments)
    with reporter.progress() as progress:
        rounds = 0 if no_detonate else calls
        result = run_comparison(old, new, scope, rounds, policy, progress, server)
    anchor = files.portable_word(new) if new in reports else main_file(result.new.target.file)
    if anchor:
        reporter = replace(reporter, anchors={result.name: (anchor, 1)})
    return reporter.finish(result)
