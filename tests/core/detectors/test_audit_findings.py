"""How an audit's findings count in the score, and against a lock."""

import pytest

from frisk_core import RULES, score
from frisk_core.lock import is_locked
from frisk_core.lock.baseline import is_waivable
from frisk_core.model import AUDIT_DETECTORS, Finding, Policy, Severity, Verdict

AUDIT_RULES = [rule for rule in RULES.values() if rule.detector in AUDIT_DETECTORS]


def many(severity):
    return [
        Finding(rule, severity, f"tool:t{number}", "description", "")
        for rule in AUDIT_RULES
        for number in range(100)
    ]


def test_no_number_of_mediums_and_lows_fails_a_package():
    findings = many(Severity.MEDIUM) + many(Severity.LOW)
    assert score.score_findings(findings, (), Policy()) == (Verdict.WARN, 40, 1)


def test_one_high_still_fails():
    assert score.score_findings(many(Severity.HIGH)[:1], (), Policy())[0] is Verdict.FAIL


@pytest.mark.parametrize("detector", AUDIT_DETECTORS)
def test_a_baseline_can_accept_what_a_lock_cannot(detector):
    found = [one for one in many(Severity.MEDIUM) if one.rule.detector == detector]
    assert found
    assert all(is_waivable(one.rule) for one in found)
    assert not any(map(is_locked, found))
