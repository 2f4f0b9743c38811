"""Greedy servers in the real sandbox. Each has a low ceiling of its own, and ends by itself."""

import os
from pathlib import Path

import pytest

from frisk_sandbox.folders import MAX_DEPTH
from frisk_sandbox.watchdog import usage
from frisk_sandbox.watchdog.usage import has_own_pid_max
from tests.sandbox.isolation.host import SANDBOXES

MB = 1024 * 1024
CEILINGS = {"processes": 40, "memory_bytes": 60 * MB, "disk_bytes": 4 * MB, "disk_entries": 100}
START = """
import mmap, os, threading, time
home, package = os.environ["HOME"], os.environ["PACKAGE"]
open(home + "/evidence", "w")
def fill(path):
    file = open(path, "wb"); file.write(bytes(6 << 20)); file.flush(); return file
def fork(count):
    for _ in range(count):
        if not os.fork(): time.sleep(60); os._exit(0)
"""
PROCESSES = ("processes", "40 processes and threads")
MEMORY = ("memory", "60 MB of memory")
BYTES = ("disk", "4 MB of files")
ENTRIES = ("disk", "100 files and folders")
# These depend on where a back end keeps things.
EVERYWHERE = {
    "forks": ("fork(50)", PROCESSES),
    "package": ("fill(package + '/big')", BYTES),
    "tmp": ("fill('/tmp/big')", BYTES),
}
ANYWHERE = {
    "deleted": ("f = open(home + '/x', 'wb'); os.unlink(f.name); f.write(bytes(6 << 20))", BYTES),
    "threads": ("[threading.Timer(60, int).start() for _ in range(50)]", PROCESSES),
    "shared memory": (
        "m = mmap.mmap(-1, 70 << 20); [m.write(bytes(1 << 20)) for _ in range(70)]",
        MEMORY,
    ),
    "home": ("fill(home + '/big')", BYTES),
    "entries": ("[os.mkdir(f'{home}/{n}') for n in range(150)]", ENTRIES),
    "moved mount": (
        "os.rename(package.rsplit('/', 1)[0], '/tmp/moved'); fill(home + '/big')",
        BYTES,
    ),
}


def limits_hit(report):
    return [(s["subject"], s["detail"]) for s in report["seen"] if s["kind"] == "limit"]


def python(lab, code):
    return [lab.python, "-S", "-c", START + code]


@pytest.mark.parametrize("backend", SANDBOXES)
@pytest.mark.parametrize("greed", EVERYWHERE)
def test_a_greedy_server_is_stopped_in_every_sandbox(lab, backend, greed):
    assert_stopped_with_evidence(lab, backend, *EVERYWHERE[greed])


@pytest.mark.parametrize("greed", ANYWHERE)
def test_other_kinds_of_greed_are_stopped(lab, greed):
    assert_stopped_with_evidence(lab, "namespace", *ANYWHERE[greed])


def assert_stopped_with_evidence(lab, backend, code, limit):
    report = lab.run(backend, python(lab, f"{code}\ntime.sleep(60)"), ceilings=CEILINGS)
    assert limits_hit(report) == [limit], report["said"]
    assert report["exceeded"] and report["status"] == 137
    assert "~/evidence" in [seen["subject"] for seen in report["seen"]]
    [gap] = report["gaps"]
    assert limit[1] in gap


@pytest.mark.parametrize("backend", SANDBOXES)
def test_a_modest_server_is_left_alone(lab, backend):
    (lab.host.package / "shipped").write_bytes(bytes(6 * MB))
    # Its forks share 20 MB, which would be past the limit if each were charged for it.
    code = "shared = b'x' * (20 << 20); fork(8); open(package + '/small', 'w'); time.sleep(0.4)"
    report = lab.run(backend, python(lab, code), ceilings=CEILINGS)
    assert (limits_hit(report), report["gaps"], report["status"]) == ([], [], 0)
    assert not report["exceeded"]


def test_a_node_server_that_hoards_memory_is_stopped(lab):
    code = "globalThis.kept = Buffer.alloc(80 << 20, 1); setTimeout(() => {}, 60000)"
    assert limits_hit(lab.run("namespace", ["node", "-e", code], ceilings=CEILINGS)) == [MEMORY]


def test_a_full_temporary_folder_counts_as_a_full_disk(lab):
    argv = ["sh", "-c", "head -c 3000000 /dev/zero >/tmp/big; sleep 60"]
    report = lab.run("namespace", argv, limits={"tmpfs_bytes": 2 * MB})
    assert limits_hit(report) == [("disk", "2 MB in one temporary folder")]


@pytest.mark.parametrize("backend", SANDBOXES)
def test_root_gets_a_hard_bound_and_the_host_keeps_its_own(lab, backend):
    setting = Path("/proc/sys/kernel/pid_max")
    before = setting.read_text()
    report = lab.run(backend, ["sh", "-c", f"cat {setting}"], limits={"processes": 50})
    is_root = os.geteuid() == 0 and not lab.host.drops
    can_set = has_own_pid_max(os.uname().release) and os.access(setting, os.W_OK)
    assert (report["said"] == "350\n") == (is_root and can_set)
    assert setting.read_text() == before


@pytest.mark.parametrize(
    ("release", "own"),
    [("5.15.0-91", False), ("6.8.0", False), ("6.13.12", False), ("6.14.0-rc7", True), ("", False)],
)
def test_pid_max_is_written_only_where_each_namespace_has_one(release, own):
    assert has_own_pid_max(release) is own


def test_a_folder_that_cannot_be_listed_is_charged_what_the_disk_lost(tmp_path, monkeypatch):
    # The real figure moves with whatever else is running.
    monkeypatch.setattr(usage, "_free_bytes", lambda path: 100 * MB)
    folder = usage.Folder(tmp_path)
    monkeypatch.setattr(usage, "_free_bytes", lambda path: 60 * MB)
    tmp_path.joinpath(*"d" * (MAX_DEPTH + 1)).mkdir(parents=True)
    assert folder.growth(usage.Size(4 * MB, 100)).bytes == 40 * MB
