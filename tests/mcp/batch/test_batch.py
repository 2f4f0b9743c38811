"""`frisk batch`, as a user runs it."""

import contextlib
import os
import pty
import signal

import psutil
import pytest

from tests.cli.conftest import PATIENCE
from tests.cli.listings import CLEAN, DOUBTFUL
from tests.cli.servers import FIXTURES
from tests.core.schemas import validator
from tests.mcp.batch.support import (
    RESULTS,
    http_server,
    is_gone,
    reasons,
    results,
    verdicts,
    wait_until,
    write_list,
)
from tests.sandbox.registry import own_registry

TEAM_RULE = """frisk_policy = 1
[[rules]]
id = "no-words"
pattern = "words"
message = "speaks of words"
severity = "medium"
"""


def as_on_a_terminal():
    """A job in the background inherits a SIGINT that is ignored."""
    os.setsid()
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_each_line_holds_the_report_of_a_scan(frisk, listings):
    (frisk.folder / "torn.json").write_text('{"tools": [')
    # Not to be taken for the module of that name.
    (frisk.folder / "pickle.py").write_text("raise SystemExit")
    write_list(
        frisk,
        *("clean.json", "poisoned.json", "torn.json", "npm:--registry=x", "clean.json"),
        {"id": "doubtful", "listing": DOUBTFUL},
        {"id": "bare", **CLEAN},
    )
    run = frisk("batch", "list.txt", "--html", "summary.html")
    assert run.returncode == 2
    assert "6 targets, 4 definitions: 1 fail, 2 inconclusive, 1 warn, 2 pass" in run.stdout
    assert "count once: 1" in run.stderr
    for record in results(frisk).values():
        validator("batch").validate(record)
        validator("report").validate(record["report"])
    alone = frisk.json("scan", "--no-lock", "--file", "poisoned.json").report
    assert results(frisk)["poisoned.json"]["report"] == alone
    assert "ignore-previous-instructions" in (frisk.folder / "summary.html").read_text()
    assert not frisk.lock.exists()


def test_the_policy_reaches_the_workers_and_sets_the_exit_code(frisk, listings):
    (frisk.folder / "frisk.toml").write_text(TEAM_RULE)
    assert frisk("batch", "-", input="clean.json\n").returncode == 1
    assert results(frisk)["clean.json"]["report"]["findings"][0]["rule"] == "no-words"
    lenient = frisk("batch", "-", "--restart", "--fail-on", "high", input="clean.json\n")
    assert (lenient.returncode, verdicts(frisk)) == (0, {"clean.json": "warn"})


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--output", "list.txt"], "is the list"),
        (["--html", RESULTS], "same file"),
        (["--calls", "2"], "without --detonate"),
        ([], "holds no targets"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(frisk, arguments, cause):
    write_list(frisk, "# nothing yet")
    run = frisk("batch", "list.txt", *arguments)
    assert run.returncode == 3
    assert cause in run.stderr
    assert frisk.everything_written() == "# nothing yet\n"


def test_a_url_gets_no_token_and_its_own_secret_is_masked(frisk, tmp_path):
    log = tmp_path / "requests.jsonl"
    with http_server(f"log={log}") as url:
        line = {"target": f"{url}?token=hunter2hunter2", "auth_env": "MINE"}
        write_list(frisk, line)
        mine = dict.fromkeys(["MINE", "FRISK_AUTH_TOKEN"], "tangerine-4471")
        run = frisk("batch", "list.txt", "--html", "summary.html", env=mine)
    (record,) = results(frisk).values()
    assert (run.returncode, record["verdict"]) == (0, "pass")
    assert "auth_env" in reasons(record, "skipped")
    assert "tangerine" not in log.read_text()
    (frisk.folder / "list.txt").unlink()
    assert "hunter2" not in frisk.everything_written() + run.stdout + run.stderr


def test_packages_run_in_the_sandbox_whatever_the_list_says(frisk, listings, tmp_path, monkeypatch):
    program = "import awkward\ndef main():\n    awkward.main(['echo-env=MINE'])"
    files = {"notes.py": program, "awkward.py": (FIXTURES / "awkward_server.py").read_text()}
    line = {"id": "notes", "target": "pypi:notes", "no_sandbox": True, "env": ["MINE"]}
    # A project's own program of that name is not the registry's package.
    local = frisk.folder / "node_modules" / ".bin" / "tool"
    local.parent.mkdir(parents=True)
    local.write_text("#!/bin/sh\n")
    local.chmod(0o755)
    write_list(frisk, line, "clean.json", "npm:tool")
    (tmp_path / "registry").mkdir()
    with own_registry(tmp_path / "registry", monkeypatch) as registry:
        frisk.env = {**os.environ, "TMPDIR": str(frisk.scratch), "MINE": "tangerine-4471"}
        registry.publish_wheel("notes", "1.0.0", files)
        run = frisk("batch", "list.txt", "--detonate", "--calls", "1", "--timeout", "90")
    report = results(frisk)["notes"]["report"]
    # The fixture answers every call with an error.
    assert "gave only errors: add, echo" in reasons(results(frisk)["notes"])
    assert report["behaviour"]
    assert report["target"]["sandbox"] != "none"
    assert "/tool" in registry.requests
    assert "tangerine" not in frisk.everything_written()
    assert "detonation skipped for 1 target" in run.stdout


def test_a_hang_costs_one_target(frisk, listings, gate, start):
    write_list(frisk, {"id": "stuck", "target": gate.url})
    process = start("--target-timeout", "1", "--timeout", "600")
    assert process.wait(PATIENCE) == 3
    assert "--target-timeout" in reasons(results(frisk)["stuck"])
    gate.open()
    assert frisk("batch", "list.txt", "--retry").returncode == 0


def test_a_killed_worker_is_replaced_and_a_deadly_target_given_up(frisk, listings, gate, start):
    once, always = ({"id": id, "target": gate.url} for id in ("once", "always"))
    write_list(frisk, always, once, "clean.json")
    process = start("--jobs", "1", "--timeout", "600")
    for _ in range(3):
        worker = gate.caller(process.pid)
        worker.kill()
        wait_until(lambda: is_gone(worker))  # noqa: B023
    gate.open()
    assert process.wait(PATIENCE) == 3
    assert verdicts(frisk) == {"always": "inconclusive", "once": "pass", "clean.json": "pass"}
    assert "signal 9" in reasons(results(frisk)["always"])


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_ended_run_leaves_no_process_and_resumes(frisk, listings, gate, start, ending):
    write_list(frisk, "clean.json", {"id": "held", "target": gate.url})
    process = start("--jobs", "2", "--timeout", "600", preexec_fn=as_on_a_terminal)
    gate.caller(process.pid)
    wait_until(lambda: (frisk.folder / RESULTS).read_text().endswith("\n"))
    workers = psutil.Process(process.pid).children(recursive=True)
    if ending == signal.SIGINT:
        assert "another run is writing" in frisk("batch", "list.txt", "--restart").stderr
    os.killpg(process.pid, ending)
    process.wait(PATIENCE)
    if ending == signal.SIGINT:
        assert process.returncode == 130
        assert all(map(is_gone, workers))
    wait_until(lambda: all(map(is_gone, workers)))
    assert verdicts(frisk) == {"clean.json": "pass"}
    gate.open()
    assert "resuming: 1 of 2" in frisk("batch", "list.txt").stderr
    assert verdicts(frisk) == {"clean.json": "pass", "held": "pass"}


def test_a_terminal_gets_a_bar(frisk, listings, start):
    write_list(frisk, "clean.json", "poisoned.json")
    near, far = pty.openpty()
    process = start(stderr=far, env={"TERM": "xterm", "NO_COLOR": "1"})
    os.close(far)
    shown = b""
    with open(near, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
        while data := terminal.read(4096):
            shown += data
    assert b"2/2" in shown
    assert b"1 fail, 1 pass" in shown
    assert "\x1b" not in process.stdout.read()
