"""Run jobs in worker processes, so that a hang or a crash costs one target and no more.

A local run calls `work` from its threads, and a Dask worker calls it from its own.
"""

from __future__ import annotations

import contextlib
import math
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from typing import Any, Protocol

from frisk_core.model import FriskError
from frisk_core.policy import digest
from frisk_mcp.batch import model
from frisk_mcp.batch.model import Job, Result, Settings
from frisk_mcp.batch.worker import failed_result

# -P stops files in the working folder from shadowing modules.
_COMMAND = (sys.executable, "-P", "-m", "frisk_mcp.batch.worker")
_WATCH_SECONDS = 0.5
OTHER_RULES = (
    "a worker has another rule set than this frisk. "
    "Install the same version of frisk on every machine of the cluster."
)


class _Worker:
    def __init__(self, settings: Settings) -> None:
        self._unsent = pickle.dumps(settings)
        self._deadline = math.inf
        self._closed = threading.Event()
        self.timed_out = False
        try:
            self.process = subprocess.Popen(
                _COMMAND,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=None if os.environ.get("FRISK_DEBUG") else subprocess.DEVNULL,
                # Only the parent gets Ctrl-C, so it won't mistake stopped workers for crashes.
                start_new_session=True,
            )
        except OSError as cause:
            raise FriskError(f"can't start a worker: {cause.strerror}. Lower --jobs.") from cause
        threading.Thread(target=self._watch, daemon=True).start()

    def ask(self, job: Job, seconds: float) -> Result | None:
        """Send a job and return its result, or None if the process ended without answering."""
        assert self.process.stdin and self.process.stdout
        self._deadline = time.monotonic() + seconds
        try:
            self.process.stdin.write(self._unsent + pickle.dumps(job))
            self.process.stdin.flush()
            self._unsent = b""
            result: Result = pickle.load(self.process.stdout)
            return result
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            return None
        finally:
            self._deadline = math.inf

    def close(self) -> None:
        self._closed.set()
        _end([self])
        for pipe in filter(None, (self.process.stdin, self.process.stdout)):
            with contextlib.suppress(OSError):
                pipe.close()

    def _watch(self) -> None:
        while not self._closed.wait(_WATCH_SECONDS) and self.process.poll() is None:
            if time.monotonic() > self._deadline:
                self.timed_out = True
                _end([self])


def _end(workers: Iterable[_Worker]) -> None:
    processes = [worker.process for worker in workers]
    deadline = time.monotonic() + model.GRACE_SECONDS
    try:
        for process in processes:
            process.terminate()
        for process in processes:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(max(0, deadline - time.monotonic()))
    finally:
        for process in processes:
            process.kill()
        for process in processes:
            process.wait()


class _WorkerGroup:
    """One run's worker processes on this machine, one for each concurrent call to `work`."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._idle: list[_Worker] = []
        self._busy: set[_Worker] = set()
        self._dismissed = False

    def work(self, settings: Settings, job: Job) -> Result:
        seconds = settings.seconds_for(job)
        for _ in range(model.ATTEMPTS):
            worker = self._take(settings)
            result = worker.ask(job, seconds)
            self._release(worker, is_sound=result is not None and not worker.timed_out)
            if result is not None:
                return result
            if worker.timed_out:
                reason = f"it was stopped after {seconds:g} s. Raise --target-timeout."
                break
            code = worker.process.returncode
            how = f"signal {-code}" if code < 0 else f"exit code {code}"
            reason = f"each worker that took it died, the last with {how}. Scan it on its own."
        return failed_result(job, settings, settings.policy(), "worker", reason)

    def dismiss(self) -> None:
        with self._guard:
            self._dismissed = True
            idle, self._idle = self._idle, []
            everyone = [*idle, *self._busy]
        _end(everyone)
        for worker in idle:
            worker.close()

    def _take(self, settings: Settings) -> _Worker:
        with self._guard:
            if self._dismissed:
                raise FriskError("the run has ended")
            while self._idle and self._idle[-1].process.poll() is not None:
                self._idle.pop().close()
            # A worker may have joined the cluster after the first check.
            if not self._idle and digest(settings.policy()) != settings.ruleset:
                raise FriskError(OTHER_RULES)
            worker = self._idle.pop() if self._idle else _Worker(settings)
            self._busy.add(worker)
            return worker

    def _release(self, worker: _Worker, *, is_sound: bool) -> None:
        with self._guard:
            self._busy.discard(worker)
            if is_sound and not self._dismissed:
                self._idle.append(worker)
                return
        worker.close()


# A dismissed group stays here, empty, so that a late job from its run starts no process.
_groups: dict[str, _WorkerGroup] = {}


def work(run: str, settings: Settings, job: Job) -> Result:
    return _groups.setdefault(run, _WorkerGroup()).work(settings, job)


def stop_workers(run: str) -> None:
    _groups.setdefault(run, _WorkerGroup()).dismiss()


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
    """Yield results as they finish, submitting at most `model.AHEAD` jobs for each slot."""
    waiting = iter(jobs)
    running: dict[Future, Job] = {}
    finished: SimpleQueue[Future] = SimpleQueue()
    while True:
        room = model.AHEAD * pool.width()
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
        return self.threads.submit(work, self.run, self._settings, job)

    def result(self, future: Future, job: Job) -> Result:
        return future.result()


@contextmanager
def local(jobs: int, settings: Settings) -> Iterator[Pool]:
    pool = _Local(jobs, settings)
    try:
        yield pool
    finally:
        stop_workers(pool.run)
        pool.threads.shutdown(cancel_futures=True)
