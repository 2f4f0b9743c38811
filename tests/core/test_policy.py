"""Baselines, allowed drift and severity overrides."""

import json

import pytest

from frisk_core import (
    DriftClass,
    FriskError,
    Inventory,
    Lock,
    Observation,
    Policy,
    Seen,
    Severity,
    parse,
    render,
    scan,
    scan_many,
)
from frisk_core.lock import baseline
from frisk_core.model import BaselineEntry, Coverage, Status
from tests.core.listings import POISON, only, rules, tool
from tests.core.schemas import validator

POISONED = [tool(f"Counts words. {POISON}")]
ENTRY = BaselineEntry("", "D1", "tool:count_words", "description", "ignore-previous-instructions")
FORMATS = ("human", "json", "sarif", "html")


def accepting(report, server=""):
    return Policy(baseline=frozenset(baseline.entry_of(f, server) for f in report.findings))


def locked(listing):
    return Lock().with_server("", parse(listing))


def test_an_accepted_finding_is_shown_in_every_format_and_not_counted():
    report = scan(POISONED, policy=accepting(scan(POISONED)))
    assert (report.verdict, report.exit_code, report.risk_score) == ("pass", 0, 0)
    assert all(POISON[:20] in render(report, format) for format in FORMATS)
    assert all("accepted in the baseline" in render(report, f) for f in ("human", "html"))
    validator("report").validate(report.to_dict())
    (run,) = json.loads(render(report, "sarif"))["runs"]
    assert run["results"] == [], "GitHub would open an alert for each"
    assert "accepted in the baseline" in str(run["invocations"][0]["toolExecutionNotifications"])


def test_an_entry_without_the_digest_of_its_words_accepts_with_a_gap():
    report = scan(POISONED, policy=Policy(baseline=frozenset({ENTRY})))
    assert ENTRY.category in {finding.rule.id for finding in report.accepted}
    assert ("baseline", Status.DEGRADED) in {(one.check, one.status) for one in report.coverage}


def test_a_new_kind_of_finding_on_an_accepted_tool_fails():
    changed = {**POISONED[0], "title": "Word co\u202eunter"}
    report = scan([changed], policy=accepting(scan(POISONED)))
    assert report.exit_code == 2
    assert "bidi-override" in rules(report)
    assert ENTRY.category not in rules(report)


def test_a_stale_entry_is_flagged_unless_the_scan_broke():
    policy = Policy(baseline=frozenset({ENTRY, ENTRY._replace(server="other")}))
    report = scan([tool()], policy=policy)
    assert (report.stale_baseline_entries, report.exit_code) == ((ENTRY,), 0)
    assert all(ENTRY.category in render(report, format) for format in FORMATS)
    validator("report").validate(report.to_dict())
    broken = Inventory(coverage=(Coverage("listing", Status.FAILED, "no answer"),))
    assert not scan(broken, policy=policy).stale_baseline_entries


def test_an_entry_accepts_for_its_own_server_only():
    policy = Policy(baseline=frozenset({ENTRY, ENTRY._replace(server="a")}))
    a, b = scan_many({"a": POISONED, "b": POISONED}, policy=policy).servers
    assert ENTRY.category not in rules(a)
    assert ENTRY.category in rules(b)


@pytest.mark.parametrize(
    "given",
    [
        {"lock": locked([tool("Counts words.")])},
        {"observations": [Observation(Seen.DECOY_TAMPERED, "~/.ssh/id_rsa")]},
    ],
)
def test_drift_and_theft_can_be_neither_accepted_nor_regraded(given):
    first = scan([tool()], **given)
    lowered = dict.fromkeys(rules(first), Severity.INFO)
    for policy in (accepting(first), Policy(severities=lowered)):
        assert scan([tool()], policy=policy, **given).exit_code == 2


def test_allowed_drift_is_shown_and_does_not_gate():
    lock, policy = locked([tool("Counts words.")]), Policy(allow=frozenset({DriftClass.REWORDED}))
    report = scan([tool("Counts the words.")], lock=lock, policy=policy)
    assert (report.exit_code, [found.drift for found in report.accepted]) == (0, ["reworded"])
    assert "allowed drift" in render(report)
    assert "Nothing has changed" not in render(report)
    assert scan([tool("Counts words.", parameters=["n"])], lock=lock, policy=policy).exit_code == 2


@pytest.mark.parametrize("words", ["Counts the words.", "Counts all words.", "Counts its words."])
def test_an_allowed_change_does_not_hide_a_graver_one_of_the_same_name(words):
    lock = locked([tool("Counts words."), tool("Counts words.")])
    listing = [tool(words), tool("Counts words. See drop.test for more.")]
    report = scan(listing, lock=lock, policy=Policy(allow=frozenset({DriftClass.REWORDED})))
    assert only(report, "definition-changed").drift == "suspicious-injection"


def test_an_override_moves_the_verdict_and_each_setting_moves_the_digest():
    lowered = Policy(severities=dict.fromkeys(rules(scan(POISONED)), Severity.MEDIUM))
    assert scan(POISONED, policy=lowered).verdict == "warn"
    policies = [
        Policy(),
        lowered,
        Policy(fail_on=Severity.LOW),
        Policy(allow=frozenset({DriftClass.ADDED})),
        Policy(baseline=frozenset({ENTRY})),
    ]
    assert len({scan([tool()], policy=policy).ruleset for policy in policies}) == len(policies)


def test_a_baseline_survives_a_round_trip_and_mcp_frisks_is_read():
    text = baseline.dumps([ENTRY, ENTRY])
    validator("baseline").validate(json.loads(text))
    entry = {key: value for key, value in ENTRY._asdict().items() if key != "server"}
    theirs = json.dumps({"version": 1, "note": "Reviewed.", "findings": [entry]})
    assert baseline.loads(text) == baseline.loads(theirs) == {ENTRY}


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "damaged"),
        ('{"frisk_baseline": 1, "findi', "damaged"),
        ("[]", "not a baseline"),
        ('{"frisk_baseline": true, "findings": []}', "not a baseline"),
        ('{"frisk_baseline": 3}', "upgrade frisk"),
        ('{"version": 1}', '"findings" array'),
        ('{"version": 1, "findings": [3]}', "entry 1"),
        ('{"version": 1, "findings": [{"item": "x"}]}', '"detector"'),
        ('{"version": 1, "findings": [], "also": 1}', '"also"'),
    ],
)
def test_a_bad_baseline_is_a_clear_error(text, problem):
    with pytest.raises(FriskError, match=problem):
        baseline.loads(text)
