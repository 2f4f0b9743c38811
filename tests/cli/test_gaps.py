"""Approving a server that refuses one of its lists, as a database's does with no database."""

import json

import pytest

from tests.cli.listings import POISONED
from tests.cli.servers import NEEDY
from tests.core.schemas import validator

RESOURCES, PROMPTS = "resources/list", "prompts/list"
APPROVE = ("approve", "--yes", "--name", "db")
TABLE = {"name": "orders", "uri": "db://orders"}


def serve(frisk, lists, **needs):
    frisk.write("needs.json", {"lists": lists, **needs})


@pytest.fixture
def approved(frisk):
    serve(frisk, {RESOURCES: "refuse", PROMPTS: [{"name": "summary"}]})
    # A gap that is accepted but isn't there must not be recorded.
    run = frisk(*APPROVE, "--accept-gap", RESOURCES, "--accept-gap", PROMPTS, *NEEDY)
    assert run.returncode == 0, run.stdout + run.stderr


def test_a_gap_is_approved_only_by_name(frisk):
    serve(frisk, {RESOURCES: "refuse"})
    scan = frisk.json("scan", *NEEDY)
    assert scan.returncode == 3
    assert f"`frisk approve --accept-gap {RESOURCES}`" in scan.failure
    for flags in ((), ("--accept-gap", PROMPTS)):
        run = frisk(*APPROVE, *flags, *NEEDY)
        assert run.returncode == 3
        assert f"--accept-gap {RESOURCES}" in run.stderr
    assert not frisk.lock.exists()


def test_the_lock_records_the_gap_and_verify_shows_it(frisk, approved):
    validator("lock").validate(json.loads(frisk.lock.read_text()))
    assert frisk.locked()["db"]["gaps"] == [RESOURCES]
    run = frisk.json("verify", *NEEDY)
    assert (run.returncode, run.verdict, run.report["definitions"]) == (0, "pass", None)
    [gap] = [entry for entry in run.report["coverage"] if entry["check"] == RESOURCES]
    assert gap["status"] == "degraded"
    assert "there is no database" in gap["reason"]
    assert "--accept-gap" not in gap["reason"]
    assert "db is unchanged" in frisk(*APPROVE, *NEEDY).stderr


@pytest.mark.parametrize(
    ("lists", "failed"),
    [
        ({RESOURCES: "refuse", PROMPTS: "refuse"}, PROMPTS),
        ({RESOURCES: "refuse", "tools/list": "refuse"}, "tools/list"),
        ({RESOURCES: "exit"}, RESOURCES),
        ({RESOURCES: "refuse-page-2"}, RESOURCES),
    ],
)
def test_any_other_failure_is_still_one(frisk, approved, lists, failed):
    serve(frisk, {PROMPTS: [{"name": "summary"}], **lists})
    run = frisk.json("verify", *NEEDY)
    assert run.returncode == 3
    assert run.failure.startswith(f"{failed}: ")
    assert frisk(*APPROVE, "--accept-gap", RESOURCES, *NEEDY).returncode == 3


@pytest.mark.parametrize(
    ("lists", "rule"),
    [
        ({RESOURCES: "refuse"}, "definition-removed"),
        ({RESOURCES: [TABLE], PROMPTS: [{"name": "summary"}]}, "definition-added"),
    ],
)
def test_a_gap_hides_no_drift(frisk, approved, lists, rule):
    serve(frisk, lists)
    run = frisk.json("verify", *NEEDY)
    assert run.returncode == 2
    assert rule in run.rules


def test_a_gap_that_has_closed_leaves_the_lock_at_the_next_approval(frisk, approved):
    serve(frisk, {PROMPTS: [{"name": "summary"}]})
    assert frisk(*APPROVE, *NEEDY).returncode == 0
    assert "gaps" not in frisk.locked()["db"]


def test_a_late_tool_is_seen_behind_a_gap(frisk):
    serve(frisk, {RESOURCES: "refuse"}, late=POISONED["tools"][0])
    assert frisk(*APPROVE, "--accept-gap", RESOURCES, *NEEDY).returncode == 2
    assert not frisk.lock.exists()


def test_a_server_that_shows_nothing_else_cannot_be_approved(frisk):
    serve(frisk, {RESOURCES: "refuse", "tools/list": []})
    assert frisk(*APPROVE, "--accept-gap", RESOURCES, *NEEDY).returncode == 3
    assert not frisk.lock.exists()


def test_a_lock_in_the_working_folder_does_not_make_a_scan_pass(frisk, approved):
    assert frisk("scan", "--name", "db", *NEEDY).returncode == 3


@pytest.mark.parametrize("gaps", [["tools/list"], RESOURCES, [[RESOURCES]]])
def test_a_lock_cannot_accept_anything_but_those_lists(frisk, approved, gaps):
    lock = json.loads(frisk.lock.read_text())
    lock["servers"]["db"]["gaps"] = gaps
    frisk.write("frisk.lock", lock)
    run = frisk.json("verify", *NEEDY)
    assert run.returncode == 3
    assert "the lock is damaged: the gaps of" in run.failure
