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
from collections.abc import Iterable

from frisk_cli.batching import judging, limits
from frisk_cli.batching.model import Job, Result, Settings
from frisk_core.model import FriskError
from frisk_core.policy import digest

# With -P, no file in the working folder can stand in for a module.
_COMMAND = (sys.executable, "-P", "-m", "frisk_cli.batching.worker")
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
                # Ctrl-C reaches only the client, which then knows why its workers end.
                start_new_session=True,
            )
        except OSError as cause:
            raise FriskError(f"can't start a worker: {cause.strerror}. Lower --jobs.") from cause
        threading.Thread(target=self._watch, daemon=True).start()

    def ask(self, job: Job, seconds: float) -> Result | None:
        """Return None if the process ended instead of answering."""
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
    deadline = time.monotonic() + limits.GRACE_SECONDS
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


class _Crew:
    """One run's workers on this machine. There are as many as there are calls at once."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._idle: list[_Worker] = []
        self._busy: set[_Worker] = set()
        self._dismissed = False

    def work(self, settings: Settings, job: Job) -> Result:
        seconds = settings.seconds_for(job)
        for _ in range(limits.ATTEMPTS):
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
        return judging.failed(job, settings, settings.policy(), "worker", reason)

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


# A dismissed crew stays, empty, so that a late job of its run starts no process.
_crews: dict[str, _Crew] = {}


def work(run: str, settings: Settings, job: Job) -> Result:
    return _crews.setdefault(run, _Crew()).work(settings, job)


def dismiss(run: str) -> None:
    _crews.setdefault(run, _Crew()).dismiss()
