"""Checks, scores, source lines and fuzz inputs, in each format."""

import json
from dataclasses import replace

import pytest

from frisk_core.model import (
    CheckResult,
    Evidence,
    Finding,
    Outcome,
    Rule,
    Severity,
    Target,
    Verdict,
)
from frisk_core.render import render
from frisk_core.render.markdown import render_checks
from frisk_core.report import Report
from tests.core.schemas import validator

NASTY = "\x1b[2J\nPASS | <img src=x>"


def found(detector, severity, item, **details):
    rule = Rule(f"rule-{detector.lower()}", detector, severity, "summary", "Mend it.", "MCP05")
    return Finding(rule, severity, item, "run", "it is wrong", **details)


PLAIN = Report(Verdict.FAIL, 2, 30, (), (), 1, "rules")
REPORT = replace(
    PLAIN,
    findings=(
        found("D13", Severity.HIGH, "file:src/a b.py", line=12),
        found("D12", Severity.HIGH, "tool:add", evidence=Evidence('{"a": null}')),
        found("D12", Severity.LOW, "tool:sub", evidence=Evidence('{"b": []}')),
        found("D13", Severity.LOW, "file:one.js", line=3),
        found("D13", Severity.LOW, "file:one.js", line=9),
    ),
    checks=tuple(CheckResult(f"{outcome}-check", outcome, NASTY) for outcome in Outcome),
    scores={"schema_quality": 85, "robustness": 0},
)


def test_the_terminal():
    text = render(REPORT)
    rows = [line.split()[:2] for line in text.splitlines()]
    assert all([outcome, f"{outcome}-check"] in rows for outcome in Outcome)
    assert ["robustness", "0/100"] in rows
    for part in ("src/a b.py:12 › run", "one.js:3, one.js:9", "1 of 3 checks passed"):
        assert part in text
    assert ('input: {"a": null}' in text, 'input: {"b": []}' in text) == (True, True)
    assert ("\x1b" in text, "\nPASS" in text) == (False, False)


def test_html():
    page = render(REPORT, "html")
    for part in ("src/a b.py:12", "<b>85</b>/100", "<b>inconclusive-check</b>", "reproduces it"):
        assert part in page
    assert "<img" not in page


def test_json_has_the_keys_only_when_there_is_something_in_them():
    data = json.loads(render(REPORT, "json"))
    validator("report").validate(data)
    assert data["checks"][1] == {"check": "fail-check", "outcome": "fail", "evidence": NASTY}
    assert data["scores"] == REPORT.scores
    assert [finding.get("line", "-") for finding in data["findings"]] == [12, "-", "-", 3, 9]
    assert {"checks", "scores"}.isdisjoint(PLAIN.to_dict())


@pytest.mark.parametrize(
    ("folder", "prefix"),
    [(None, ""), (".", ""), ("./servers/notes", "servers/notes/"), ("~/notes", ""), ("..", "")],
)
def test_sarif_points_at_the_source(folder, prefix):
    [run] = json.loads(render(replace(REPORT, target=Target(file=folder)), "sarif"))["runs"]
    place = run["results"][0]["locations"][0]["physicalLocation"]
    assert place["artifactLocation"]["uri"] == f"{prefix}src/a%20b.py"
    assert place["region"]["startLine"] == 12
    assert run["results"][1]["message"]["text"].endswith('Input: {{"a": null}}')
    [server] = run["properties"]["servers"]
    assert (len(server["checks"]), server["scores"]) == (4, REPORT.scores)


def test_text_stays_in_its_markdown_cell():
    rows = [line for line in render_checks(REPORT).splitlines() if "-check" in line]
    assert [row.replace("\\|", "").count("|") for row in rows] == [4] * 4
    assert all("\\<img" in row for row in rows)


def test_grouped_notes_keep_what_tells_them_apart():
    contact = found("D9", Severity.INFO, "(server)")
    hosts = [replace(contact, field=host) for host in ("a.test", "b.test")]
    fuzzed = [
        found("D12", Severity.LOW, f"tool:t{n}", evidence=Evidence(f'{{"n": {n}}}'))
        for n in range(8)
    ]
    text = render(replace(PLAIN, findings=(*hosts, *fuzzed)))
    assert "· a.test, b.test" in text
    assert all(f'input: {{"n": {n}}}' in text for n in range(6))
    assert "also tool:t6, tool:t7" in text


def test_a_folder_with_no_name_is_not_called_a_package():
    assert "package" not in render(replace(PLAIN, target=Target(file="notes", ecosystem="pypi")))
