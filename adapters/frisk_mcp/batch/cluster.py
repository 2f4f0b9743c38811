"""A worker pool that runs jobs on an existing Dask cluster."""

from __future__ import annotations

import contextlib
import functools
import logging
import os
import time
import warnings
from collections.abc import Iterator
from typing import Any

from frisk_core.catalogue import ruleset
from frisk_core.model import FriskError
from frisk_core.secrets import masking
from frisk_mcp.batch import model, worker_pool
from frisk_mcp.batch.model import Job, Result, Settings
from frisk_mcp.batch.worker import failed_result
from frisk_mcp.batch.worker_pool import Future, Pool

_RECOUNT_SECONDS = 2.0
_AGAIN = "The same command goes on from the results so far."


class _Cluster:
    def __init__(self, client: Any, settings: Settings) -> None:
        self._client = client
        self._settings = settings
        self.run = os.urandom(8).hex()
        self._submitted = 0
        self._threads = 0
        self._counted = -_RECOUNT_SECONDS
        self._staffed = time.monotonic()

    def width(self) -> int:
        now = time.monotonic()
        if now - self._counted >= _RECOUNT_SECONDS:
            with _naming_failure():
                self._threads = sum(self._client.nthreads().values())
            self._counted = now
        if self._threads:
            self._staffed = now
        elif now - self._staffed > model.NO_WORKER_SECONDS:
            raise FriskError(
                f"the cluster has had no worker for {model.NO_WORKER_SECONDS:g} s. "
                f"Start one. {_AGAIN}"
            )
        # Report at least 1, as an adaptive cluster adds workers only once it has tasks.
        return max(self._threads, 1)

    def submit(self, job: Job) -> Future:
        self._submitted += 1
        key = f"frisk-{self.run}-{self._submitted}"
        # Bind the arguments with `partial`, or Dask would search them for tasks and keys.
        task = functools.partial(worker_pool.work, self.run, self._settings, job)
        with _naming_failure():
            future: Future = self._client.submit(task, key=key)
        return future

    def result(self, future: Future, job: Job) -> Result:
        from distributed import KilledWorker

        with _naming_failure():
            try:
                return future.result()
            except KilledWorker:
                reason = "each Dask worker that took it was lost. Try it again with --retry."
        return failed_result(job, self._settings, self._settings.policy(), "worker", reason)


@contextlib.contextmanager
def _naming_failure() -> Iterator[None]:
    """Turn a cluster error into a `FriskError` that ends the run, as no target is to blame."""
    try:
        yield
    except FriskError:
        raise
    except ImportError as cause:
        raise FriskError(worker_pool.OTHER_RULES) from cause
    except Exception as cause:
        if os.environ.get("FRISK_DEBUG"):
            raise
        raise FriskError(
            f"the cluster failed ({type(cause).__name__}). Check that its scheduler is up, and "
            f"that it and the workers have this version of frisk. {_AGAIN}"
        ) from cause


@contextlib.contextmanager
def connect(address: str, settings: Settings) -> Iterator[Pool]:
    try:
        import distributed
    except ImportError as cause:
        raise FriskError(
            "--scheduler needs Dask. Install frisk with its extra: pip install './frisk[dask]', "
            "where ./frisk is your checkout."
        ) from cause
    if not os.environ.get("FRISK_DEBUG"):
        # Dask's own log would break into the progress bar, with tracebacks.
        logging.disable()
        warnings.simplefilter("ignore")
    try:
        client: Any = distributed.Client(  # type: ignore[no-untyped-call]
            address, timeout=model.CONNECT_SECONDS, set_as_default=False
        )
    except Exception as cause:
        raise FriskError(
            f"can't reach a Dask scheduler at {masking.mask_url(address)} "
            f"({type(cause).__name__}). Give the address of a running one, as tcp://HOST:8786."
        ) from cause
    pool = _Cluster(client, settings)
    try:
        with _naming_failure():
            _check_rules(client)
        yield pool
    finally:
        with contextlib.suppress(Exception):
            seconds = model.CONNECT_SECONDS
            client.run(
                worker_pool.stop_workers, pool.run, on_error="ignore", callback_timeout=seconds
            )
        with contextlib.suppress(Exception):
            client.close(timeout=model.GRACE_SECONDS)


def _check_rules(client: Any) -> None:
    for worker, answer in client.run(ruleset, on_error="return").items():
        # An OSError means that the worker has just disconnected, so ignore it.
        if answer != ruleset() and not isinstance(answer, OSError):
            raise FriskError(f"{worker}: {worker_pool.OTHER_RULES}")
