"""What a badge claims about a report, and how it is drawn."""

import hashlib
import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest

import frisk_core
from frisk_core import (
    Coverage,
    DriftClass,
    FriskError,
    Lock,
    Policy,
    Severity,
    Status,
    Target,
    parse,
)
from frisk_core.badge import Badge, claims_of
from frisk_core.lock.baseline import entry_of
from frisk_core.render.badge import facts_of, render_svg
from tests.cli.listings import CLEAN, DOUBTFUL, POISONED, REWORDED
from tests.trust.signed import report_of, validate

NOW = "2026-01-02T03:04:05Z"
PACKAGE = Target(ecosystem="npm", package="@notes/words", version="2.0.1", integrity="sha512-AA")


def badge_of(report):
    return Badge.from_document({**claims_of(report, NOW), "key_id": "0" * 16})


def sha256(value):
    text = json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(text.encode()).hexdigest()


def with_coverage(*coverage):
    return report_of(replace(parse(CLEAN), coverage=coverage))


def test_the_digests_can_be_worked_out_from_the_lock_and_the_report():
    report = report_of()
    validate(report, "report")
    items = json.loads(Lock().with_server("", parse(CLEAN)).dumps())["servers"][""]["items"]
    badge = badge_of(report)
    assert badge.definitions == sha256([[item["item"], item["sha256"]] for item in items])
    assert badge.report_sha256 == sha256(report)
    assert badge.definitions != report_of(REWORDED)["definitions"]


def test_the_order_of_definitions_leaves_their_digest_alone():
    tools = [{"name": name, "inputSchema": {}} for name in "ab"]
    assert report_of(tools)["definitions"] == report_of(tools[::-1])["definitions"] is not None


def test_a_scan_hashes_no_definition_until_asked(monkeypatch):
    monkeypatch.setattr("frisk_core.lock.records.records_of", lambda _: 1 / 0)
    report = frisk_core.scan(CLEAN)
    assert report.verdict == "pass"
    with pytest.raises(ZeroDivisionError):
        report.to_dict()


def test_a_package_is_named_by_its_registry_and_nothing_of_the_machine_is_kept():
    target = replace(PACKAGE, command=("/opt/private/run",), sandbox="bubblewrap")
    inventory = replace(parse(POISONED), coverage=(Coverage("x", Status.SKIPPED, "/opt/private"),))
    badge = badge_of(report_of(inventory, target=target, policy=Policy(file="/opt/private/p")))
    assert (badge.server, badge.version, badge.ecosystem) == ("@notes/words", "2.0.1", "npm")
    assert (badge.integrity, badge.verdict) == ("sha512-AA", "fail")
    assert sum(badge.counts.values()) == len(frisk_core.scan(POISONED).findings)
    assert "/opt" not in str(badge.document)


@pytest.mark.parametrize("integrity", [None, "git:" + "a" * 40])
def test_a_folder_or_checkout_does_not_vouch_for_the_registry(integrity):
    badge = badge_of(report_of(target=replace(PACKAGE, file=".", integrity=integrity)))
    assert (badge.server, badge.ecosystem, badge.package) == ("@notes/words", None, None)


@pytest.mark.parametrize(
    "version", [None, "", "latest", "unknown", "^1.2.0", "1.x", "1/../2", "1\n"]
)
def test_a_version_must_be_exact(version):
    with pytest.raises(FriskError, match=r"exact version.*serverInfo"):
        badge_of(report_of({**CLEAN, "serverInfo": {"name": "a", "version": version}}))


@pytest.mark.parametrize("name", [None, "/home/me/server.py", "at C:\\me\\s.js", "~/me/s.py"])
def test_a_name_is_needed_and_is_no_path(name):
    with pytest.raises(FriskError, match="needs a name"):
        badge_of(report_of({**CLEAN, "serverInfo": {"name": name, "version": "1"}}))


def test_checks_show_the_worst_that_happened():
    went = {"a": ("ran", "failed"), "b": ("ran", "skipped"), "c": ("skipped", "skipped")}
    badge = badge_of(with_coverage(*(Coverage(c, Status(s)) for c in went for s in went[c])))
    assert [badge.checks[check] for check in went] == ["failed", "degraded", "skipped"]
    assert (badge.checks["shadowing"], badge.verdict) == ("ran", "inconclusive")
    assert badge.definitions is None
    assert {("failed", "a"), ("degraded", "b")} <= set(facts_of(badge))


def test_no_policy_launders_a_pass():
    (found,) = frisk_core.scan(DOUBTFUL).findings
    baseline = Policy(baseline=frozenset({entry_of(found, "")}))
    lock, allow = Lock().with_server("", parse(CLEAN)), frozenset({DriftClass.REWORDED})
    for report, waiver in [
        (report_of(DOUBTFUL, policy=baseline), "a baseline accepted 1 medium"),
        (
            report_of(DOUBTFUL, policy=Policy(severities={found.rule.id: Severity.INFO})),
            f"a policy regraded {found.rule.id} to info",
        ),
        (
            report_of(REWORDED, lock=lock, policy=Policy(allow=allow)),
            "an allowance let by 1 reworded",
        ),
    ]:
        validate(report, "report")
        badge = badge_of(report)
        assert (badge.verdict, badge.waivers) == ("pass", (waiver,))
        assert ("waived", waiver) in facts_of(badge)
        assert ">pass with waivers<" in render_svg(badge)
    assert badge_of(report_of(DOUBTFUL, policy=Policy(Severity.CRITICAL))).verdict == "warn"


def test_a_report_that_contradicts_itself_is_refused():
    broken = with_coverage(Coverage("listing", Status.FAILED))
    for report in (report_of(POISONED), report_of(DOUBTFUL), broken):
        with pytest.raises(FriskError, match="contradict"):
            badge_of({**report, "verdict": "pass"})


def test_only_a_whole_report_of_one_server_is_signed():
    assert badge_of(frisk_core.scan_many({"a": CLEAN}).to_dict()).server == "word-tools"
    older = {key: value for key, value in report_of().items() if key != "definitions"}
    for report, problem in [
        (frisk_core.scan_many({"a": CLEAN, "b": CLEAN}).to_dict(), "one server"),
        (older, "Scan again"),
        ({**older, "schema_version": 2}, "newer frisk"),
        ({**report_of(), "findings": [1]}, "not a whole"),
        (CLEAN, "not a whole"),
        ([], "not a whole"),
    ]:
        with pytest.raises(FriskError, match=problem):
            badge_of(report)


def test_a_signers_text_stays_text():
    hostile = '"><script>&\x1b[2J\n\ud800\uffff\u202e'
    plain = badge_of(report_of())
    badge = replace(plain, server=hostile, version=hostile, waivers=(hostile,), integrity=hostile)
    badge = replace(badge, checks={hostile: Status.RAN}, issued_at=hostile)
    drawn, usual = (ElementTree.fromstring(render_svg(one)) for one in (badge, plain))
    assert [(e.tag, e.keys()) for e in drawn.iter()] == [(e.tag, e.keys()) for e in usual.iter()]
    assert drawn.get("aria-label").startswith('"><script>&<U+001B>')
    assert all(text.isprintable() for _, text in facts_of(badge))
