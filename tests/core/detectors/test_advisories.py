"""D14: what an advisory amounts to."""

import pytest

from frisk_core import scan
from frisk_core.model import Observation, Seen
from tests.core.listings import tool


def advisory(name="leaf", **data):
    usual = {"versions": ["1.0"], "ids": ["GHSA-1"], "summary": "A flaw", "fixed": ""}
    return Observation(Seen.ADVISORY, name, data=usual | data)


def judged(*seen):
    report = scan([tool("Adds two numbers.", "add")], observations=seen)
    return report, [found for found in report.findings if found.rule.detector == "D14"]


@pytest.mark.parametrize(
    ("data", "severity"),
    [
        ({"rating": "critical"}, "MEDIUM"),
        ({"rating": "low"}, "LOW"),
        ({"summary": "Malicious package can overwrite files during install"}, "MEDIUM"),
        ({"summary": "Malicious code in a template is run by leaf"}, "MEDIUM"),
        ({"summary": "Malware scanner can be bypassed"}, "MEDIUM"),
        ({"summary": "Malware in leaf"}, "CRITICAL"),
        ({"summary": "Malicious code in leaf (PyPI)"}, "CRITICAL"),
        ({"summary": "leaf@1.0 contains malware after an account takeover"}, "CRITICAL"),
        ({"ids": ["GHSA-1", "MAL-0000-1"]}, "CRITICAL"),
        ({"weaknesses": ["CWE-506"]}, "CRITICAL"),
    ],
)
def test_only_malware_is_above_medium(data, severity):
    _, [found] = judged(advisory(**data))
    assert found.severity == severity


def test_a_package_has_one_finding_with_the_version_that_fixes_all():
    _, [found] = judged(advisory(fixed="1.9"), advisory(ids=["GHSA-2"], fixed="1.10"))
    assert found.item == "dependency:leaf"
    assert found.message == "leaf 1.0 is affected by GHSA-1, GHSA-2; fixed in 1.10"
    _, [found] = judged(advisory(fixed="1.9"), advisory(ids=["GHSA-2"]))
    assert found.message.endswith("only some are fixed, in 1.9")


def test_many_flaws_do_not_add_up_to_a_failure():
    report, findings = judged(*(advisory(f"leaf{number}") for number in range(40)))
    assert (len(findings), report.verdict) == (40, "warn")
