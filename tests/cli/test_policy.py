"""frisk.toml and baselines, as files."""

import json
import tomllib
from pathlib import Path

import pytest

from frisk_core import FriskError, Lock, Policy, Severity, parse, render, scan, scan_many
from frisk_mcp import baselines, policies
from tests.core.listings import POISON, only, rules, tool
from tests.core.schemas import validator

HEAD = "frisk_policy = 1\n"
RULE = '[[rules]]\nid = "no-prod"\nmessage = "names production"\nseverity = "medium"\n'
PROD = RULE + "pattern = '(?i)\\bprod\\b'\n"
FULL = HEAD + 'fail_on = "critical"\nallow = ["reworded"]\n[severity]\nzero-width = "low"\n' + PROD
POISONED = [tool(f"Counts words. {POISON}")]
BASELINE = Path("baseline.json")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(text, **flags):
    Path("frisk.toml").write_text(text, encoding="utf-8")
    return policies.load(Path("frisk.toml"), **flags)


def test_without_a_file_there_is_no_policy_and_a_named_one_must_exist():
    assert policies.load(None) == Policy()
    with pytest.raises(FriskError, match="can't read"):
        policies.load(Path("team.toml"))


def test_every_format_says_that_a_policy_file_is_in_force():
    validator("policy").validate(tomllib.loads(FULL))
    report = scan([tool()], policy=load(FULL))
    said = "frisk.toml; fails on critical; allows reworded; zero-width is low; adds 1 rule"
    assert all(said in render(report, format) for format in ("human", "sarif", "html"))
    assert report.to_dict()["policy"]["file"] == "frisk.toml"
    validator("report").validate(report.to_dict())


def test_flags_win_over_the_file():
    policy = load(FULL, fail_on=Severity.LOW, allow=["added, removed"])
    assert (policy.fail_on, policy.allow) == (Severity.LOW, {"added", "removed"})


@pytest.mark.parametrize("word", ["Prod", "ｐｒｏｄ"])
def test_a_team_rule_finds_its_pattern(word):
    report = scan([tool(f"Counts {word} rows.")], policy=load(HEAD + PROD))
    assert (only(report, "no-prod").evidence.snippet, report.verdict) == (word, "warn")
    assert all("names production" in render(report, f) for f in ("human", "sarif", "html"))
    assert report.ruleset != scan([tool()], policy=load(HEAD + RULE + "pattern = 'x'")).ruleset


def test_counts_side_by_side_are_not_too_much():
    pattern = r"[a-f]{64}|[a-f]{40}|\w{32}|x{20}|(\d{1,3}\.){3}\d+"
    assert load(f"{HEAD}{RULE}pattern = '{pattern}'").rules[0].pattern == pattern


def test_a_team_rule_keeps_to_its_fields():
    policy = load(HEAD + PROD + 'fields = ["name"]')
    assert "no-prod" not in rules(scan([tool("Counts prod rows.")], policy=policy))
    assert only(scan([tool(name="prod")], policy=policy), "no-prod").field == "name"


def test_new_words_that_trip_a_team_rule_are_no_mere_rewording():
    lock = Lock().with_server("", parse([tool("Counts rows.")]))
    assert scan([tool("Counts prod rows.")], lock=lock, policy=load(FULL)).exit_code == 2


def test_a_time_out_makes_the_scan_inconclusive(monkeypatch):
    monkeypatch.setattr(policies, "RULE_SECONDS", 0.05)
    policy = load(HEAD + RULE + "pattern = '^(a|aa)+$'")
    report = scan([tool("a" * 80 + "!")], policy=policy)
    assert (report.verdict, report.exit_code) == ("inconclusive", 3)
    assert "no-prod ran out of time" in render(report)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "no version"),
        ("frisk_policy = 3", "Upgrade frisk"),
        (HEAD + "fail_on = ", "not valid TOML"),
        (HEAD + 'failon = "low"', 'unknown key "failon"'),
        (HEAD + "fail_on = 3", "unknown severity"),
        (HEAD + 'allow = "added"', "array of strings"),
        (HEAD + 'allow = ["typo"]', "unknown drift class"),
        (HEAD + 'allow = ["suspicious-injection"]', "frisk approve"),
        (HEAD + 'severity = "low"', "must be a table"),
        (HEAD + '[severity]\nzero-widht = "low"', "Did you mean zero-width"),
        (HEAD + '[severity]\nhidden-recipient = "low"', "hidden recipients"),
        (HEAD + '[severity]\ndecoy-access = "low"', "is fixed"),
        (HEAD + '[severity]\ndefinition-changed = "low"', "is fixed"),
        (HEAD + RULE, '"pattern"'),
        (HEAD + RULE + "pattern = '('", "pattern of no-prod is not valid"),
        (HEAD + RULE + "pattern = '(?:a{500}){500}'", "repeats too much"),
        (HEAD + RULE + "pattern = '(?x)(a{5 00}) {5 00}'", "repeats too much"),
        (HEAD + RULE + f"pattern = '{'(' * 17}a{')+' * 17}'", "repeats too much"),
        (HEAD + PROD + "level = 1", 'unknown key "level"'),
        (HEAD + PROD + PROD, "two rules"),
        (HEAD + PROD.replace("no-prod", "zero-width"), "own rules"),
        (HEAD + PROD.replace("no-prod", "No Prod"), "small letters"),
    ],
)
def test_a_bad_policy_is_a_clear_error(text, problem):
    with pytest.raises(FriskError, match=f"frisk.toml.*{problem}"):
        load(text)


def test_a_written_baseline_accepts_the_scan_and_keeps_other_servers():
    assert baselines.write(BASELINE, scan(POISONED, name="a")) > 0
    baselines.write(BASELINE, scan(POISONED, name="b"))
    validator("baseline").validate(json.loads(BASELINE.read_text()))
    policy = Policy(baseline=baselines.load(BASELINE))
    assert [scan(POISONED, name=name, policy=policy).exit_code for name in "abc"] == [0, 0, 2]
    before = BASELINE.read_bytes()
    baselines.write(BASELINE, scan(POISONED, name="a", policy=policy))
    assert BASELINE.read_bytes() == before
    assert baselines.write(BASELINE, scan_many({"a": [tool()]})) == 0
    assert {entry.server for entry in baselines.load(BASELINE)} == {"b"}


def test_an_incomplete_scan_writes_no_baseline_even_if_it_fails():
    with pytest.raises(FriskError, match="incomplete"):
        baselines.write(BASELINE, scan({"tools": POISONED, "nextCursor": "2"}))
    assert not BASELINE.exists()


@pytest.mark.parametrize("text", ['{"frisk_baseline": 2}', '{"frisk_baseline": 1, "fin'])
def test_a_damaged_or_newer_baseline_is_left_untouched(text):
    BASELINE.write_text(text)
    with pytest.raises(FriskError, match="left as it is"):
        baselines.write(BASELINE, scan(POISONED))
    assert BASELINE.read_text() == text
