"""A real Dask cluster on loopback, whose processes work in a folder of their own."""

import contextlib
import json
import os
import subprocess
import sys
from dataclasses import replace

import distributed
import psutil
import pytest

from frisk_core import FriskError
from frisk_core.model import Policy
from frisk_mcp.batch import worker_pool
from frisk_mcp.batch.model import Job, JobKind, Settings
from tests.cli.conftest import PATIENCE
from tests.cli.listings import CLEAN, POISONED
from tests.mcp.batch.support import (
    RESULTS,
    Gate,
    is_gone,
    records,
    results,
    wait_until,
    write_list,
)

CONNECT_LIMIT = "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT"
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        self.scheduler = self.start("scheduler", "--port", "0")

    def start(self, role, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *LOOPBACK, *arguments]
        process = subprocess.Popen(
            [*command, "--scheduler-file", "scheduler.json"],
            cwd=self.folder,
            env={**os.environ, "TMPDIR": str(self.folder), "PYTHONDONTWRITEBYTECODE": ""},
            stderr=subprocess.DEVNULL,
        )
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return process

    def add_worker(self, *arguments):
        return self.start("worker", "--no-nanny", "--nthreads", "1", *arguments)

    def wait_for(self, workers):
        file = self.folder / "scheduler.json"
        wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        with distributed.Client(self.address, timeout=PATIENCE, set_as_default=False) as client:
            wait_until(lambda: len(client.nthreads()) == workers)


@pytest.fixture
def cluster(tmp_path):
    (tmp_path / "cluster").mkdir()
    with contextlib.ExitStack() as stack:
        yield Cluster(tmp_path / "cluster", stack)


def test_a_cluster_that_loses_its_parts_one_by_one(frisk, cluster, gate, honest_url, start):
    """One story, as a cluster is slow to start."""
    older = cluster.folder / "older.py"
    older.write_text("import frisk_core.package_files as files\nfiles.walk = lambda root: []")
    odd = cluster.add_worker("--preload", older)
    workers = [cluster.add_worker() for _ in range(2)]
    names = [frisk.write(f"{n}.json", CLEAN if n % 3 else POISONED).name for n in range(30)]
    write_list(frisk, *names[:10], gate.url, *names[10:])
    cluster.wait_for(3)
    on_cluster = ["--scheduler", cluster.address, "--timeout", "600"]

    # A worker with other rules is refused before anything is written.
    run = frisk("batch", "list.txt", *on_cluster)
    assert run.returncode == 3
    assert "another rule set" in run.stderr
    assert not (frisk.folder / RESULTS).exists()
    odd.kill()
    cluster.wait_for(2)

    # A worker that is lost with a target in hand changes no result.
    process = start(*on_cluster)
    held = gate.caller(os.getpid())
    (lost,) = (worker for worker in workers if worker.pid == held.ppid())
    lost.kill()
    wait_until(lambda: is_gone(held))
    gate.open()
    _, errors = process.communicate(timeout=PATIENCE)
    assert (process.returncode, errors) == (2, "")
    workers.remove(lost)
    assert psutil.Process(workers[0].pid).children() == []
    frisk("batch", "list.txt", "--output", "local.jsonl", "--jobs", "1")
    local = records(frisk.folder / "local.jsonl")
    assert results(frisk) == local
    assert len(local) == 31

    # A lost scheduler ends the run, and no target is blamed for it.
    with contextlib.closing(Gate(honest_url)) as second:
        write_list(frisk, *names, gate.url, second.url)
        process = start(*on_cluster, "--quiet", env={CONNECT_LIMIT: "1s"})
        second.caller(os.getpid())
        cluster.scheduler.kill()
        _, errors = process.communicate(timeout=PATIENCE)
    assert process.returncode == 3
    assert errors.startswith("frisk: error: the cluster failed")
    assert results(frisk) == local


def test_a_worker_that_joins_late_checks_its_own_rules():
    settings = replace(Settings(30, 300, 0, None, None, None).under(Policy()), ruleset="older")
    with pytest.raises(FriskError, match="another rule set"):
        worker_pool.work("late", settings, Job("a", JobKind.INLINE, "{}"))
