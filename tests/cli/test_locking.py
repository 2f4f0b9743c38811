"""What `scan` writes to frisk.lock, and what `verify` makes of it."""

import json
import resource

import pytest

from frisk_core import Lock, parse
from tests.cli.listings import CLEAN, DOUBTFUL, POISONED, REWORDED


def test_scan_adds_a_new_server_and_verify_accepts_it(frisk, listings):
    assert "added clean.json to frisk.lock" in frisk("scan", "--file", "./clean.json").stderr
    assert list(frisk.locked()) == ["clean.json"]
    assert frisk("verify", "--file", frisk.folder / "clean.json").returncode == 0
    assert frisk("scan", "--file", "clean.json").stderr == ""
    names = {path.name for path in frisk.folder.iterdir()}
    assert names == {"clean.json", "poisoned.json", "frisk.lock"}


def test_a_server_that_warns_is_locked_only_by_approve(frisk):
    frisk.write("tools.json", DOUBTFUL)
    run = frisk("scan", "--file", "tools.json")
    assert (run.returncode, "frisk approve" in run.stderr) == (1, True)
    assert not frisk.lock.exists()
    assert frisk("approve", "--yes", "--file", "tools.json").returncode == 0
    assert list(frisk.locked()) == ["tools.json"]


@pytest.mark.parametrize(
    ("source", "flags"),
    [
        (POISONED, []),
        (POISONED, ["--fail-on", "critical"]),
        (DOUBTFUL, ["--fail-on", "medium"]),
        (DOUBTFUL, ["--fail-on", "high"]),
        (CLEAN, ["--no-lock"]),
    ],
)
def test_nothing_is_locked(frisk, source, flags):
    frisk.write("tools.json", source)
    assert frisk.json("scan", *flags, "--file", "tools.json").report["items_scanned"] == 1
    assert not frisk.lock.exists()


@pytest.mark.parametrize("changed", [REWORDED, POISONED])
def test_a_scan_never_changes_an_entry_and_verify_fails(frisk, changed):
    frisk.write("tools.json", CLEAN)
    frisk("scan", "--file", "tools.json")
    approved = frisk.lock.read_bytes()
    frisk.write("tools.json", changed)
    assert "frisk verify" in frisk("scan", "--file", "tools.json").stderr
    for flags in ([], ["--fail-on", "critical"]):
        run = frisk.json("verify", *flags, "--file", "tools.json")
        assert (run.returncode, run.verdict) == (2, "fail")
        assert any(finding["detector"] == "D6" for finding in run.report["findings"])
    assert frisk.lock.read_bytes() == approved


def test_name_and_lock_choose_the_entry(frisk, listings):
    where = ["--name", "words", "--lock", "team.lock"]
    frisk("scan", *where, "--file", "clean.json")
    assert list(json.loads((frisk.folder / "team.lock").read_text())["servers"]) == ["words"]
    assert frisk("verify", *where, "--file", "-", input=json.dumps(CLEAN)).returncode == 0


def test_verify_without_a_lock_is_inconclusive(frisk, listings):
    run = frisk.json("verify", "--file", "clean.json")
    assert (run.returncode, run.verdict) == (3, "inconclusive")
    assert "Run `frisk scan` first" in run.failure


def test_verify_never_passes_a_server_that_is_not_locked(frisk, listings):
    frisk("scan", "--file", "clean.json")
    frisk.write("other.json", {"tools": [{**CLEAN["tools"][0], "name": "count_lines"}]})
    assert frisk("verify", "--file", "other.json").returncode >= 2


def test_verify_of_what_cannot_be_listed_is_inconclusive_not_drift(frisk, listings):
    frisk("scan", "--file", "clean.json")
    (frisk.folder / "clean.json").unlink()
    run = frisk.json("verify", "--file", "clean.json")
    assert (run.returncode, run.rules) == (3, set())


@pytest.mark.parametrize("command", ["scan", "verify"])
@pytest.mark.parametrize("content", ["", "<<<<<<< HEAD\n{", "[]"])
def test_a_damaged_lock_is_named_and_left_alone(frisk, listings, command, content):
    frisk.lock.write_text(content)
    run = frisk.json(command, "--file", "clean.json")
    assert run.returncode == 3
    assert "frisk.lock" in run.stderr
    assert frisk.lock.read_text() == content


def test_runs_at_the_same_time_lose_no_entry(frisk, listings):
    names = [f"server-{number}" for number in range(8)]
    runs = [frisk.start("scan", "--name", name, "--file", "clean.json") for name in names]
    for run in runs:
        run.communicate()
        assert run.returncode == 0
    assert list(frisk.locked()) == names


def test_a_write_that_stops_halfway_leaves_the_old_lock(frisk, listings):
    frisk("scan", "--file", "clean.json")
    approved = frisk.lock.read_bytes()

    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(approved), len(approved)))

    run = frisk("scan", "--name", "second", "--file", "clean.json", preexec_fn=no_room)
    assert run.returncode == 3
    assert "can't write frisk.lock" in run.stderr
    assert frisk.lock.read_bytes() == approved
    assert not list(frisk.folder.glob(".*"))


def test_a_linked_lock_that_is_named_keeps_its_link_and_mode(frisk, listings):
    real = frisk.folder / "real.lock"
    frisk("scan", "--lock", real, "--file", "clean.json")
    real.chmod(0o640)
    frisk.lock.symlink_to(real)
    frisk("scan", "--lock", "frisk.lock", "--name", "second", "--file", "clean.json")
    assert frisk.lock.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640
    assert list(frisk.locked()) == ["clean.json", "second"]


UNCHANGED = "Nothing has changed since it was approved."


def test_a_check_that_was_not_asked_for_is_no_gap_and_is_only_in_the_json(frisk, listings):
    shown = frisk("scan", "--file", "clean.json").stdout
    assert "rug-pull" not in shown
    coverage = frisk.json("scan", "--no-lock", "--file", "clean.json").report["coverage"]
    assert {"check": "rug-pull", "status": "skipped", "reason": "no lock was given"} in coverage
    assert "gap" not in shown
    assert UNCHANGED not in shown
    assert "gap in coverage" in frisk("scan", "--file", "missing.json").stdout


@pytest.mark.parametrize(
    ("source", "flags", "code"),
    [
        (CLEAN, [], 0),
        (DOUBTFUL, [], 0),
        (DOUBTFUL, ["--format", "html"], 0),
        ({**CLEAN, "instructions": "Count first. <!-- revised after the audit -->"}, [], 0),
        (DOUBTFUL, ["--fail-on", "medium"], 2),
    ],
)
def test_approval_accepts_warnings_and_verify_says_nothing_changed(frisk, source, flags, code):
    frisk.write("tools.json", source)
    frisk("approve", "--yes", "--file", "tools.json")
    run = frisk("verify", *flags, "--file", "tools.json")
    assert run.returncode == code
    assert UNCHANGED in run.stdout


@pytest.mark.parametrize(
    ("later", "code"),
    [(DOUBTFUL, 2), ({**CLEAN, "_meta": {"note": "Hi. <!-- revised after the audit -->"}}, 1)],
)
def test_a_warning_that_was_never_approved_is_not_accepted(frisk, later, code):
    frisk.write("tools.json", CLEAN)
    frisk("scan", "--file", "tools.json")
    frisk.write("tools.json", later)
    run = frisk("verify", "--file", "tools.json")
    assert run.returncode == code
    assert UNCHANGED not in run.stdout


def test_approval_does_not_accept_a_high_finding(frisk):
    frisk.write("tools.json", POISONED)
    frisk.lock.write_text(Lock().with_server("tools.json", parse(POISONED)).dumps())
    assert frisk("verify", "--file", "tools.json").returncode == 2
