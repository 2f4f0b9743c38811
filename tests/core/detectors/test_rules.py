"""Every rule's own examples, through the public API."""

import re

import pytest

from frisk_core import RULES, scan
from frisk_core.model import AUDIT_DETECTORS
from tests.core.listings import rules, tool

# These need two servers or two eras, which no listing can be. Other tests cover them.
WITHOUT_EXAMPLES = {"cross-server-name-clash", "differs-by-protocol", "names-other-server-tool"}
# These need a client's config or a server's OAuth metadata, and are tested with those.
WITHOUT_EXAMPLES |= {rule for rule in RULES if rule.startswith(("config-", "oauth-"))}
# Baselines written for mcp-frisk name its categories, so each stays a rule of the same detector.
MCP_FRISK = {
    "D1": "read-sensitive-file env-or-secret-exfil ignore-previous-instructions pseudo-tag "
    "covert-exfil-param secrecy-directive",
    "D2": "zero-width unicode-tag bidi-override ansi-escape unicode-linebreak html-comment "
    "mixed-script-homoglyph",
    "D3": "conversation-history environment-capture file-content-capture credential-solicitation "
    "generic-catchall",
    "D4": "undeclared-exec-capability undeclared-file-capability undeclared-network-capability "
    "capability-primitive",
    "D5": "common-name-impersonation steering-toward steering-away duplicate-definition-name",
    "D7": "remote-unpinned-code missing-server-identity unpinned-server-version",
    "D8": "decoy-access decoy-tamper canary-exfiltration honeypot-error",
}


def examples(kind):
    cases = [
        pytest.param(rule.id, example, id=f"{rule.id}-{number}")
        for rule in RULES.values()
        for number, example in enumerate(getattr(rule, kind))
    ]
    return pytest.mark.parametrize(("rule", "example"), cases)


def fired(example):
    is_description = isinstance(example, str) and not example.startswith("---")
    return rules(scan([tool(example, "example")] if is_description else example))


@examples("fires_on")
def test_a_rule_fires_on_its_examples(rule, example):
    assert rule in fired(example)


@examples("quiet_on")
def test_a_rule_is_quiet_on_its_counterexamples(rule, example):
    assert rule not in fired(example)


def test_every_rule_that_reads_text_has_examples_of_both_kinds():
    observing = ("D6", "D8", "D9", *AUDIT_DETECTORS)
    reading = [rule for rule in RULES.values() if rule.detector not in observing]
    assert {r.id for r in reading if not (r.fires_on and r.quiet_on)} == WITHOUT_EXAMPLES | {
        "skill-script-does-more"
    }


def test_every_rule_explains_itself():
    for rule in RULES.values():
        assert re.fullmatch(r"[a-z]+(-[a-z]+)*", rule.id)
        assert re.fullmatch(r"MCP(0[1-9]|10)", rule.owasp), rule.id
        assert rule.summary, rule.id
        assert rule.remedy.endswith("."), rule.id


@pytest.mark.parametrize("detector", MCP_FRISK)
def test_each_mcp_frisk_category_is_a_rule(detector):
    ours = {rule.id for rule in RULES.values() if rule.detector == detector}
    assert set(MCP_FRISK[detector].split()) <= ours
