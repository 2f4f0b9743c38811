"""Where jobs run. This machine's pool and a cluster's differ only in who calls `crew.work`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from typing import Any, Protocol

from frisk_cli.batching import crew, limits
from frisk_cli.batching.model import Job, Result, Settings

_CHECK_SECONDS = 1.0


class Future(Protocol):
    def add_done_callback(self, callback: Callable[[Any], object], /) -> None: ...

    def result(self) -> Result: ...


class Pool(Protocol):
    def width(self) -> int:
        """How many jobs can run at once. Raises `FriskError` if none ever will."""

    def submit(self, job: Job) -> Future: ...

    def result(self, future: Future, job: Job) -> Result: ...


def run(pool: Pool, jobs: Iterable[Job]) -> Iterator[Result]:
    """Yield results as they come. Only a few jobs are drawn ahead."""
    waiting = iter(jobs)
    running: dict[Future, Job] = {}
    finished: SimpleQueue[Future] = SimpleQueue()
    while True:
        room = limits.AHEAD * pool.width()
        while len(running) < room and (job := next(waiting, None)):
            future = pool.submit(job)
            running[future] = job
            future.add_done_callback(finished.put)
        if not running:
            return
        try:
            future = finished.get(timeout=_CHECK_SECONDS)
        except Empty:
            continue
        yield pool.result(future, running.pop(future))


def cores() -> int:
    usable = getattr(os, "sched_getaffinity", None)
    return len(usable(0)) if usable else os.cpu_count() or 1


class _Local:
    def __init__(self, jobs: int, settings: Settings) -> None:
        self._jobs = jobs
        self._settings = settings
        self.run = os.urandom(8).hex()
        self.threads = ThreadPoolExecutor(jobs)

    def width(self) -> int:
        return self._jobs

    def submit(self, job: Job) -> Future:
        return self.threads.submit(crew.work, self.run, self._settings, job)

    def result(self, future: Future, job: Job) -> Result:
        return future.result()


@contextmanager
def local(jobs: int, settings: Settings) -> Iterator[Pool]:
    pool = _Local(jobs, settings)
    try:
        yield pool
    finally:
        crew.dismiss(pool.run)
        pool.threads.shutdown(cancel_futures=True)
