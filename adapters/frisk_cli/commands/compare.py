"""`frisk compare`."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from frisk_cli import options, paths
from frisk_cli.options.driving import calls_option
from frisk_cli.reporting import Reporter
from frisk_cli.selection import Selection
from frisk_cli.servers import LocalServer
from frisk_core.model import Policy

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
    timeout: float,
    fetch_timeout: float,
    env: tuple[str, ...],
    mount: tuple[Path, ...],
    backend: str | None,
    image: str | None,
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
    from frisk_cli import comparing
    from frisk_cli.auditing import Scope, main_file
    from frisk_core.comparison.judge import compare

    reports = [text for text in (old, new) if comparing.is_report(text)]
    options.refuse_unused(_FOR_A_RUN if len(reports) == 2 else (), "with two saved reports")
    options.refuse_unused(() if reports else ("server",), "without a saved report")
    options.refuse_unused(("calls",) if no_detonate else (), "with --no-detonate")
    options.refuse_clashes(Selection(), output=reporter.output)
    if reporter.output and os.path.realpath(reporter.output) in map(os.path.realpath, (old, new)):
        raise click.UsageError("--output names a file that is being compared. Change it.")
    granted = options.granted_variables(env)
    settings = LocalServer(start, granted, mount, backend, timeout, fetch_timeout, image=image)
    scope = Scope(settings, arguments)
    sides = []
    with reporter.progress() as progress:
        for which, text in (("old", old), ("new", new)):
            if text in reports:
                sides.append(comparing.saved(text, server))
            else:
                show = partial(_show, progress, which)
                rounds = 0 if no_detonate else calls
                sides.append(comparing.observed(text, scope, rounds, policy, show))
        comparison = compare(sides[0], sides[1], policy)
    anchor = paths.portable_word(new) if new in reports else main_file(sides[1].target.file)
    if anchor:
        reporter = replace(reporter, anchors={comparison.name: (anchor, 1)})
    return reporter.finish(comparison)


def _show(progress: Callable[[str], None], which: str, step: str) -> None:
    progress(f"[{which}] {step}")
