"""Show how far a batch is. A terminal gets a bar; a log gets a line now and then."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from frisk_cli import console
from frisk_cli.batching.summary import counts_of
from frisk_cli.batching.tally import Tally

_LOG_SECONDS = 10.0


@contextmanager
def showing(tally: Tally, *, quiet: bool) -> Iterator[Callable[[], None]]:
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
