"""Gather several servers at once."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Sequence
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from frisk_cli import gather

if TYPE_CHECKING:
    from frisk_cli.configs import Entry

# Starting a server is mostly CPU work: too many at once would make honest ones time out.
_WORKERS = min(8, 2 * max(2, os.cpu_count() or 1))
_GRACE_SECONDS = 2.0


class _Stopped(BaseException):
    """Unwinds a worker at its next step, past the handlers that turn errors into coverage."""


def gather_all(entries: Sequence[Entry], progress: Callable[[str], None]) -> list[gather.Gathered]:
    """Return one result for each entry, in their order."""
    waiting: SimpleQueue[tuple[int, Entry]] = SimpleQueue()
    for numbered in enumerate(entries):
        waiting.put(numbered)
    results: dict[int, gather.Gathered] = {}
    crashes: list[Exception] = []
    stopping = threading.Event()
    steps: dict[int, str] = {}

    def show() -> None:
        """Name the server that has been waited for longest."""
        if running := list(steps.values()):
            progress(f"[{len(results)}/{len(entries)}] {running[0]}")

    def gather_next() -> None:
        position, entry = waiting.get_nowait()

        def step(message: str) -> None:
            if stopping.is_set():
                raise _Stopped
            steps[position] = f"{entry.name}: {message}"
            show()

        results[position] = gather.gather_entry(entry, step)
        steps.pop(position, None)
        show()

    def work(finished: threading.Event) -> None:
        try:
            while not stopping.is_set():
                gather_next()
        except (Empty, _Stopped):
            pass
        except Exception as crash:
            crashes.append(crash)
        finally:
            finished.set()

    # Not an executor: after Ctrl-C it would wait for a silent server's whole time limit.
    workers = [threading.Event() for _ in range(min(_WORKERS, len(entries)))]
    try:
        for finished in workers:
            threading.Thread(target=work, args=(finished,), daemon=True).start()
        for finished in workers:
            finished.wait()
    finally:
        stopping.set()
        deadline = time.monotonic() + _GRACE_SECONDS
        for finished in workers:
            finished.wait(max(0, deadline - time.monotonic()))
    if crashes:
        raise crashes[0]
    return [results[position] for position in range(len(entries))]
