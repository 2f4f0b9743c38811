"""A team's gate: a config is scanned, locked, changed, verified and approved."""

import json
import os
import pty
import re
import resource
import signal
import subprocess
import sys
import time
from functools import partial

import pytest

from frisk_cli.commands import approve
from frisk_core import Lock, parse
from tests.cli.listings import CLEAN, POISONED, REWORDED, listing
from tests.cli.servers import FIXTURES, awkward
from tests.cli.team import CONFIG, FILE, configure, declared, rules, serving


@pytest.fixture
def changed(frisk, run):
    """A listing that was reworded after it was locked. Gives the lock's bytes."""
    frisk.write("tools.json", CLEAN)
    assert run("scan", *FILE).code == 0
    frisk.write("tools.json", REWORDED)
    return frisk.lock.read_bytes()


def test_scan_change_verify_approve_verify(frisk, run):
    configure(frisk, words=serving(frisk, "words", CLEAN), notes=declared(awkward()))
    first = run("scan", *CONFIG)
    assert (first.code, list(frisk.locked())) == (0, ["notes", "words"])
    assert "Summary" in first.out
    before = frisk.locked()

    serving(frisk, "words", listing("Counts the\u200b syllables in a text."))
    drifted = run("verify", *CONFIG)
    assert drifted.code == 2
    assert "- Counts the words in a text." in drifted.out
    assert "200B" in drifted.out.upper()
    assert "\u200b" not in drifted.out

    serving(frisk, "words", REWORDED)
    assert "words differs" in run("scan", *CONFIG).err
    assert frisk.locked() == before
    approved = run("approve", "--yes", *CONFIG)
    assert approved.code == 0
    assert "+ Says how many words a text has." in approved.out
    assert "its verdict is pass" in approved.err
    assert "notes is unchanged" in approved.err
    assert frisk.locked()["notes"] == before["notes"]
    assert run("verify", *CONFIG).code == 0


def test_good_failing_broken_and_disabled_entries_side_by_side(frisk, run):
    servers = {"good": serving(frisk, "good", CLEAN), "bad": declared(awkward("poison"))}
    servers |= {"broken": {"args": 3}, "off": declared(awkward(), enabled=False)}
    frisk.write("mcp.json", {"context_servers": servers})
    result = run("scan", "--format", "json", *CONFIG)
    verdicts = {name: one["verdict"] for name, one in result.servers.items()}
    assert verdicts == {"good": "pass", "bad": "fail", "broken": "inconclusive", "off": "skipped"}
    assert result.code == 2
    assert "error: broken: " in result.err
    assert list(frisk.locked()) == ["good"]


def test_a_disabled_server_is_in_the_summary_and_is_not_unapproved(frisk, run):
    servers = {"on": declared(awkward()), "off": declared(awkward("poison"), enabled=False)}
    frisk.write("mcp.json", {"context_servers": servers})
    assert re.search(r"Summary\n  pass +on .*\n  skipped +off ", run("scan", *CONFIG).out)
    assert run("verify", *CONFIG).code == 0


def test_one_server_keeps_the_shape_and_does_not_approve_another_with_its_tools(frisk, run):
    configure(frisk, first=declared(awkward()), twin=declared(awkward("banner")))
    result = run("scan", "--format", "json", "--server", "first", *CONFIG)
    assert list(result.servers) == list(frisk.locked()) == ["first"]
    result = run("verify", "--format", "json", "--server", "twin", *CONFIG)
    assert (result.code, "server-not-approved" in rules(result.servers["twin"])) == (2, True)


def test_servers_are_started_at_the_same_time(frisk, run):
    """Each waits until the other has started, so in turns the first would time out."""
    script = frisk.folder / "meet.py"
    script.write_text(
        "import os, runpy, sys, time\n"
        "open(sys.argv[1], 'w').close()\n"
        "while not os.path.exists(sys.argv[2]): time.sleep(0.02)\n"
        "del sys.argv[1:3]\n"
        "runpy.run_path(sys.argv.pop(1), run_name='__main__')\n"
    )
    marks, server = [frisk.folder / "a", frisk.folder / "b"], FIXTURES / "awkward_server.py"
    configure(
        frisk,
        a=declared([sys.executable, script, *marks, server]),
        b=declared([sys.executable, script, *reversed(marks), server]),
    )
    result = run("scan", "--format", "json", "--no-sandbox", *CONFIG)
    assert [one["items_scanned"] for one in result.servers.values()] == [4, 4]


def test_progress_names_a_silent_server_and_an_interrupt_does_not_wait_for_it(frisk):
    configure(frisk, silent=declared(awkward("hang")), quick=declared(awkward()))
    # A job in the background inherits a SIGINT that is ignored.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with frisk.start("scan", "--timeout", "500", *CONFIG, preexec_fn=heed) as process:
        try:
            assert any("[1/2 done] silent: Listing" in line for line in process.stderr)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()
    deadline = time.monotonic() + 60
    while any(frisk.scratch.iterdir()) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not any(frisk.scratch.iterdir())
    assert not frisk.lock.exists()


def test_sarif_points_at_the_line_of_a_server_that_fails_to_start(frisk, run, monkeypatch):
    monkeypatch.setenv("HOME", str(frisk.folder.parent))
    lines = configure(frisk, broken={"args": 3}, dead=declared(awkward("crash-at-start")))
    result = run("scan", "--format", "sarif", "--config", frisk.folder / "mcp.json")
    assert result.code == 3
    results = json.loads(result.out)["runs"][0]["results"]
    places = [r["locations"][0]["physicalLocation"] for r in results if r["level"] == "error"]
    assert {place["artifactLocation"]["uri"] for place in places} == {"mcp.json"}
    declaring = [lines[place["region"]["startLine"] - 1].strip() for place in places]
    assert sorted(declaring) == ['"broken": {', '"dead": {']
    assert str(frisk.folder.parent) not in result.out


def test_discover_finds_a_projects_config(frisk, run, monkeypatch):
    for name in ("HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(frisk.scratch))
    assert "no enabled server" in run("scan", "--discover").err
    frisk.write(".mcp.json", {"mcpServers": {"notes": declared(awkward())}})
    assert run("scan", "--discover").code == 0
    assert list(frisk.locked()) == ["notes"]


def test_a_token_goes_only_to_the_server_that_was_named(frisk, run, monkeypatch):
    monkeypatch.setenv("FRISK_AUTH_TOKEN", "team-token-4711")
    command = awkward("--http", "token=team-token-4711")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            configure(frisk, remote={"url": server.stdout.readline().strip()})
            assert run("scan", *CONFIG).code == 3
            assert run("scan", "--server", "remote", *CONFIG).code == 0
        finally:
            server.kill()


def test_a_changed_launch_command_is_drift(frisk, run):
    configure(frisk, notes=declared(awkward()))
    run("scan", *CONFIG)
    configure(frisk, notes=declared(awkward("banner")))
    result = run("verify", *CONFIG)
    assert (result.code, "launch-changed" in result.out) == (2, True)
    assert any(line.startswith("   + ") and "banner" in line for line in result.out.splitlines())


def test_verify_fails_when_an_unchanged_server_reads_a_decoy(frisk, run):
    mode = frisk.folder / "mode.txt"
    argv = [sys.executable, FIXTURES / "prying_server.py", "from-file", mode]
    configure(frisk, parcels=declared(argv, env={"PRYING_ARMED": "1"}))
    mode.write_text("honest")
    assert run("scan", *CONFIG).code == 0
    mode.write_text("read")
    result = run("verify", "--format", "json", "--fail-on", "critical", *CONFIG)
    detectors = {finding["detector"] for finding in result.servers["parcels"]["findings"]}
    assert (result.code, "D8" in detectors, "D6" in detectors) == (2, True, False)
    assert run("scan", "--write-baseline", "known.json", *CONFIG).code == 2
    assert run("approve", "--yes", "--baseline", "known.json", *CONFIG).code == 2


def test_order_and_the_spelling_of_numbers_are_no_drift(frisk, run):
    path = frisk.folder / "tools.json"
    path.write_text('[{"name":"a","inputSchema":{"maxProperties":100}},{"name":"b"}]')
    run("scan", *FILE)
    path.write_text('[{"name":"b"},{"inputSchema":{"maxProperties":1e2},"name":"a"}]')
    assert run("verify", *FILE).code == 0


def test_the_users_time_zone_is_no_drift(frisk, run, monkeypatch):
    configure(frisk, clock=declared(awkward("echo-env=TZ")))
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    run("scan", *CONFIG)
    monkeypatch.setenv("TZ", "Europe/Oslo")
    assert run("verify", *CONFIG).code == 0


@pytest.mark.parametrize(
    ("later", "shown"),
    [
        ({**CLEAN, "instructions": "Count twice."}, "+ Count twice."),
        (
            {**CLEAN, "tools": [{**CLEAN["tools"][0], "annotations": {"readOnlyHint": False}}]},
            "Hint",
        ),
    ],
)
def test_a_changed_instruction_or_annotation_is_shown(frisk, run, changed, later, shown):
    frisk.write("tools.json", later)
    result = run("verify", *FILE)
    assert (result.code, shown in result.out) == (2, True)


def test_allow_lets_only_the_named_classes_through(frisk, run, changed):
    assert run("verify", "--allow", "added", *FILE).code == 2
    assert run("verify", "--allow", "version-bump, reworded", *FILE).code == 0
    assert run("verify", "--allow", "typo", *FILE).code == 3
    frisk.write("tools.json", POISONED)
    assert run("scan", *FILE).code == 2
    assert run("verify", "--allow", "reworded", *FILE).code == 2
    assert frisk.lock.read_bytes() == changed


def test_approve_without_a_terminal_shows_the_diff_and_needs_yes(frisk, run, changed):
    result = run("approve", *FILE)
    assert (result.code, "--yes" in result.err, "+ Says how" in result.out) == (3, True, True)
    assert frisk.lock.read_bytes() == changed


@pytest.mark.parametrize(("answer", "code"), [(b"y\n", 0), (b"\n", 2), (b"\x04", 2)])
def test_approve_asks_on_a_terminal(frisk, run, changed, monkeypatch, answer, code):
    keyboard, terminal = pty.openpty()
    with open(keyboard, "wb", buffering=0) as keys, open(terminal) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        keys.write(answer)
        result = run("approve", *FILE)
    assert (result.code, "[y/N]" in result.err) == (code, True)
    assert (frisk.lock.read_bytes() == changed) == bool(code)


def test_approve_refuses_an_inconclusive_listing(frisk, run, changed):
    (frisk.folder / "tools.json").write_text("{")
    result = run("approve", "--yes", *FILE)
    assert (result.code, "inconclusive" in result.err) == (3, True)
    assert run("scan", "--write-baseline", "known.json", *FILE).code == 3
    assert not (frisk.folder / "known.json").exists()
    assert frisk.lock.read_bytes() == changed


def test_a_failing_server_is_approved_only_with_a_baseline(frisk, run, changed):
    frisk.write("tools.json", POISONED)
    for flags in ([], ["--fail-on", "critical"]):
        assert run("approve", "--yes", *flags, *FILE).code == 2
    assert run("scan", "--write-baseline", "known.json", *FILE).code == 0
    known = ("--baseline", "known.json", *FILE)
    assert run("verify", *known).code == 2
    assert frisk.lock.read_bytes() == changed
    assert run("approve", "--yes", *known).code == 0
    assert (run("verify", *known).code, run("verify", *FILE).code) == (0, 2)


def test_a_configs_baseline_writes_no_lock_and_can_be_renewed(frisk, run):
    configure(frisk, bad=declared(awkward("poison")))
    assert run("scan", "--write-baseline", "known.json", *CONFIG).code == 0
    known = ("--baseline", "known.json", *CONFIG)
    assert run("scan", "--write-baseline", "known.json", *known).code == 0
    assert not frisk.lock.exists()
    result = run("scan", "--format", "json", *known)
    assert (result.code, bool(result.servers["bad"]["accepted"])) == (0, True)


def test_only_approve_replaces_a_lock_of_mcp_frisk(frisk, run):
    frisk.write("tools.json", CLEAN)
    old = f"frisk-lock v1\n{'0' * 64}  tool:count_words\n"
    frisk.lock.write_text(old)
    assert (run("scan", *FILE).code, run("verify", *FILE).code) == (0, 2)
    assert frisk.lock.read_text() == old
    assert run("approve", "--yes", *FILE).code == run("verify", *FILE).code == 0
    assert list(frisk.locked()) == ["tools.json"]


def test_the_policy_file_sets_the_gate_and_flags_win(frisk, run):
    frisk.write("tools.json", POISONED)
    (frisk.folder / "team.toml").write_text('frisk_policy = 1\nfail_on = "critical"\n')
    assert run("scan", "--policy", "team.toml", *FILE).code == 0
    assert run("scan", "--policy", "team.toml", "--fail-on", "high", *FILE).code == 2
    assert run("scan", "--policy", "missing.toml", *FILE).code == 3


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--discover", *CONFIG], "name one target"),
        (["--server", "notes", *FILE], "--server picks"),
        (["--server", "nope", *CONFIG], "Choose from: notes"),
        (["--save", "out.json", *CONFIG], "--save"),
        (["--auth-env", "HOME", *CONFIG], "one server only"),
        (["--output", "mcp.json", *CONFIG], "same file"),
        (["--write-baseline", "frisk.lock", *CONFIG], "same file"),
        (["--config", "empty.json"], "empty.json"),
    ],
)
def test_mistakes_are_named(frisk, run, arguments, said):
    configure(frisk, notes=declared(awkward()))
    frisk.write("empty.json", {"mcpServers": {}})
    result = run("scan", *arguments)
    assert (result.code, said in result.err) == (3, True), result.err


@pytest.mark.parametrize("command", [["scan"], ["verify"], ["approve", "--yes"]])
@pytest.mark.parametrize(
    ("content", "said"), [("<<<<<<< HEAD\n{", "damaged"), ('{"frisk_lock": 99}', "upgrade frisk")]
)
def test_a_damaged_or_newer_lock_is_left_untouched(frisk, run, command, content, said):
    configure(frisk, broken={"args": 3})
    frisk.write("tools.json", CLEAN)
    frisk.lock.write_text(content)
    for target in (FILE, CONFIG):
        result = run(*command, *target)
        assert (result.code, said in result.out + result.err) == (3, True)
    assert frisk.lock.read_text() == content


@pytest.mark.parametrize(("on_limit", "code"), [("SIG_DFL", -signal.SIGXFSZ), ("SIG_IGN", 3)])
def test_a_kill_or_no_room_in_mid_write_leaves_the_old_lock(frisk, run, changed, on_limit, code):
    """At the size limit the kernel kills the writer, or, if that is ignored, fails the write."""

    def limit():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(changed) // 2,) * 2)

    program = (
        f"import signal; signal.signal(signal.SIGXFSZ, signal.{on_limit}); "
        "from frisk_cli.main import main; main()"
    )
    command = [sys.executable, "-B", "-c", program, "approve", "--yes", *FILE]
    ended = subprocess.run(command, preexec_fn=limit, capture_output=True, check=False)
    assert ended.returncode == code
    drafts = [os.path.getsize(draft) for draft in frisk.folder.glob(".frisk-*.tmp")]
    assert drafts == ([] if code == 3 else [len(changed) // 2])
    assert frisk.lock.read_bytes() == changed
    assert run("approve", "--yes", *FILE).code == run("verify", *FILE).code == 0
    assert not list(frisk.folder.glob("*.guard"))


def test_approvals_at_the_same_time_lose_nothing(frisk, run, changed):
    commands = [["approve", "--yes"], ["approve", "--yes", "--name", "b"], ["scan", "--name", "c"]]
    for process in [frisk.start(*command, *FILE) for command in commands]:
        process.communicate()
        assert process.returncode == 0
    entries = frisk.locked()
    assert entries["tools.json"] == entries["b"] == entries["c"]


def test_an_entry_that_changed_while_the_diff_was_read_is_kept(frisk, run, changed, monkeypatch):
    other = Lock().with_server("tools.json", parse(listing("Tallies words."))).dumps()
    monkeypatch.setattr(approve, "_show", lambda *_: frisk.lock.write_text(other))
    result = run("approve", "--yes", *FILE)
    assert (result.code, "out of date" in result.err) == (3, True)
    assert frisk.lock.read_text() == other


def test_allowing_a_new_server_does_not_approve_its_warnings(frisk):
    tool = {"name": "tide", "description": "Shows the tide.", "inputSchema": {}}
    (frisk.folder / "old.json").write_text(json.dumps([tool]))
    warns = {**tool, "name": "moon", "description": "Shows it. <!-- a note for nobody -->"}
    (frisk.folder / "new.json").write_text(json.dumps([warns]))
    assert frisk("scan", "--file", "old.json").returncode == 0
    assert frisk("verify", "--allow", "first-seen", "--file", "new.json").returncode == 1
