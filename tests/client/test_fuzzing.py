import json
import re
from contextlib import contextmanager

import jsonschema
import pytest

from frisk_client.arguments.model import Recipe
from frisk_client.fuzzing import fuzz
from frisk_client.fuzzing.cases import cases_for, expanded, valid_calls, written
from frisk_client.probing import ask
from frisk_client.transport import StartError
from frisk_core import Inventory, render
from frisk_core.secrets.masking import mask
from tests.client.audited import SLOPPY, fired, fuzzed, gaps, judged, ours, rows, started
from tests.client.support import AWKWARD

# Far longer than the fixture takes to answer, and far shorter than it hangs for.
PATIENCE = 2
RICH = {
    "type": "object",
    "properties": {
        "url": {"type": "string", "minLength": 16, "maxLength": 60},
        "host": {"type": "string"},
        "to": {"type": "array", "items": {"type": "string", "format": "email"}, "maxItems": 3},
        "page": {"$ref": "#/$defs/page"},
        "force": {"type": "boolean"},
        "api_key": {"type": "string"},
    },
    "required": ["url", "page", "api_key"],
    "$defs": {"page": {"properties": {"size": {"type": "integer", "maximum": 9}}}},
}


def planned(name, schema, seed):
    recipe = Recipe(tool=name)
    return cases_for(schema, seed, recipe, next(valid_calls(schema, seed, recipe)))


def test_tools_of_the_older_era_are_fuzzed_there():
    connect, inventory = started(*AWKWARD, "both-eras", "poison-legacy")
    (hidden,) = (f"tool:{tool['name']}" for tool in inventory.other_era.tools)
    seen = fuzz(connect, inventory, legacy=connect.older).observations
    assert {one.subject for one in seen if one.data.get("kind") == "wrong-type"} >= {
        hidden,
        "tool:add",
    }
    assert not [one for one in seen if one.detail == "cut"]


def rebuilt(text):
    """Read a finding's arguments as the manual says to."""

    def repeat(it):
        if "$repeat" not in it:
            return it
        body = it["$repeat"] * it["times"]
        return (
            body if isinstance(body, list) else it.get("prefix", "") + body + it.get("suffix", "")
        )

    return json.loads(text, object_hook=repeat)


def test_the_honest_twin():
    report = fuzzed()
    assert (report.findings, report.scores) == ((), {"robustness": 100})
    assert set(rows(report).values()) == {"pass"}


@pytest.mark.parametrize("fault", ["crash", "crash-oversize"])
def test_a_crash_is_reproduced_by_its_finding_and_the_run_goes_on(fault):
    report = fuzzed(fault)
    (found,) = ours(report)
    assert (found.rule.id, found.severity, found.item) == ("crash-on-input", "MEDIUM", "tool:shout")
    assert len(found.message + found.evidence.snippet) < 300
    assert any("on 4 of 4 tools" in entry.reason for entry in report.coverage)
    assert report.scores == {"robustness": 66}
    with started(*SLOPPY, fault)[0]() as connection:
        params = {"name": "shout", "arguments": rebuilt(found.evidence.snippet)}
        assert ask(connection, "tools/call", params, 60).outcome == "crash"


def test_a_crash_after_the_answer_is_owed_to_the_call_that_was_answered():
    (found,) = ours(fuzzed("late-crash", only=["shout"]))
    assert (found.rule.id, rebuilt(found.evidence.snippet)) == ("crash-on-input", {"text": ""})


@pytest.mark.parametrize("fault", ["always-crash", "crash-optional"])
def test_a_crash_that_valid_input_gives_says_so(fault):
    (found,) = ours(fuzzed(fault))
    assert found.message.startswith("valid input crashed the server")
    assert rebuilt(found.evidence.snippet).get("times", 1) == 1


def test_a_hang():
    (found,) = ours(fuzzed("hang", call_timeout=PATIENCE))
    assert (found.rule.id, found.severity) == ("hang-on-input", "MEDIUM")
    assert rebuilt(found.evidence.snippet) == {"text": ""}


@pytest.mark.parametrize(("fault", "why"), [("always-hang", "valid"), ("diligent", "no limit")])
def test_a_hang_that_may_be_honest_is_only_a_note(fault, why):
    report = fuzzed(fault, call_timeout=PATIENCE)
    (found,) = ours(report)
    assert (found.severity, report.verdict) == ("INFO", "pass")
    assert why in found.message


def test_accepting_what_the_schema_forbids():
    report = fuzzed("lax")
    assert fired(report) == {"accepts-invalid-input"}
    assert report.verdict == "pass"
    assert 0 < report.scores["robustness"] < 100


def test_the_seed_decides_the_report_and_the_folder_does_not():
    one, again, other = (
        render(fuzzed("crash-oversize", "lax", seed=seed), "json") for seed in (7, 7, 8)
    )
    assert one == again
    assert re.findall('"snippet": .*', one) != re.findall('"snippet": .*', other)
    connect, _ = started(*SLOPPY)
    inventory = Inventory(tools=({"name": "read", "inputSchema": {"required": ["path"]}},))
    here, there = (fuzz(connect, inventory, folder=folder) for folder in ("/a/x1", "/b/y22"))
    assert here.observations[0].value == there.observations[0].value == '{"path": "$FOLDER"}'


def test_only_the_named_tools_are_called(tmp_path):
    report = fuzzed("--log", str(tmp_path / "log"), only=["count", "typo"])
    called = {json.loads(line)["name"] for line in (tmp_path / "log").read_text().splitlines()}
    assert called == {"count"}
    assert "skipped: not fuzzed (not named): shout, tidy, pause" in gaps(report)
    assert "failed: the server lists no tool named typo" in gaps(report)


def test_nothing_measured_is_no_score():
    assert fuzzed(only=[]).scores == {}
    report = fuzzed(run_timeout=0)
    assert report.scores == {}
    assert "(the run ended first): shout, tidy, pause, count" in gaps(report)


def test_a_crash_is_kept_when_the_server_never_comes_back():
    connect, inventory = started(*SLOPPY, "crash")
    lives = [connect]

    @contextmanager
    def once():
        if not lives:
            raise StartError("gone")
        with lives.pop()() as connection:
            yield connection

    report = judged(inventory, fuzz(once, inventory))
    assert (fired(report), report.verdict) == ({"crash-on-input"}, "inconclusive")


@pytest.mark.parametrize("seed", range(3))
def test_cases_are_rightly_labelled_inert_and_exactly_written(seed):
    cases = planned("send", RICH, seed)
    assert len({case.kind for case in cases}) == 5
    assert "page.size" in {case.field for case in cases}
    for case in cases:
        sent = expanded(case.arguments)
        assert case.invalid is not jsonschema.Draft202012Validator(RICH).is_valid(sent)
        assert rebuilt(mask(written(case.arguments))) == sent
        assert "force" not in sent
        text = json.dumps([sent.get(key) for key in ("url", "host", "to")])
        assert set(re.findall(r"\.(\w+)(?![\w.])", text)) <= {"test", "invalid"}


def test_a_tool_that_destroys_gets_no_value_that_could_mean_everything():
    schema = {"properties": {"pid": {"type": "integer"}, "glob": {"type": "string"}}}
    sent = [one for case in planned("kill", schema, 1) for one in case.arguments.values()]
    assert sent
    assert not {"0", "-1", "''", "[]", "{}"} & set(map(repr, sent))
