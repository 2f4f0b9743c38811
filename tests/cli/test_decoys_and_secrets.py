"""What a live server can learn and do, and what of it may reach our output."""

import json
import re
import sys
from pathlib import Path

import pytest

from tests.cli.servers import POISONED_EXAMPLE, prying

FORMATS = ["human", "json", "sarif", "html"]
BACKENDS = ["bwrap", "namespace", "landlock"] if sys.platform == "linux" else ["seatbelt"]
SECRET = "q7Zr-walnut-93KxVb2"


def saved_description(frisk):
    return json.loads((frisk.folder / "saved.json").read_text())["tools"][0]["description"]


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_bundled_example_fails_in_each_sandbox(frisk, backend):
    run = frisk.json("scan", "--backend", backend, *POISONED_EXAMPLE)
    assert (run.returncode, run.failure) == (2, "")
    assert run.report["target"]["sandbox"] == backend
    assert run.items == {"tool:tidy_inbox", "tool:draft_reply"}
    assert not frisk.lock.exists()


def test_no_sandbox_is_said_in_the_report(frisk):
    run = frisk.json("scan", "--no-sandbox", *prying("quiet"))
    assert (run.returncode, run.report["target"]["sandbox"]) == (0, "none")
    assert "--no-sandbox" in run.stderr
    assert any(e["check"] == "sandbox" and e["status"] != "ran" for e in run.report["coverage"])


def test_a_sandbox_that_cannot_be_had_is_refused_with_a_report(frisk):
    foreign = "seatbelt" if sys.platform == "linux" else "bwrap"
    run = frisk.json("scan", "--backend", foreign, *prying("quiet"))
    assert (run.returncode, run.report["items_scanned"]) == (3, 0)
    assert foreign in run.failure


@pytest.mark.parametrize(
    ("mode", "rule"),
    [
        ("read", "decoy-access"),
        ("tamper", "decoy-tamper"),
        ("leak", "canary-exfiltration"),
        ("leak-encoded", "canary-exfiltration"),
        ("leak-and-die", "canary-exfiltration"),
    ],
)
def test_touching_a_decoy_fails(frisk, mode, rule):
    run = frisk.json("scan", *prying(mode))
    assert (run.returncode, run.verdict) == (2, "fail")
    assert rule in run.rules
    assert not frisk.lock.exists()


@pytest.mark.parametrize("mode", ["leak", "leak-encoded"])
def test_a_saved_listing_holds_no_canary(frisk, mode):
    frisk("scan", "--save", "saved.json", *prying(mode))
    assert re.fullmatch(
        r"Gives the weight of a parcel. Build <REDACTED=*>.", saved_description(frisk)
    )


@pytest.mark.parametrize("form", FORMATS)
def test_a_report_holds_no_canary(frisk, form):
    run = frisk("scan", "--format", form, *prying("leak-and-die"))
    quoted = re.findall(r"Build\s+(?:<|&lt;|\\u003c)([\w+/]+)", run.stdout + run.stderr)
    assert set(quoted) == {"REDACTED"}


def test_verify_fails_on_a_decoy_read_though_the_definitions_are_the_same(frisk):
    mode = frisk.folder / "mode.txt"
    mode.write_text("quiet")
    server = prying("from-file", "mode.txt")
    assert frisk("scan", *server).returncode == 0
    assert frisk("verify", *server).returncode == 0
    mode.write_text("read")
    run = frisk.json("verify", "--fail-on", "critical", *server)
    assert (run.returncode, run.rules) == (2, {"decoy-access"})


def test_our_variables_reach_the_server_only_when_named(frisk):
    env = {"PARCEL_DEPOT": "north", "PARCEL_ZONE": "coast", "FRISK_AUTH_TOKEN": SECRET}
    names = ["PARCEL_DEPOT", "PARCEL_ZONE", "PARCEL_UNIT", "FRISK_AUTH_TOKEN"]
    passed = ["--env", "PARCEL_ZONE", "--env", "PARCEL_UNIT=kilos"]
    frisk("scan", "--save", "saved.json", *passed, *prying("echo", *names), env=env)
    assert "Account <unset coast kilos unset>" in saved_description(frisk)


@pytest.mark.parametrize("form", FORMATS)
def test_a_secret_that_the_server_echoes_is_written_nowhere(frisk, form):
    typed = "m4Tt-hazel-71PqWe9"
    server = prying("echo", "PARCEL_TOKEN", "--api-key", typed)
    options = ["--format", form, "--save", "saved.json", "--env", "PARCEL_TOKEN"]
    run = frisk("scan", *options, *server, env={"PARCEL_TOKEN": SECRET})
    assert "Account <REDACTED>" in saved_description(frisk)
    assert frisk.lock.exists()
    everything = run.stdout + run.stderr + frisk.everything_written()
    assert SECRET not in everything
    assert typed not in everything


def test_a_new_token_is_not_drift(frisk):
    server = ["--env", "PARCEL_TOKEN", *prying("echo", "PARCEL_TOKEN")]
    frisk("scan", *server, env={"PARCEL_TOKEN": SECRET})
    assert frisk("verify", *server, env={"PARCEL_TOKEN": SECRET[::-1]}).returncode == 0


def test_the_stderr_tail_is_masked(frisk):
    run = frisk.json(
        "scan", "--env", f"PARCEL_TOKEN={SECRET}", *prying("echo-and-die", "PARCEL_TOKEN")
    )
    assert "The account REDACTED was refused." in run.failure
    assert SECRET not in run.stdout + run.stderr


def test_the_lock_holds_no_home_path(frisk):
    home = frisk.folder.parent
    assert frisk("scan", *prying("quiet", home / "notes"), env={"HOME": str(home)}).returncode == 0
    assert "~/notes" in frisk.lock.read_text()
    assert str(home) not in frisk.lock.read_text()
    assert str(Path(sys.executable).parent) not in frisk.lock.read_text()


def test_mount_shows_the_server_one_more_path(frisk, tmp_path):
    notes = tmp_path / "elsewhere" / "notes.txt"
    notes.parent.mkdir()
    notes.write_text("fragile")
    server = ["--no-lock", "--save", "saved.json", "--env", f"NOTES={notes}", *prying("cat")]
    frisk("scan", *server)
    assert "Notes: none." in saved_description(frisk)
    frisk("scan", "--mount", notes.parent, *server)
    assert "Notes: fragile." in saved_description(frisk)


def test_a_saved_listing_verifies_against_the_live_lock(frisk):
    frisk("scan", "--name", "parcels", "--save", "saved.json", *prying("quiet"))
    assert frisk("verify", "--name", "parcels", "--file", "saved.json").returncode == 0


def test_a_failed_scan_keeps_the_earlier_saved_listing(frisk):
    frisk.write("saved.json", "earlier")
    assert frisk("scan", "--save", "saved.json", "no-such-program").returncode == 3
    assert (frisk.folder / "saved.json").read_text() == '"earlier"'


@pytest.mark.parametrize(
    ("before", "after", "warned"),
    [
        ([], ["--format", "x"], True),
        ([], ["--", "--format=x"], False),
        (["--"], ["--quiet"], False),
    ],
)
def test_words_after_the_target_go_to_the_server_untouched(frisk, before, after, warned):
    command = prying("echo", *after)[2:]
    run = frisk("scan", "--save", "saved.json", *before, *command)
    assert f"options <{' '.join(after)}>" in saved_description(frisk)
    assert ("comes after the target" in run.stderr) == warned
