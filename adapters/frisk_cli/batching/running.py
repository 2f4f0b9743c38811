"""One batch, from its list to its tally."""

from __future__ import annotations

from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

from frisk_cli.batching import bar, lists, pools
from frisk_cli.batching.ledger import Ledger, open_ledger
from frisk_cli.batching.model import Settings
from frisk_cli.batching.results import Results
from frisk_cli.batching.resuming import resume
from frisk_cli.batching.tally import Tally
from frisk_cli.reporting import Reporter
from frisk_core.model import FriskError


def run_batch(
    source: str,
    output: Path,
    settings: Settings,
    workers: AbstractContextManager[pools.Pool],
    reporter: Reporter,
    *,
    retry: bool,
    restart: bool,
) -> Tally:
    with ExitStack() as held:
        ledger = held.enter_context(open_ledger())
        _read(source, ledger, reporter)
        # Before the results are touched, as a cluster may refuse the run.
        pool = held.enter_context(workers)
        results = Results(output, held)
        tally = resume(results, ledger, settings, reporter.note, retry=retry, restart=restart)
        try:
            with bar.showing(tally, quiet=reporter.quiet) as update:
                for result in pools.run(pool, map(lists.loaded, ledger.pending())):
                    results.append(result.line)
                    tally.add(result.brief)
                    update()
        except KeyboardInterrupt:
            how = "Run it again without --restart" if restart else "Run the same command"
            reporter.note(f"{tally.done:,} of {tally.total:,} are in {output}. {how} to go on.")
            raise
        results.sync()
        return tally


def _read(source: str, ledger: Ledger, reporter: Reporter) -> None:
    for job in lists.read(source, reporter.warn):
        ledger.add(job)
    if not ledger.total:
        raise FriskError(f"{source} holds no targets. Give one a line, or a folder of .json files.")
    if ledger.repeated:
        reporter.warn(f"repeated targets, which count once: {ledger.repeated:,}")
    if ledger.renamed:
        reporter.warn(f"targets given a number, as in 'ID #2', for a used id: {ledger.renamed:,}")
