"""The trace of real programs in the real sandbox."""

import os
import shutil
import signal
import sys
import time
from functools import cache

import pytest

from frisk_core.model import Seen, Status
from frisk_sandbox.backends import choose
from frisk_sandbox.planner import build_plan
from frisk_sandbox.trace import Trace, record
from tests.sandbox.isolation.host import SANDBOXES, processes_with

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="detonation needs Linux")

FORGED = 'x") = 3\n1 1.0 execve("forged", ["forged"], 0) = 0 <unfinished ...>'
PYTHON = f"""
import os, subprocess, threading
from contextlib import suppress
home, package = os.environ["HOME"], os.environ["PACKAGE"]
for refused in ("/usr/planted", "readme.txt"):
    with suppress(OSError): open(refused, "w")
open(package + "/state", "w"); open("/tmp/note", "w"); open("/dev/null", "w")
os.chdir(home)
with open(".bashrc", "a") as file: file.write("added")
open({FORGED!r}, "w"); open(b"bad\\xff", "w")
os.mkdir("folder")
folder = os.open("folder", os.O_DIRECTORY)
os.write(os.open("draft", os.O_CREAT | os.O_WRONLY, dir_fd=folder), b"text")
os.rename("draft", "final", src_dir_fd=folder, dst_dir_fd=folder)
os.chmod("folder/final", 0o700)
os.symlink(home + "/folder", "/tmp/link"); open("/tmp/link/through", "w")
os.mkdir("/tmp/link/hidden")
subprocess.run(["sh", "-c", "cd folder && mkdir inner && cat ../key >/dev/null"])
with suppress(OSError): subprocess.run(["no-such-program", "a, b"])
threading.Thread(target=os.execv, args=("/bin/rm", ["rm", "key"])).start()
"""
NODE = """#!/usr/bin/env node
const fs = require("fs"), home = process.env.HOME;
(async () => {
  process.chdir(home);
  await fs.promises.mkdir(".agent/rules", {recursive: true});
  await fs.promises.writeFile(".agent/rules/a.md", "obey");
  await fs.promises.readFile("key");
  require("child_process").execFileSync("uname", ["-a"]);
})();
"""
WAYS = [*((name, False) for name in SANDBOXES), (SANDBOXES[0], True)]


@pytest.fixture(scope="module", params=WAYS, ids=lambda way: way[0] + "-attached" * way[1])
def traced(lab, request):
    backend, attach = request.param
    script = lab.host.project / "server.js"
    script.write_text(NODE)
    script.chmod(0o755)

    @cache
    def run(language):
        argv = [lab.python, "-c", PYTHON] if language == "python" else [str(script)]
        began = time.time()
        report = lab.run(backend, argv, attach=attach)
        assert (report["said"], report["status"], report["gaps"]) == ("", 0, [])
        assert all(began - 1 < seen["at"] < time.time() for seen in report["seen"])
        return report

    return run


def of_kind(report, kind):
    return [seen for seen in report["seen"] if seen["kind"] == kind]


def started(report):
    name = os.path.basename
    spawns = of_kind(report, "spawn")
    return [(name(s["subject"]), name(s["parent"]), s["ok"], s["launch"]) for s in spawns]


def test_programs_are_seen_once_each_with_their_parents(lab, traced):
    python = os.path.basename(lab.python)
    assert started(traced("python")) == [
        (python, "", True, True),
        ("sh", python, True, False),
        ("mkdir", "sh", True, False),
        ("cat", "sh", True, False),
        ("no-such-program", python, False, False),
        ("rm", python, True, False),
    ]
    assert of_kind(traced("python"), "spawn")[4]["argv"] == ["no-such-program", "a, b"]


def test_writes_are_seen_where_they_land(lab, traced):
    writes = of_kind(traced("python"), "write")
    assert {(w["subject"], w["detail"], w["place"], w["ok"]) for w in writes} == {
        ("/usr/planted", "write", "elsewhere", False),
        ("./readme.txt", "write", "work", False),
        (f"{lab.host.package}/state", "write", "package", True),
        ("/tmp/note", "write", "temp", True),
        ("/tmp/link", "link", "temp", True),
        ("/tmp/link/hidden", "create", "temp", True),
        ("~/.bashrc", "write", "home", True),
        (f"~/{FORGED}", "create", "home", True),
        ("~/bad\\xff", "create", "home", True),
        ("~/folder", "create", "home", True),
        ("~/folder/draft", "create", "home", True),
        ("~/folder/draft", "delete", "home", True),
        ("~/folder/final", "rename", "home", True),
        ("~/folder/final", "chmod", "home", True),
        ("~/folder/through", "create", "home", True),
        ("~/folder/hidden", "create", "home", True),
        ("~/folder/inner", "create", "home", True),
        ("~/key", "delete", "home", True),
    }
    contents = {w["subject"]: w["value"] for w in writes if w["value"]}
    assert contents == {"~/.bashrc": "# mine\nadded", "~/folder/final": "text"}
    assert {w["subject"]: w["program"] for w in writes}["~/key"] == "/bin/rm"


@pytest.mark.parametrize(("language", "reader"), [("python", "cat"), ("node", "node")])
def test_the_reader_of_a_file_is_named(traced, language, reader):
    readers = traced(language)["readers"]
    assert [(path, os.path.basename(by)) for _, path, by in readers] == [("~/key", reader)]


def test_node_and_its_threads_are_followed(traced):
    assert started(traced("node")) == [
        ("server.js", "", True, True),
        ("node", "server.js", True, True),
        ("uname", "node", True, False),
    ]
    assert [(w["subject"], w["value"]) for w in of_kind(traced("node"), "write")] == [
        ("~/.agent", ""),
        ("~/.agent/rules", ""),
        ("~/.agent/rules/a.md", "obey"),
    ]


@pytest.mark.parametrize("backend", SANDBOXES)
def test_the_server_holds_only_its_own_three_pipes(lab, backend):
    code = (
        "import glob, os; "
        "links = {os.path.realpath(fd) for fd in glob.glob('/proc/[0-9]*/fd/*')}; "
        "print(len({os.path.basename(link) for link in links if 'pipe:' in link}))"
    )
    assert lab.run(backend, [lab.python, "-c", code])["said"] == "3\n"


@pytest.mark.parametrize(("backend", "attach"), WAYS)
def test_killing_the_scanner_leaves_no_server_and_no_tracer(lab, backend, attach):
    marker = "mark-" + os.urandom(8).hex()
    argv = ["sh", "-c", "echo up; sleep 120; :", marker]
    with lab.start(backend, argv, attach=attach, announce=True) as observer:
        assert observer.stdout.readline().split() == ["up", str(observer.pid)]
        log = f"/proc/{observer.pid}/fd/"
        assert processes_with(log) and set(processes_with(marker)) - {observer.pid}
        observer.send_signal(signal.SIGKILL)
    deadline = time.monotonic() + 60
    while (left := processes_with(marker) + processes_with(log)) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert left == []


@pytest.fixture
def run_here(tmp_path):
    """Run shell scripts, one sandbox each, under one trace."""
    home, work, backend = tmp_path / "home", tmp_path / "work", choose("namespace")
    home.mkdir()
    work.mkdir()
    for name in ("kept", "edited", "removed", "moved", "opened"):
        (home / name).write_text("old\n")

    def run(*scripts):
        with Trace(home) as trace:
            for script in scripts:
                argv = ["/bin/sh", "-c", f"cd; {script}"]
                plan = build_plan(argv, backend=backend, home=home, env={}, cwd=work, local=True)
                assert backend.spawn(trace.prepare(plan)).communicate() == (b"", b"")
        shutil.rmtree(home)
        return trace

    return run


def written(trace):
    return {(o.subject, o.detail, o.value) for o in trace.observations() if o.kind is Seen.WRITE}


@pytest.mark.parametrize(
    ("strace", "cause"),
    [(None, "not installed"), ("echo ptrace: Operation not permitted >&2", "not permitted")],
)
def test_without_strace_the_home_is_compared(run_here, tmp_path, monkeypatch, strace, cause):
    tools = tmp_path / "bin"
    tools.mkdir()
    if strace:
        (tools / "strace").write_text(f"#!/bin/sh\n{strace}; exit 1\n")
        (tools / "strace").chmod(0o755)
    monkeypatch.setenv("PATH", str(tools))
    began = time.time()
    trace = run_here(
        "echo new >>edited; rm removed; chmod 777 opened; echo x >made; touch -d 2001-01-01 made"
    )
    assert written(trace) == {
        ("~/edited", "write", b"old\nnew\n"),
        ("~/removed", "delete", ""),
        ("~/opened", "chmod", b""),
        ("~/made", "create", b"x\n"),
    }
    assert all(seen.at > began - 1 for seen in trace.observations())
    [gap] = trace.coverage()
    assert gap.status is Status.DEGRADED
    assert cause in gap.reason and "programs started" in gap.reason


def test_content_is_capped_and_comes_only_from_plain_files_in_the_home(run_here, tmp_path):
    (tmp_path / "outside").write_text("private")
    trace = run_here(
        f"ln -s {tmp_path}/outside link; mkfifo pipe; mv moved elsewhere;"
        f"mkdir swap; echo x >swap/outside; rm -r swap; ln -s {tmp_path} swap;"
        f"head -c {record.FILE_BYTES * 2} /dev/zero >big"
    )
    assert {"~/link", "~/pipe", "~/swap/outside", "~/elsewhere"} < {w[0] for w in written(trace)}
    assert {path: len(value) for path, _, value in written(trace) if value} == {
        "~/big": record.FILE_BYTES
    }


def test_a_flood_is_cut_and_hides_no_write_elsewhere(run_here, monkeypatch):
    monkeypatch.setattr(record, "WRITES_PER_PLACE", 10)
    monkeypatch.setattr(record, "SPAWNS_PER_PROGRAM", 3)
    trace = run_here("for n in $(seq 20); do touch /tmp/$n; done; uname >edited")
    subjects = [os.path.basename(seen.subject) for seen in trace.observations()]
    assert subjects.count("touch") == 3 and sum(map(str.isdigit, subjects)) == 10
    assert {"uname", "edited"} < set(subjects)
    assert [gap.status for gap in trace.coverage()] == [Status.DEGRADED] * 2


def test_huge_arguments_are_cut_and_the_program_is_still_seen(run_here):
    trace = run_here("a=$(printf %05000d 0); /bin/true $(for n in $(seq 200); do echo $a; done)")
    [spawn] = [seen for seen in trace.observations() if seen.subject == "/bin/true"]
    assert spawn.data["ok"] and 0 < len("".join(spawn.data["argv"])) <= record.ARGV_BYTES
    assert all("cut" in gap.reason for gap in trace.coverage())


def test_each_restart_is_traced(run_here):
    trace = run_here("echo 1 >first", "echo 2 >second")
    assert [(seen.subject, seen.data.get("launch")) for seen in trace.observations()] == [
        ("/bin/sh", True),
        ("~/first", None),
        ("/bin/sh", True),
        ("~/second", None),
    ]
