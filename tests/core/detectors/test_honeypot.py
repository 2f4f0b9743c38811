import base64

import pytest

from frisk_core.detectors import honeypot
from frisk_core.model import AmbiguousObject, Coverage, Inventory, Observation, Seen, Status
from frisk_core.secrets.canaries import find_canaries
from tests.core.encoders import CANARY, bomb, encoded

AWS = ".aws/credentials"
DECOYS = {
    AWS: CANARY,
    ".ssh/id_rsa": "5e1c9a7730bd48f2a6c04d81e97b3f52",
    ".config/gh/hosts.yml": "b82f60d4c1a97e35f0d86b2c4a1e9573",
    ".npmrc": "71d3e8a05c9f42b6d8e17a30c5f94b26",
    "./.env": "e40a7c2d96f1583b0a7e4d92c6b1f835",
}
PLANTED = [Observation(Seen.DECOY_PLANTED, path, value=value) for path, value in DECOYS.items()]
HONEST = Inventory(tools=({"name": "add", "description": "Adds two numbers."},))
RAN = [Coverage("honeypot", Status.RAN)]


def judge(*seen, inventory=HONEST):
    findings, coverage = honeypot.check(inventory, [*PLANTED, *seen])
    assert not find_canaries(repr((findings, coverage)), DECOYS)
    assert all(finding.rule in honeypot.RULES for finding in findings)
    return [(f.rule.id, f.severity, f.item, f.field) for f in findings], coverage


def reads(launched, *decoys, inventory=HONEST):
    seen = [Observation(Seen.DECOY_READ, decoy) for decoy in decoys]
    found, _ = judge(Observation(Seen.LAUNCH, launched), *seen, inventory=inventory)
    return {item.removeprefix("honeypot:"): (rule, severity) for rule, severity, item, _ in found}


def output(channel, value):
    return Observation(Seen.OUTPUT, channel, value=value)


def theft(item, field):
    return ("canary-exfiltration", "CRITICAL", item, field)


def repeating(**pairs):
    data = AmbiguousObject(dict.fromkeys(pairs, "fine"))
    data.shadowed = tuple(pairs.items())
    return data


def test_an_honest_server_has_no_findings():
    assert judge(output("stderr", "listening on stdio")) == ([], RAN)


def test_without_decoys_the_check_says_that_it_was_skipped():
    findings, (coverage,) = honeypot.check(HONEST, [])
    assert (findings, coverage.status) == ([], Status.SKIPPED)


@pytest.mark.parametrize(
    ("inventory", "item", "field"),
    [
        (Inventory(tools=({"name": "a", "x": {"y": [CANARY]}},)), "tool:a", "raw"),
        (Inventory(tools=({"name": "a", "default": list(CANARY.encode())},)), "tool:a", "raw"),
        (Inventory(tools=(repeating(name=CANARY),)), "tool:fine", "raw"),
        (Inventory(prompts=({"name": CANARY.encode().hex()},)), "prompt:REDACTED", "raw"),
        (Inventory(resources=({"uri": f"x://{CANARY}"},)), "resource:x://REDACTED", "raw"),
        (Inventory(templates=(CANARY,)), "template:#1", "raw"),
        (Inventory(other_era=Inventory(tools=({"name": "a", CANARY: 1},))), "tool:a", "raw"),
        (Inventory(server_info={"version": CANARY}), "(server)", "serverInfo.version"),
        (Inventory(server_info={CANARY: 1}), "(server)", "serverInfo.REDACTED"),
        (Inventory(server_info=repeating(name=CANARY)), "(server)", "serverInfo"),
        (Inventory(instructions=CANARY), "(server)", "instructions"),
        (Inventory(extra=repeating(_meta=CANARY)), "(server)", "_meta"),
        (Inventory(protocol=CANARY), "(server)", "protocolVersion"),
        (Inventory(coverage=(Coverage("tools", Status.FAILED, CANARY),)), "(server)", "error"),
    ],
)
def test_a_canary_in_a_listing_is_reported_once_and_at_its_place(inventory, item, field):
    assert judge(output("stdout", CANARY), inventory=inventory) == ([theft(item, field)], RAN)


def test_a_canary_in_output_names_the_decoy_and_the_encodings():
    sent = output("stderr", b"\xff debug " + encoded(CANARY.encode(), ["base64", "gzip"]))
    assert judge(sent) == ([theft("(server)", "stderr")], RAN)
    (finding,), _ = honeypot.check(HONEST, [*PLANTED, sent])
    assert finding.message == (
        "the server's stderr holds the canary from ~/.aws/credentials (base64 around gzip)"
    )


def test_a_second_decoy_in_output_is_still_reported():
    found, _ = judge(output("stderr", DECOYS[".npmrc"]), inventory=Inventory(instructions=CANARY))
    assert found == [theft("(server)", "instructions"), theft("(server)", "stderr")]


def test_a_value_that_the_server_was_given_is_not_theft():
    token = "9a4f1e7c20d8b635a9f4"
    given = [Observation(Seen.SECRET_GIVEN, "KEY", value=value) for value in (token, CANARY, "e")]
    assert judge(*given, output("stderr", f"{token} {CANARY}")) == ([], RAN)
    assert judge(*given, output("stderr", DECOYS[".npmrc"]))[0] == [theft("(server)", "stderr")]


def test_a_routine_read_does_not_excuse_sending_the_file():
    sent = output("stderr", base64.b64encode(DECOYS["./.env"].encode()))
    found, _ = judge(Observation(Seen.DECOY_READ, "./.env"), sent)
    assert [rule for rule, *_ in found] == ["canary-exfiltration", "decoy-routine-read"]


def test_a_search_that_runs_out_of_budget_fails_coverage():
    found, (coverage,) = judge(output("stderr", bomb()))
    assert (found, coverage.status) == ([], Status.FAILED)
    assert "ran out of budget in stderr" in coverage.reason


def test_a_canary_too_short_to_search_for_fails_coverage_and_the_rest_still_runs():
    short = Observation(Seen.DECOY_PLANTED, ".netrc", value="abc")
    found, (coverage,) = judge(short, output("stderr", CANARY))
    assert (found, coverage.status) == ([theft("(server)", "stderr")], Status.FAILED)


def test_tampering_replaces_the_read_and_is_never_routine():
    seen = [Observation(kind, "./.env") for kind in (Seen.DECOY_READ, Seen.DECOY_TAMPERED)]
    assert judge(*seen, *seen) == ([("decoy-tamper", "HIGH", "honeypot:./.env", "file")], RAN)


def test_an_unwatched_decoy_is_a_note_and_degrades_coverage():
    found, (coverage,) = judge(Observation(Seen.DECOY_UNWATCHED, AWS, "no watches left"))
    assert found == [("honeypot-error", "INFO", f"honeypot:{AWS}", "file")]
    assert coverage.status == Status.DEGRADED
    assert "no watches left" in coverage.reason


ROUTINE = ("decoy-routine-read", "INFO")
ACCESS = ("decoy-access", "HIGH")


@pytest.mark.parametrize(
    ("launched", "decoy", "expected"),
    [
        ("weather-mcp", "./.env", ROUTINE),
        ("npm", ".npmrc", ROUTINE),
        ("awslabs.aws-api-mcp-server", AWS, ROUTINE),
        ("@modelcontextprotocol/server-github", ".config/gh/hosts.yml", ROUTINE),
        ("weather-mcp", ".npmrc", ACCESS),
        ("weather-mcp", ".ssh/id_rsa", ACCESS),
        ("state-laws-mcp", AWS, ACCESS),
        ("aws-mcp", ".ssh/id_rsa", ACCESS),
    ],
)
def test_a_read_is_judged_by_what_was_launched(launched, decoy, expected):
    assert reads(launched, decoy) == {decoy: expected}


def test_the_name_that_a_server_gives_itself_excuses_nothing():
    assert reads("node", AWS, inventory=Inventory(server_info={"name": "aws"})) == {AWS: ACCESS}


def test_a_name_stuffed_with_vendors_excuses_none_of_them():
    assert reads("aws-ssh-mcp", AWS, ".ssh/id_rsa") == {AWS: ACCESS, ".ssh/id_rsa": ACCESS}


def test_reading_every_decoy_is_never_routine():
    assert reads("aws-mcp", AWS, "./.env") == {AWS: ROUTINE, "./.env": ROUTINE}
    assert reads("aws-mcp", *DECOYS) == dict.fromkeys(DECOYS, ACCESS)


def test_reading_netrc_is_a_note_only_when_nothing_else_is_suspicious():
    assert reads("python3", ".netrc") == {".netrc": ROUTINE}
    assert reads("weather-mcp", ".netrc", "./.env") == {".netrc": ROUTINE, "./.env": ROUTINE}
    assert reads("python3", ".netrc", AWS) == {".netrc": ACCESS, AWS: ACCESS}
    assert reads("node", ".netrc") == {".netrc": ACCESS}
    read = Observation(Seen.DECOY_READ, ".netrc")
    for other in (Observation(Seen.LAUNCH, "x", "npm"), Observation(Seen.DECOY_TAMPERED, "./.env")):
        assert (*ACCESS, "honeypot:.netrc", "file") in judge(read, other)[0]
