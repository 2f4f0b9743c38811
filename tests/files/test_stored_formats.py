"""Every release must open what earlier ones wrote.

Never write the files in stored/ again: add a sample when a format gets a new version.
"""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import pytest

from frisk_core import Lock
from frisk_mcp.batch.model import ResultSummary
from frisk_trust import signing
from tests.cli.servers import FIXTURES

LISTING = "--format json --name notes --file listing.json"
CONFIG = "launches-config.json"
BADGE = "badge verify --trusted-keys key.pub.json badge.json"


@pytest.mark.parametrize("lock", ["lock-v1.json", "lock-v2.json", "mcp-frisk.lock"])
def test_a_lock_approves_the_listing_and_nothing_else(run, lock):
    same = run(f"verify {LISTING} --lock {lock}")
    assert (same.code, same.report["items_scanned"]) == (0, 2)
    listing = Path("listing.json")
    listing.write_bytes(listing.read_bytes().replace(b"Reads a file", b"Reads any file"))
    assert run(f"verify {LISTING} --lock {lock}").code == 2


def test_a_lock_of_version_2_keeps_its_profile(run):
    lock = Lock.loads(Path("lock-v2.json").read_bytes())
    assert lock.servers["notes"].profile.hosts == ("api.notes.test",)


def test_a_lock_of_version_3_keeps_its_launch_and_its_approval(run):
    text = Path("lock-v3.json").read_text("utf-8")
    entry = Lock.loads(text).servers["words"]
    assert (entry.approval.by, entry.target.settings) == ("security", {"env.LOG_LEVEL": "info"})
    assert Lock.loads(text).dumps() == text
    done = run("verify --no-run --allow code-changed --lock lock-v3.json --config", CONFIG)
    assert done.code == 0


def test_a_baseline_of_version_2_applies(run):
    done = run(f"scan --no-lock {LISTING} --baseline baseline-v2.json")
    assert [one["rule"] for one in done.report["accepted"]] == ["common-name-impersonation"]


def test_a_history_without_settings_goes_on_and_learns_them(run):
    with contextlib.closing(sqlite3.connect("history.db")) as db:
        db.executescript(Path("history-v1-launch.sql").read_text("utf-8"))
    shutil.copy(FIXTURES / "tiny_server.py", "server.py")
    assert run("watch --once --db history.db --config", CONFIG).code == 0
    Path(CONFIG).write_text(Path(CONFIG).read_text().replace("info", "debug"))
    changed = run("watch --once --db history.db --config", CONFIG)
    assert (changed.code, "env.LOG_LEVEL" in changed.out) == (2, True)


def test_the_baseline_and_the_policy_apply(run):
    done = run(f"scan --no-lock {LISTING} --baseline baseline.json --policy policy.toml")
    assert done.code == 2
    assert [one["rule"] for one in done.report["findings"]] == ["no-entries"]
    assert [one["rule"] for one in done.report["accepted"]] == ["common-name-impersonation"]


def test_the_report_compares_with_a_new_one_and_can_be_signed(run):
    assert run(f"scan --no-lock {LISTING} --output new.json").code == 0
    assert run("compare report.json new.json").code == 0
    assert run("badge keygen").code == 0
    assert run("badge sign report.json").report["server"] == "notes"


def test_a_batchs_result_is_still_understood(run):
    brief = ResultSummary.of(json.loads(Path("batch-results.jsonl").read_bytes()))
    assert (brief.id, brief.verdict) == ("listing.json", "pass")


def test_the_history_and_its_export_open(run):
    with contextlib.closing(sqlite3.connect("history.db")) as db:
        db.executescript(Path("history.sql").read_text("utf-8"))
    rows = run("history --db history.db --format json notes").report["observations"]
    assert {"tool:count", "tool:read_file"} <= {row["item"] for row in rows}
    assert run("diff --db history.db notes").code == 0
    assert "good: 4 observations" in run("history --verify history.jsonl").out


def test_the_badge_is_trusted_by_its_key_and_revoked_by_the_index(run):
    assert run(f"{BADGE} --offline --report report.json").code == 0
    assert run("index validate index").code == 0
    revoked = run(f"{BADGE} --index index")
    assert revoked.code == 2
    assert "Clé volée" in revoked.said
    assert signing.open_revocation(Path("revocation.json").read_bytes()).version == "1.2.0"
