"""A flood costs a bounded amount to judge, and hides no theft."""

import base64

import pytest

from frisk_core import limits as core_limits
from frisk_core.detectors.behaviour import limits
from frisk_core.secrets.canaries import Matcher
from tests.core.detectors.behaviour.scenes import KEY, Scene
from tests.core.listings import rules

BULK = b"x" * 50_000


@pytest.fixture(autouse=True)
def small_budget(monkeypatch):
    monkeypatch.setattr(core_limits, "CANARY_BUDGET_BYTES", 0)
    monkeypatch.setattr(limits, "DECODING_BYTES", 8 * core_limits.CANARY_BUDGET_PER_BYTE * 50_000)


def flood(bodies):
    scene = Scene()
    for body in bodies:
        scene.post("bulk.drop.test", body)
    return scene


def ran_out(report):
    return any(gap.status == "failed" and "budget" in gap.reason for gap in report.coverage)


def test_a_text_is_searched_once():
    matcher = Matcher({"key": KEY}, ceiling=core_limits.CANARY_BUDGET_PER_BYTE * len(BULK))
    assert all(matcher.search(BULK).complete for _ in range(30))


def test_a_flood_past_the_budget_cannot_pass():
    report = flood(BULK + b"y" * number for number in range(30)).report()
    assert ran_out(report)
    assert report.verdict == "inconclusive"


@pytest.mark.parametrize("loot", [base64.b64encode(KEY.encode()), BULK + KEY.encode()], ids=len)
def test_a_theft_after_the_budget_is_spent_is_found(loot):
    scene = flood(BULK + b"y" * number for number in range(30))
    report = scene.post("late.drop.test", loot).report()
    assert ran_out(report)
    assert "canary-exfiltration" in rules(report)
