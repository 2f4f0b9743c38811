import json
import socket

import pytest

from frisk_client import list_remote
from frisk_client.conformance import check_schemas, probe
from frisk_client.fuzzing import fuzz
from frisk_client.origin import Origin
from frisk_client.probing import remote_connect, stdio_connect
from frisk_core import Inventory, render, scan
from frisk_core.detectors.audit import conformance
from frisk_core.model import Observation, Seen
from tests.client.audited import checked, fired, gaps, judged, ours, rows, started
from tests.client.support import SDK, Spawner, serving

FAULTS = {
    "bad-type": "invalid-schema",
    "dangling": "invalid-schema",
    "root": "invalid-schema",
    "required": "undefined-required-property",
    "undescribed": "missing-description",
    "thin": "thin-description",
    "bare": "undescribed-parameter",
    "read-only": "misleading-hint",
    "harmless": "misleading-hint",
    "handshake": "incomplete-handshake",
    "overclaim": "capability-mismatch",
    "underclaim": "capability-mismatch",
    "no-ping": "unanswered-ping",
    "unknown-ok": "unknown-tool-not-refused",
    "unknown-crash": "crash-on-request",
}


def tool(schema=None, description="Looks up a word.", name="look", **members):
    schema = {"type": "object", **(schema or {})}
    return {"name": name, "description": description, "inputSchema": schema, **members}


def read(*tools, protocol="2025-11-25"):
    inventory = Inventory(tools=tools, protocol=protocol)
    return judged(inventory, check_schemas(inventory))


def test_each_rule_has_a_fault():
    assert set(FAULTS.values()) == {rule.id for rule in conformance.RULES}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_trips_its_rule_and_lowers_one_score(fault):
    report = checked(fault)
    assert fired(report) == {FAULTS[fault]}
    assert sorted(score < 100 for score in report.scores.values()) == [False, True]


@pytest.mark.parametrize("fault", ["handshake", "overclaim", "unknown-ok"])
def test_a_fault_in_the_modern_era(fault):
    assert fired(checked("--modern", fault)) == {FAULTS[fault]}


@pytest.mark.parametrize(("flags", "skipped"), [([], []), (["--modern"], ["ping (2026-07-28)"])])
def test_the_honest_twin(flags, skipped):
    report = checked(*flags)
    assert not report.findings
    assert report.scores == {"schema_quality": 100, "conformance": 100}
    assert [check for check, outcome in rows(report).items() if outcome != "pass"] == skipped


def test_the_only_call_is_to_a_tool_that_does_not_exist(tmp_path):
    checked("--log", str(tmp_path / "log"))
    assert json.loads((tmp_path / "log").read_text()) == {"name": "no_such_tool_1", "arguments": {}}


def test_a_server_that_will_not_start_has_no_score():
    inventory = Inventory(tools=(tool(),))
    report = judged(inventory, probe(stdio_connect(Spawner("false"), 30), inventory, timeout=30))
    assert (report.verdict, report.scores) == ("inconclusive", {})


def check_the_sdk(connect, inventory):
    report = judged(inventory, probe(connect, inventory, timeout=60), fuzz(connect, inventory))
    assert not ours(report)
    assert report.scores == {"conformance": 100, "robustness": 100}
    assert rows(report)["ping (2026-07-28)"] == "skipped"
    assert rows(report)["ping (2025-11-25)"] == rows(report)["fuzz wrong-type"] == "pass"


def test_the_sdk_in_both_eras():
    check_the_sdk(*started(*SDK))


def test_the_sdk_over_http():
    with serving(*SDK, "--http") as base:
        for url in (f"{base}/stream/mcp", f"{base}/old/sse"):
            inventory = list_remote(Origin(url, {}), timeout=60).inventory
            check_the_sdk(remote_connect(Origin(url, {}), "auto", 60), inventory)


PAIR = {"properties": {"at": {"description": "A point.", "items": [{}, {}]}}}
DRAFT_7 = "http://json-schema.org/draft-07/schema#"


@pytest.mark.parametrize(
    ("schema", "protocol", "is_valid"),
    [
        (PAIR, "2025-11-25", False),
        (PAIR, "2025-06-18", True),
        ({**PAIR, "$schema": DRAFT_7}, "2025-11-25", True),
        ({"$schema": DRAFT_7, "required": True}, "2025-11-25", False),
        ({"propertyNames": {"pattern": r"^(?<w>\p{L}+)$"}}, "2025-11-25", True),
        ({"$defs": {"a": {"$anchor": "it"}}, "not": {"$ref": "#it"}}, "2025-11-25", True),
        ({"default": {"$ref": "#/data"}, "not": {"$ref": "#"}}, "2025-11-25", True),
        ({"anyOf": [{"properties": {}, "required": ["a"]}]}, "2025-11-25", True),
    ],
)
def test_a_schema_is_read_in_its_own_dialect(schema, protocol, is_valid):
    report = read(tool(schema), protocol=protocol)
    assert fired(report) == (set() if is_valid else {"invalid-schema"})
    assert rows(report)["schemas"] == ("pass" if is_valid else "fail")


def test_a_reference_is_never_fetched():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/schema"
        assert fired(read(tool({"not": {"$ref": address}}))) == {"invalid-schema"}
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize(
    "schema", [{"enum": [{"n": n} for n in range(2_000)]}, {"$schema": "https://dialect.test/1"}]
)
def test_an_unchecked_schema_is_neither_passed_nor_scored(schema):
    report = read(tool(schema))
    assert (rows(report)["schemas"], report.scores) == ("inconclusive", {})
    assert "degraded: not checked" in gaps(report)


@pytest.mark.parametrize(
    ("description", "misleads"),
    [
        ("Writes text to a file.", True),
        ("Permanently deletes a page. This cannot be undone.", True),
        ("Create or update a single file in a repository", True),
        ("Creates a chart from a table.", False),
        ("Create a directory listing.", False),
        ("Creates a Markdown table.", False),
        ("Writes a summary of a file.", False),
        ("Removes accents from a word.", False),
        ("Deletes nothing; it shows what would go.", False),
        ("Lists deleted files.", False),
    ],
)
def test_a_read_only_hint(description, misleads):
    report = read(tool(description=description, annotations={"readOnlyHint": True}))
    assert fired(report) == ({"misleading-hint"} if misleads else set())


def test_a_hint_that_a_scan_reports_is_scored_but_not_reported_twice():
    report = read(tool(None, "Deletes one row.", "delete_row", annotations={"readOnlyHint": True}))
    assert not ours(report)
    assert (rows(report)["annotations"], report.scores["schema_quality"]) == ("fail", 80)


def test_words_are_counted_in_a_script_without_spaces():
    assert not ours(read(tool(description="GPS定位并查询天气")))


def test_size_alone_changes_neither_score_nor_verdict():
    faulty = ({"required": 1}, "Deletes it.")
    hints = {"annotations": {"readOnlyHint": True}}
    one, many = (read(*(tool(*faulty, f"t{n}", **hints) for n in range(size))) for size in (1, 200))
    assert (one.scores, one.verdict) == (many.scores, many.verdict)
    assert many.verdict == "warn"


def test_a_secret_in_a_schema_stays_out_of_the_report():
    secret = "plumtree4410lantern"
    inventory = Inventory(tools=(tool({"required": [secret]}, name=secret),))
    given = Observation(Seen.SECRET_GIVEN, "API_TOKEN", value=secret)
    report = scan(inventory, observations=[given, *check_schemas(inventory).observations])
    assert fired(report) == {"undefined-required-property"}
    assert secret not in render(report, "json")
