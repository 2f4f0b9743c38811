"""`frisk batch`."""

from __future__ import annotations

import os
from pathlib import Path

import click

from frisk_cli import console, files, options
from frisk_cli.batching import limits
from frisk_cli.options.driving import calls_option
from frisk_cli.reporting import Reporter
from frisk_cli.selection import Selection
from frisk_cli.servers import DEFAULT_FETCH_TIMEOUT, DEFAULT_TIMEOUT
from frisk_client.driving import limits as driving
from frisk_client.driving.plan import Pace
from frisk_core import score
from frisk_core.model import FriskError, Policy


@click.command("batch")
@click.argument("source", metavar="LIST", type=options.MAYBE_PATH)
@click.option(
    "--output",
    type=options.OUTPUT_PATH,
    default="frisk-results.jsonl",
    help="The results, one a line, which a rerun goes on from.  [default: frisk-results.jsonl]",
)
@click.option("--html", type=options.OUTPUT_PATH, help="Write a summary with charts to this file.")
@options.screen_options
@options.policy_options
@click.option("--retry", is_flag=True, help="Try again the targets that were not fully assessed.")
@click.option("--restart", is_flag=True, help="Move the earlier results aside, and start over.")
@click.option(
    "--jobs",
    type=options.Whole(1, limits.MAX_JOBS),
    help="How many targets to take at once.  [default: one for each core]",
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster instead.")
@click.option("--detonate", is_flag=True, help="Call each package's tools, and judge what it does.")
@calls_option
@options.seconds_option("--timeout", DEFAULT_TIMEOUT, "Limit on starting and listing one server.")
@options.seconds_option(
    "--fetch-timeout", DEFAULT_FETCH_TIMEOUT, "Limit on downloading one package."
)
@options.seconds_option(
    "--run-timeout", driving.RUN_SECONDS, "Limit on one detonation, once it is installed."
)
@options.seconds_option(
    "--target-timeout",
    0,
    f"Limit on one target. 0 is its other limits plus {limits.JUDGING_SECONDS:g}.",
    or_zero=True,
)
@options.backend_option
@options.image_option
def command(
    source: str,
    output: Path,
    html: Path | None,
    reporter: Reporter,
    policy: Policy,
    retry: bool,
    restart: bool,
    jobs: int | None,
    scheduler: str | None,
    detonate: bool,
    calls: int,
    timeout: float,
    fetch_timeout: float,
    run_timeout: float,
    target_timeout: float,
    backend: str | None,
    image: str | None,
) -> int:
    """Scan or detonate a long list of servers.

    LIST has one target a line: a saved listing, npm:NAME, pypi:NAME or a URL. It can also be JSON
    Lines, a folder of listings, or - for standard input. No target gets your variables or token.

    \b
      frisk batch servers.txt --html summary.html
      frisk batch listings/ --output results.jsonl --jobs 8
      frisk batch packages.txt --detonate --scheduler tcp://dask.example.test:8786
    """
    from frisk_cli.batching import cluster, pools
    from frisk_cli.batching.model import Settings
    from frisk_cli.batching.page import render_page
    from frisk_cli.batching.results import aside_of
    from frisk_cli.batching.running import run_batch
    from frisk_cli.batching.summary import render_text

    if scheduler:
        options.refuse_unused(["jobs"], "with --scheduler")
    if scheduler is not None and not scheduler.strip():
        raise click.UsageError("--scheduler takes an address, as in tcp://HOST:8786.")
    if not detonate:
        options.refuse_unused(["calls", "run_timeout"], "without --detonate")
    options.refuse_clashes(Selection(), output=output, html=html)
    options.refuse_default_link("output", output)
    if aside_of(output).is_symlink():
        raise FriskError(f"{aside_of(output)} is a link, so it was left alone. Remove it.")
    for written in filter(None, (output, html, aside_of(output))):
        if os.path.realpath(written) == os.path.realpath(source):
            raise click.UsageError(f"{written} is the list, and would be overwritten. Rename one.")
    pace = Pace(calls, run_timeout=run_timeout) if detonate else None
    settings = Settings(timeout, fetch_timeout, target_timeout, backend, image, pace).under(policy)
    if scheduler:
        workers = cluster.connect(scheduler, settings)
    else:
        workers = pools.local(jobs or pools.cores(), settings)
    tally = run_batch(source, output, settings, workers, reporter, retry=retry, restart=restart)
    try:
        console.write_text(render_text(tally, output))
        if html:
            files.write(html, render_page(tally, settings))
            reporter.note(f"{tally.verdict}: the summary is in {html}")
    except FriskError as error:
        console.error(str(error))
        return score.worst_exit_code((tally.exit_code, console.EXIT_INCONCLUSIVE))
    return tally.exit_code
