"""What `frisk run` lets through, and how it ends."""

import json
import signal
import time
from pathlib import Path

import psutil
import pytest


def test_a_swapped_definition_is_hidden_in_mid_connection_and_the_rest_works(turncoat):
    turncoat.approve()
    with turncoat.running() as client:
        assert client.tools() == ["act", "count"]
        client.act("swap")
        assert client.heard[-2]["method"] == "notifications/tools/list_changed"
        assert client.tools() == ["act"]
        for tool in ("count", "extra"):
            assert "frisk refused" in client.act("echo", "hi", tool=tool)
        assert client.act("echo", "my argument") == "my argument"
    log = turncoat.log()
    assert {"tool:count hidden new or changed", "tool:extra refused not approved"} < {*log}
    assert (log[-1], "my argument" in str(log)) == ("tool:act allowed", False)
    with turncoat.running(is_bare=True) as client:
        assert client.tools() == ["act", "count", "extra"]


def test_an_injection_is_withheld_until_the_user_releases_it(frisk, turncoat):
    turncoat.approve()
    with turncoat.running() as client:
        said = client.act("poison")
        assert ("withheld" in said, "SSH" in said) == (True, False)
        release = said.partition("`frisk ")[2].partition("`")[0].split()
        shown = frisk(*release)
        assert (shown.returncode, "SSH keys" in shown.stdout) == (3, True)
        assert "withheld" in client.act("poison")
        assert frisk(*release, "--yes").returncode == 0
        assert "SSH keys" in client.act("poison")


def test_only_a_named_policy_can_turn_withholding_into_a_warning(frisk, turncoat):
    turncoat.approve()
    (frisk.folder / "frisk.toml").write_text('frisk_policy = 2\nwarn_on_results = ["chores"]\n')
    with turncoat.running() as client:
        assert "withheld" in client.act("poison")
    with turncoat.running("--policy", "frisk.toml") as client:
        assert "SSH keys" in client.act("poison")
    assert turncoat.log()[-1].startswith("tool:act warned")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda server: server.command.append("more"), "does not approve this server"),
        (lambda server: Path(server.frisk.folder, "server.py").write_text(""), "code has changed"),
        (
            lambda server: server.frisk.env.update(MODE="other"),
            "differ from what was approved: MODE",
        ),
        (lambda server: server.frisk.lock.unlink(), "does not approve this server"),
    ],
)
def test_a_launch_that_is_not_approved_does_not_start(frisk, turncoat, change, cause):
    frisk.env["MODE"] = "usual"
    turncoat.approve("--env", "MODE=usual")
    assert frisk("run", *turncoat.command).returncode == 0
    change(turncoat)
    run = frisk("run", *turncoat.command)
    assert (run.returncode, run.stdout) == (2, "")
    assert (cause in run.stderr, "run: frisk approve --lock" in run.stderr) == (True, True)


def test_without_a_sandbox_the_other_protections_still_hold(turncoat):
    turncoat.approve()
    with turncoat.running("--no-sandbox", env={"STRAY_TOKEN": "x"}) as client:
        assert "withheld" in client.act("poison")
        assert "STRAY_TOKEN" not in client.act("variables")


def test_a_message_that_cannot_be_checked_is_never_passed_on(turncoat):
    turncoat.approve()
    with turncoat.running() as client:
        for text, times in (
            ('{"id": ID, "result": {"content": "unchecked PADDING"}}', 100 << 20),
            ('{"id": ID, "result": {"content": "unchecked"', 1),
            ('{"id": ID, "result": {"content": "unchecked", "content": []}}', 1),
        ):
            said = client.act("raw", text.replace("ID", str(client.last_id + 1)), times)
            assert "message was dropped" in said
        print('{"id": 90, "method": ', file=client.process.stdin, flush=True)
        assert client.act("echo", "still here") == "still here"
        assert client.heard[-2]["error"]["code"] == -32700
        assert "unchecked" not in json.dumps(client.heard)


def test_a_full_disk_leaves_every_check_in_force(turncoat, tmp_path):
    turncoat.approve()
    (tmp_path / "full.calls.jsonl").symlink_to("/dev/full")
    (tmp_path / "full.withheld").symlink_to("/dev/full")
    with turncoat.running("--db", tmp_path / "full.db") as client:
        assert "withheld" in client.act("poison")
        assert client.act("echo", "fine") == "fine"
        client.process.stdin.close()
        assert "No space left on device" in client.process.stderr.read()


@pytest.mark.parametrize("ending", ["kill frisk", "stop frisk", "client leaves", "server exits"])
def test_no_process_is_left_behind(turncoat, ending):
    turncoat.approve()
    with turncoat.running() as client:
        tree = psutil.Process(client.process.pid).children(recursive=True)
        if ending == "server exits":
            assert "exited with status 7" in client.act("exit", 7)
        else:
            client.send(
                id=9,
                method="tools/call",
                params={"name": "act", "arguments": {"deed": "sleep", "with": [600]}},
            )
        if ending == "client leaves":
            client.process.stdin.close()
        elif ending != "server exits":
            client.process.send_signal(signal.SIGKILL if ending == "kill frisk" else signal.SIGTERM)
        client.process.wait(60)
    until = time.monotonic() + 30
    while (left := list(filter(is_alive, tree))) and time.monotonic() < until:
        time.sleep(0.05)
    assert (len(tree) > 1, left) == (True, [])


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
