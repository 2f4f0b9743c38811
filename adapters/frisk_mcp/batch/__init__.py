"""Scan or detonate a long list of targets, resuming from an earlier run's results."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

from frisk_core.model import FriskError
from frisk_mcp.batch import lists, worker_pool
from frisk_mcp.batch.job_queue import JobQueue, open_job_queue
from frisk_mcp.batch.model import Settings
from frisk_mcp.batch.results import Results, resume
from frisk_mcp.batch.summary import Tally


def run_batch(
    source: str,
    output: Path,
    settings: Settings,
    workers: AbstractContextManager[worker_pool.Pool],
    note: Callable[[str], None],
    watch: Callable[[Tally], AbstractContextManager[Callable[[], None]]],
    *,
    retry: bool,
    restart: bool,
) -> Tally:
    """Run the batch and return its totals. `watch(tally)` yields a per-result callback."""
    with ExitStack() as held:
        queue = held.enter_context(open_job_queue())
        _read(source, queue, lambda problem: note(f"warning: {problem}"))
        # Start the pool before touching the results file, as a cluster may refuse the run.
        pool = held.enter_context(workers)
        results = Results(output, held)
        tally = resume(results, queue, settings, note, retry=retry, restart=restart)
        try:
            with watch(tally) as update:
                for result in worker_pool.run(pool, map(lists.loaded, queue.pending())):
                    results.append(result.line)
                    tally.add(result.brief)
                    update()
        except KeyboardInterrupt:
            how = "Run it again without --restart" if restart else "Run the same command"
            note(f"{tally.done:,} of {tally.total:,} are in {output}. {how} to go on.")
            raise
        results.sync()
        return tally


def _read(source: str, queue: JobQueue, warn: Callable[[str], None]) -> None:
    for job in lists.read(source, warn):
        queue.add(job)
    if not queue.total:
        raise FriskError(f"{source} holds no targets. Give one a line, or a folder of .json files.")
    if queue.repeated:
        warn(f"repeated targets, which count once: {queue.repeated:,}")
    if queue.renamed:
        warn(f"targets given a number, as in 'ID #2', for a used id: {queue.renamed:,}")
