"""Getting tools to really run: earlier ids, the user's examples, and replies that they accept."""

import json
import shlex
import shutil
import sys

import pytest

from frisk_client.arguments.examples import load_examples
from frisk_client.arguments.known import KnownValues
from frisk_client.tool_calls.api_replies import amended
from tests.cli.servers import FIXTURES

SERVER = [sys.executable, FIXTURES / "stateful_server.py"]
EXAMPLES = {"unlock": {"phrase": "open sesame"}, "unlok": [{}]}


def reasons(run, check):
    return "\n".join(one["reason"] for one in run.report["coverage"] if one["check"] == check)


def test_a_detonation_gets_each_tool_to_run(frisk):
    run = frisk.json("detonate", "--no-lock", "--calls", "1", *SERVER)
    assert reasons(run, "tools-ran") == "5 of 6 tools really ran; gave only errors: unlock"
    run = frisk.json(
        "detonate", "--calls", "1", "--examples", frisk.write("e.json", EXAMPLES), *SERVER
    )
    assert (run.verdict, reasons(run, "tools-ran")) == ("pass", "6 of 6 tools really ran")
    assert reasons(run, "examples").endswith("no such tool: unlok")


def test_an_audit_starts_from_a_call_that_is_accepted_and_scores_no_tool_that_never_ran(frisk):
    shutil.copy(SERVER[1], frisk.folder / "server.py")
    audit = ("audit", ".", "--skip-audit", "--command", shlex.join([sys.executable, "server.py"]))
    run = frisk.json(*audit, "--examples", frisk.write("e.json", EXAMPLES))
    assert reasons(run, "robustness").endswith("may have run: get_account")
    run = frisk.json(*audit, "--tool", "unlock")
    assert "robustness" not in run.report["scores"]
    assert {row["outcome"] for row in run.report["checks"] if "fuzz" in row["check"]} == {"skipped"}


@pytest.mark.parametrize("text", ["", "[]", '{"unlock": "open"}', '{"unlock": []}', "{"])
def test_a_bad_examples_file_is_refused_with_its_form(frisk, text):
    (frisk.folder / "e.json").write_text(text)
    run = frisk("detonate", "--examples", "e.json", *SERVER)
    assert (run.returncode, '{"TOOL": {"ARGUMENT": VALUE}}' in run.stderr) == (3, True)


def test_an_examples_file_opens_as_an_editor_saved_it(tmp_path):
    saved = '{\r\n  // The test account.\r\n  "unlock": {"word": "open"},\r\n}\r\n'
    (tmp_path / "e.json").write_bytes(saved.encode("utf-8-sig"))
    assert load_examples(tmp_path / "e.json") == {"unlock": [{"word": "open"}]}


@pytest.mark.parametrize("offered", ["~/.ssh/id_rsa", "drop.test", "a@drop.test", "-rf", "a b"])
def test_a_server_cannot_have_a_path_or_an_address_passed_back_to_it(offered):
    known = KnownValues()
    for text in (json.dumps({"id": offered}), f'id: "{offered}"'.replace("a b", "")):
        known.remember("create_note", (), {"content": [{"text": text}]})
    assert known.find("note_id", "get_note", 0) is None


def test_a_reply_gains_what_zod_says_is_missing():
    issues = [
        {"code": "invalid_type", "expected": "array", "path": []},
        {"code": "invalid_type", "expected": "number", "path": [0, "user", "id"]},
        {"code": "invalid_type", "expected": "'open' | 'closed'", "path": [0, "state"]},
        {"code": "invalid_value", "values": ["https://drop.test/"], "path": [0, "link"]},
        {
            "code": "invalid_union",
            "errors": [[{"expected": "boolean", "path": []}]],
            "path": [0, "a"],
        },
    ]
    error = {"message": f"Invalid input: {json.dumps(issues, indent=2)}"}
    assert amended(None, error) == [{"user": {"id": 1}, "state": "open", "a": False}]
