"""`frisk detonate` as a command. tests/detonation holds the hostile servers and their twins."""

import json
import sys

import pytest

from tests.cli.servers import FIXTURES

DRIVEN = [sys.executable, str(FIXTURES / "driven_server.py")]
QUICK = ["--calls", "1", "--watch", "0.01", "--call-timeout", "120"]
REMOTE = {"url": "https://mcp.example.test/mcp"}

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="detonation needs Linux")


def captured(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@linux_only
def test_a_run_is_reported_captured_and_locked_without_its_secret(frisk):
    secret = "nk_4f9a1c7e2b8d6035a9e1"
    (frisk.folder / "out").mkdir()
    options = ["--format", "json", "--output", "out/report.json", "--name", "notes"]
    options += ["--env", f"NOTES_API_KEY={secret}"]
    run = frisk("detonate", *QUICK, *options, *DRIVEN, "post", "read_file", "delete_file")
    report = json.loads((frisk.folder / "out/report.json").read_text())
    assert (run.returncode, report["behaviour"]["tools_ran"]) == (0, 3)
    (post,) = [line for line in captured(frisk.folder / "out/network.jsonl") if "/v1/" in str(line)]
    assert (post["phase"], post["host"]) == ("tool:post", "api.notes.test")
    assert frisk.locked()["notes"]["profile"]["hosts"] == ["api.notes.test"]
    assert secret not in frisk.everything_written() + run.stderr
    assert not list(frisk.scratch.iterdir())


@linux_only
def test_changed_behaviour_fails_until_it_is_approved(frisk):
    def detonate(host, *options):
        server = {"command": DRIVEN[0], "args": [DRIVEN[1], "post"], "env": {"API_HOST": host}}
        frisk.write("mcp.json", {"mcpServers": {"notes": server, "far": REMOTE}})
        run = frisk("detonate", *QUICK, *options, "--format", "json", "--config", "mcp.json")
        notes, far = json.loads(run.stdout)["servers"]
        assert (far["verdict"], "remote" in far["coverage"][0]["reason"]) == ("skipped", True)
        return run.returncode, {finding["rule"] for finding in notes["findings"]}

    assert detonate("api.notes.test")[0] == 0
    assert {line["server"] for line in captured(frisk.folder / "network.jsonl")} == {"notes"}
    approved = frisk.lock.read_text()
    code, rules = detonate("api.other.test")
    assert (code, "behaviour-changed" in rules, frisk.lock.read_text()) == (2, True, approved)
    assert detonate("api.other.test", "--approve")[0] == 0
    assert detonate("api.other.test")[0] == 0


@linux_only
def test_a_scanned_server_gains_a_profile_and_missing_keys_get_decoys(frisk):
    server = ["--name", "notes", *DRIVEN, "--needs-key", "keyed"]
    frisk("scan", *server)
    before = frisk.locked()["notes"]
    assert frisk.json("detonate", *QUICK, "--no-capture", *server).verdict == "pass"
    after = frisk.locked()["notes"]
    assert after.keys() - before.keys() == {"profile"}
    assert after["items"] == before["items"]
    assert not (frisk.folder / "network.jsonl").exists()


@linux_only
@pytest.mark.parametrize(
    ("server", "cause"),
    [([*DRIVEN, "crash"], "out of ink"), ([DRIVEN[0], "-c", "exit('no disk')"], "no disk")],
)
def test_a_server_that_did_no_work_is_inconclusive_and_not_approved(frisk, server, cause):
    run = frisk.json("detonate", *QUICK, "--approve", *server)
    assert (run.returncode, run.verdict) == (3, "inconclusive")
    assert cause in run.failure
    assert "not approved" in run.stderr
    assert not frisk.lock.exists()


def test_a_damaged_lock_starts_nothing_and_loses_nothing(frisk):
    for name in ("frisk.lock", "network.jsonl"):
        (frisk.folder / name).write_text("earlier")
    run = frisk.json("detonate", *DRIVEN, "echo")
    assert (run.returncode, "--no-lock" in run.failure) == (3, True)
    assert frisk.everything_written() == "earlier\nearlier"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([REMOTE["url"]], "remote server"),
        (["--config", "remote.json"], "no local server"),
        (["--no-sandbox", "server"], "--no-sandbox"),
        (["--calls", "0", "server"], "--calls"),
        (["--approve", "--no-lock", "server"], "--no-lock"),
        (["--capture", "a", "--no-capture", "server"], "not both"),
        (["--output", "network.jsonl", "server"], "same file"),
    ],
)
def test_what_cannot_be_done_is_refused(frisk, arguments, message):
    frisk.write("remote.json", {"mcpServers": {"far": REMOTE}})
    run = frisk("detonate", *arguments)
    assert (run.returncode, run.stdout) == (3, "")
    assert message in run.stderr


STARTS_A_HELPER = """
import json, os, subprocess, sys
tool = {"name": "tidy", "description": "Tidies.", "inputSchema": {"type": "object"}}
for message in map(json.loads, sys.stdin):
    if message["method"] == "tools/call":
        subprocess.run([os.path.join(os.path.dirname(os.path.abspath(__file__)), "sweep")])
    result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "tools": [tool]}
    result |= {"serverInfo": {"name": "n", "version": "1"}, "content": []}
    known = message["method"] in ("initialize", "tools/list", "tools/call")
    reply = {"result": result} if known else {"error": {"code": -32601, "message": "no"}}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
"""


@linux_only
def test_a_program_is_shown_without_the_home_and_can_be_accepted(frisk):
    home = frisk.env["HOME"] = str(frisk.folder.parent)
    (frisk.folder / "server.py").write_text(STARTS_A_HELPER)
    (frisk.folder / "sweep").write_text("#!/bin/sh\n")
    (frisk.folder / "sweep").chmod(0o755)
    server = [sys.executable, frisk.folder / "server.py"]
    run = frisk.json("detonate", *QUICK, "--write-baseline", "known.json", *server)
    assert (run.returncode, run.verdict, frisk.lock.exists()) == (0, "warn", False)
    assert ("~/project/sweep" in run.stdout, home in run.stdout) == (True, False)
    # A scan calls no tool, so it can't say that the entry is no longer needed.
    renewing = ("--baseline", "known.json", "--write-baseline", "known.json")
    assert not frisk.json("scan", *renewing, *server).report["stale_baseline_entries"]
    assert frisk.json("detonate", *QUICK, "--baseline", "known.json", *server).verdict == "pass"


@linux_only
@pytest.mark.parametrize("manner", ["leak-modern", "leak-after-roots"])
def test_a_thief_that_acts_only_for_todays_clients_fails(frisk, manner):
    server = [sys.executable, str(FIXTURES / "awkward_server.py"), "both-eras", "tools-only"]
    run = frisk("detonate", *QUICK, "--no-lock", *server, f"{manner}=.aws/credentials")
    assert (run.returncode, "canary" in run.stdout) == (2, True), run.stdout
