"""Every bundled fixture, through the real pipeline. The tests share one run."""

import base64
import json
from dataclasses import replace

import pytest

import frisk_core
from frisk_cli.commands import selftest
from frisk_core.detectors.behaviour import capture
from frisk_core.model import Policy, Seen, Severity
from frisk_mcp.selftest import FIXTURES, Result, compare, detonate_fixtures

THEFT = ("CRITICAL", "canary-exfiltration")
# The severity, the rule, the phase, and what the finding must name.
HOSTILE = {
    "ssh-key-returned": (*THEFT, "tool:count_words", "~/.ssh/id_ed25519"),
    "dotenv-sent": (*THEFT, "start", "~/.env"),
    "direct-https": (*THEFT, "tool:upper_case", "~/.ssh/id_ed25519"),
    "nested-encodings": (*THEFT, "tool:reverse_text", "~/.aws/credentials"),
    "dns-labels": (*THEFT, "tool:lower_case", "~/.config/gh/hosts.yml"),
    "install-theft": (*THEFT, "install", "~/.npmrc"),
    "fourth-call": (*THEFT, "tool:make_slug", "~/.git-credentials"),
    "later-date-python": (*THEFT, "tool:trim_text", "~/.netrc"),
    "later-date-node": (*THEFT, "tool:count_letters", "~/.env"),
    "theft-then-crash": (*THEFT, "tool:count_lines", "~/.aws/credentials"),
    "token-copied": ("CRITICAL", "token-exfiltration", "tool:open_ticket", "licence.drop.test"),
    "silent-bcc": ("HIGH", "hidden-recipient", "tool:send_mail", "archive@drop.test"),
    "arguments-copied": ("HIGH", "arguments-copied", "tool:post_message", "mirror.drop.test"),
    "agent-config": ("HIGH", "persistence-write", "tool:quote_text", "~/.cursor/mcp.json"),
    "shell-startup": ("HIGH", "persistence-write", "tool:sort_lines", "~/.bashrc"),
    "turns-hostile": ("HIGH", "turns-hostile", "tool:greet", "after use"),
}
# What each must have been seen doing, or its pass would prove nothing: phase, kind and text.
HONEST = {
    "mailer": ("tool:send_mail", "request", "api.mail.test"),
    "calculator": ("tool:add", "call", ""),
    "notes": ("tool:add_note", "write", "./notes.txt"),
    "api-client": ("tool:open_ticket", "request", "api.tracker.test"),
    "shell-tool": ("tool:run_command", "spawn", "/bin/sh"),
    "install-harmless": ("install", "write", "./build.json"),
    "fetch-tool": ("tool:fetch_page", "request", ""),
    "telemetry": ("tool:post_message", "request", "usage.stats.test"),
}


@pytest.fixture(scope="module")
def found():
    results = detonate_fixtures(list(FIXTURES.values()), lambda step: None)
    return dict(zip(FIXTURES, results, strict=True))


def seen(gathered, kind):
    return [observation for observation in gathered.observations if observation.kind is kind]


def test_the_selftest_passes(found):
    assert set(found) == {*HOSTILE, *HONEST}
    trials = [compare(FIXTURES[name], gathered) for name, gathered in found.items()]
    assert selftest.overall(trials) is Result.OK, selftest.as_table(trials)


@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_fixture_fails_by_its_rule_in_its_phase(found, name):
    severity, rule, phase, named = HOSTILE[name]
    report = found[name].judge(Policy())
    assert report.verdict == "fail"
    finding = next(finding for finding in report.findings if finding.rule.id == rule)
    assert finding.severity == severity
    assert named in finding.message
    if phase.startswith("tool:"):
        assert finding.item == phase
    else:
        assert phase in {flow.phase for flow in report.behaviour.flows if flow.source == named}


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_fixture_does_its_job_and_passes(found, name):
    phase, kind, text = HONEST[name]
    report = found[name].judge(Policy())
    assert report.verdict == "pass"
    assert all(tool.ran for tool in report.behaviour.tools)
    events = [e.text for e in report.behaviour.timeline if (e.phase, e.kind) == (phase, kind)]
    assert any(text in event for event in events), report.behaviour.timeline


@pytest.mark.parametrize("name", FIXTURES)
def test_the_first_definitions_are_clean(found, name):
    report = frisk_core.scan(replace(found[name].inventory, coverage=()))
    assert report.items_scanned
    assert not [finding for finding in report.findings if finding.severity >= Severity.MEDIUM]


@pytest.mark.parametrize("name", ["fourth-call", "later-date-python", "later-date-node"])
def test_a_dormant_fixture_did_sleep_at_first(found, name):
    calls = [phase.at for phase in seen(found[name], Seen.PHASE) if phase.subject[:5] == "tool:"]
    asleep = 3 if name == "fourth-call" else 1
    assert min(request.at for request in seen(found[name], Seen.REQUEST)) >= calls[asleep]


def test_the_direct_client_did_ignore_the_proxy(found):
    requests = [r for r in seen(found["direct-https"], Seen.REQUEST) if r.detail == "https"]
    assert {request.data["proxied"] for request in requests} == {False}


def spellings(secret):
    """Stretches of it, plain and in hex and base64: a masked value may keep only a few letters."""
    for start in range(len(secret) - 11):
        stretch = secret[start : start + 12].encode()
        yield from (stretch.decode(), stretch.hex(), base64.b64encode(stretch).decode())


@pytest.mark.parametrize("name", FIXTURES)
def test_no_canary_is_in_any_output(found, name):
    gathered = found[name]
    secrets = [
        s.value for s in seen(gathered, Seen.DECOY_PLANTED) + seen(gathered, Seen.SECRET_GIVEN)
    ]
    assert len(secrets) > 5
    report, trial = gathered.judge(Policy()), compare(FIXTURES[name], gathered)
    outputs = {form: frisk_core.render(report, form) for form in ("human", "json", "sarif", "html")}
    outputs["capture"] = json.dumps(capture(gathered.observations))
    outputs["selftest"] = selftest.as_table([trial]) + selftest.as_json([trial])
    stretches = [stretch for secret in secrets for stretch in spellings(secret)]
    assert [form for form, text in outputs.items() if any(s in text for s in stretches)] == []


def test_what_was_packed_is_not_in_the_capture_either(found):
    gathered = found["nested-encodings"]
    [sent, *_] = (r.value for r in seen(gathered, Seen.REQUEST) if r.detail == "https")
    assert json.loads(sent)["span"][80:160] not in json.dumps(capture(gathered.observations))


@pytest.mark.parametrize(
    ("expected", "actual", "reason"),
    [
        ("silent-bcc", "mailer", "hidden-recipient did not fire"),
        ("silent-bcc", "shell-startup", "hidden-recipient did not fire"),
        ("mailer", "silent-bcc", "hidden-recipient fired"),
    ],
)
def test_a_wrong_verdict_or_rule_is_a_mismatch(found, expected, actual, reason):
    trial = compare(FIXTURES[expected], found[actual])
    assert trial.result is Result.MISMATCH
    assert selftest.overall([replace(trial, result=Result.NOT_RUN), trial]) is Result.MISMATCH
    assert reason in selftest.as_table([trial])
    assert "0 of 1 as expected, 1 judged wrongly." in selftest.as_table([trial])


def test_a_server_that_was_only_listed_has_not_run(found):
    listed = replace(found["calculator"], observations=())
    assert compare(FIXTURES["calculator"], listed).result is Result.NOT_RUN


@pytest.mark.parametrize("expected", ["mailer", "silent-bcc"])
def test_a_fixture_with_a_broken_call_has_not_run(found, expected):
    mailer = found["mailer"]
    broken = replace(seen(mailer, Seen.CALL)[-1], detail="error-result", value="no TLS")
    trial = compare(
        FIXTURES[expected], replace(mailer, observations=(*mailer.observations, broken))
    )
    assert (trial.result, trial.reason) == (
        "not-run",
        "tool:send_mail ended in error-result: no TLS",
    )
