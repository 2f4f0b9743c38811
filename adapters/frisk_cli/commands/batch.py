"""`frisk batch`."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import click

from frisk_cli import console, options
from frisk_cli.options.servers import calls_option
from frisk_cli.reporting import Reporter
from frisk_client.tool_calls import plan
from frisk_client.tool_calls.plan import CallLimits
from frisk_core import score
from frisk_core.model import FriskError, Policy
from frisk_core.score import EXIT_INCONCLUSIVE
from frisk_mcp.batch import cluster, model, run_batch, worker_pool
from frisk_mcp.batch.model import Settings
from frisk_mcp.batch.results import old_results_path
from frisk_mcp.batch.summary import Tally, counts_of, render_page, render_text
from frisk_mcp.selection import Selection
from frisk_mcp.servers import DEFAULT_FETCH_TIMEOUT, DEFAULT_TIMEOUT
from frisk_system import files

_LOG_SECONDS = 10.0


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
    type=options.IntParam(1, model.MAX_JOBS),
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
    "--run-timeout", plan.RUN_SECONDS, "Limit on one detonation, once it is installed."
)
@options.seconds_option(
    "--target-timeout",
    0,
    f"Limit on one target. 0 is its other limits plus {model.JUDGING_SECONDS:g}.",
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

    if scheduler:
        options.refuse_unused(["jobs"], "with --scheduler")
    if scheduler is not None and not scheduler.strip():
        raise click.UsageError("--scheduler takes an address, as in tcp://HOST:8786.")
    if not detonate:
        options.refuse_unused(["calls", "run_timeout"], "without --detonate")
    options.refuse_clashes(Selection(), output=output, html=html)
    options.refuse_default_link("output", output)
    if old_results_path(output).is_symlink():
        raise FriskError(f"{old_results_path(output)} is a link, so it was left alone. Remove it.")
    for written in filter(None, (output, html, old_results_path(output))):
        if os.path.realpath(written) == os.path.realpath(source):
            raise click.UsageError(f"{written} is the list, and would be overwritten. Rename one.")
    detonation_limits = CallLimits(calls, run_timeout=run_timeout) if detonate else None
    settings = Settings(
        timeout, fetch_timeout, target_timeout, backend, image, detonation_limits
    ).under(policy)
    if scheduler:
        workers = cluster.connect(scheduler, settings)
    else:
        workers = worker_pool.local(jobs or worker_pool.cores(), settings)
    show = partial(_show_progress, quiet=reporter.quiet)
    tally = run_batch(
        source, output, settings, workers, reporter.note, show, retry=retry, restart=restart
    )
    try:
        console.write_text(render_text(tally, output))
        if html:
            files.write(html, render_page(tally, settings))
            reporter.note(f"{tally.verdict}: the summary is in {html}")
    except FriskError as error:
        console.error(str(error))
        return score.worst_exit_code((tally.exit_code, EXIT_INCONCLUSIVE))
    return tally.exit_code


@contextmanager
def _show_progress(tally: Tally, *, quiet: bool) -> Iterator[Callable[[], None]]:
    """Yield what to call after each result."""
    if quiet:
        yield lambda: None
    elif console.is_terminal(sys.stderr):
        yield from _bar(tally)
    else:
        yield _log(tally)


def _log(tally: Tally) -> Callable[[], None]:
    said = time.monotonic()

    def update() -> None:
        nonlocal said
        if time.monotonic() - said >= _LOG_SECONDS:
            said = time.monotonic()
            console.say(f"[{tally.done}/{tally.total}] {counts_of(tally)}")

    return update


def _bar(tally: Tally) -> Iterator[Callable[[], None]]:
    from rich import progress
    from rich.console import Console

    screen = Console(stderr=True, color_system="auto" if console.wants_color(sys.stderr) else None)
    with progress.Progress(
        progress.BarColumn(bar_width=24),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.description}", markup=False),
        console=screen,
        refresh_per_second=4,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    ) as display:
        task = display.add_task(counts_of(tally), total=tally.total, completed=tally.done)
        yield lambda: display.update(task, completed=tally.done, description=counts_of(tally))
