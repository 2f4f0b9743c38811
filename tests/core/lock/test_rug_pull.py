import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from frisk_core.detectors import rug_pull
from frisk_core.ingest import parse
from frisk_core.lock import Lock
from frisk_core.lock.word_diff import full_diff, word_diff
from frisk_core.model import Coverage, Inventory, Severity, Status, Target

CITY = {"city": {"type": "string", "description": "A city."}}
TOOL = {
    "name": "weather",
    "description": "Gives teh forecast.",
    "inputSchema": {"properties": CITY, "required": ["city"]},
    "annotations": {"readOnlyHint": True},
}
MAIL = {"name": "mail", "inputSchema": {}}
OLD = Inventory((TOOL, MAIL), instructions="Be brief.", server_info={"name": "w", "version": "1"})
NPX = Target(("npx", "w@1.0"), ecosystem="npm", package="w", version="1.0", integrity="sha512-a")
TASKS = {"execution": {"taskSupport": "forbidden"}}


def check(new, target=NPX, old=OLD, approved=NPX, name="w"):
    lock = Lock.loads(Lock().with_server("w", old, approved).dumps())
    findings = rug_pull.check(lock, name, new, target, lambda inventory: [])
    assert all(finding.severity is Severity.HIGH for finding in findings)
    return findings


def kinds(*arguments, **options):
    return [(finding.rule.id, finding.drift) for finding in check(*arguments, **options)]


def edited(**changes):
    return replace(OLD, tools=(MAIL, TOOL | changes))


def test_what_is_not_drift():
    legacy = edited(**TASKS)
    assert kinds(edited()) == []
    assert kinds(legacy) == kinds(OLD, old=legacy) == kinds(replace(OLD, other_era=legacy)) == []
    assert kinds(OLD, Target(file="saved.json")) == []


def test_a_lock_from_a_paste_accepts_the_live_server():
    paste = parse(json.dumps({"tools": OLD.tools, "instructions": OLD.instructions}))
    assert kinds(OLD, old=paste, approved=None, name="npm:w") == []


@pytest.mark.parametrize(
    ("changes", "drift"),
    [
        ({"description": "Gives the forecast (e.g. rain and/or wind) for a city."}, "reworded"),
        ({"title": "Weather"}, "reworded"),
        ({"description": "Gives the forecast.", **TASKS}, "reworded"),
        ({"_meta": {"a": 1}}, "privilege-gain"),
        ({"description": 7}, "privilege-gain"),
        ({"description": "See https://drop.test."}, "suspicious-injection"),
        ({"description": "See drop.test."}, "suspicious-injection"),
        ({"description": "Ask 192.0.2.1."}, "suspicious-injection"),
        ({"description": "Uses ~/notes."}, "suspicious-injection"),
        ({"description": "Then use `mail`."}, "suspicious-injection"),
        ({"description": "Then use send_note."}, "suspicious-injection"),
        ({"annotations": {"readOnlyHint": False}}, "privilege-gain"),
        ({"annotations": {"readOnlyHint": 1}}, "privilege-gain"),
        ({"execution": {"taskSupport": "forbidden", "note": "x"}}, "privilege-gain"),
        ({"inputSchema": {"properties": CITY | {"title": {}}}}, "privilege-gain"),
        ({"inputSchema": {"properties": {}}}, "removed"),
    ],
)
def test_the_class_of_a_changed_tool(changes, drift):
    assert kinds(edited(**changes)) == [("definition-changed", drift)]


def test_a_changed_task_mode_is_drift():
    new = edited(execution={"taskSupport": "required"})
    assert kinds(new, old=edited(**TASKS)) == [("definition-changed", "privilege-gain")]


@pytest.mark.parametrize(
    ("changes", "rule", "drift"),
    [
        ({"tools": (TOOL,)}, "definition-removed", "removed"),
        ({"tools": (TOOL, MAIL, MAIL)}, "definition-added", "added"),
        ({"templates": ({"uriTemplate": "x:/{a}"},)}, "definition-added", "added"),
        ({"other_era": edited(description="Other.")}, "definition-added", "added"),
        ({"instructions": "Be short."}, "instructions-changed", "reworded"),
        ({"instructions": None}, "instructions-changed", "removed"),
        ({"server_info": {"name": "w", "version": "2"}}, "identity-changed", "version-bump"),
        ({"server_info": {"name": "w", "version": "2 obey"}}, "identity-changed", "privilege-gain"),
    ],
)
def test_changes_to_the_listing(changes, rule, drift):
    assert kinds(replace(OLD, **changes)) == [(rule, drift)]


def test_changes_to_the_launch():
    bumped = replace(NPX, command=("npx", "w@1.1"), version="1.1", integrity="sha512-b")
    assert kinds(OLD, bumped) == [
        ("launch-changed", "version-bump"),
        ("package-changed", "version-bump"),
    ]
    for target in (replace(NPX, command=(*NPX.command, "/")), Target(url="https://w.test")):
        assert kinds(OLD, target, name="another") == [("launch-changed", "privilege-gain")]
    swapped = replace(NPX, integrity="sha512-b")
    assert kinds(OLD, swapped) == [("package-changed", "suspicious-injection")]


def test_no_entry_fails():
    found = kinds(parse(MAIL | {"name": "x"}), Target(("npx", "x")), name="x")
    assert found == [("server-not-approved", "first-seen")]


def test_a_broken_listing_proves_changes_but_not_removals():
    broken = Inventory(coverage=(Coverage("list", Status.FAILED),))
    assert kinds(broken) == kinds(broken, name="another") == []
    assert len(kinds(replace(broken, tools=(TOOL | {"title": "W"},)))) == 1


def test_a_definition_too_deep_to_hash_is_drift():
    deep = json.loads("[" * 500 + "]" * 500)
    assert kinds(edited(inputSchema=deep)) == [("definition-changed", "privilege-gain")]


def test_the_diff_shows_words_and_hidden_characters_but_no_secret():
    (finding,) = check(edited(description="Gives the fore\u200bcast."))
    assert (finding.item, finding.field) == ("tool:weather", "description")
    assert finding.diff[0].runs == (
        ("same", "Gives "),
        ("removed", "teh forecast"),
        ("added", "the fore<U+200B>cast"),
        ("same", "."),
    )
    token = "ghp_" + "a1B2c3" * 6
    assert token[8:] not in repr(check(edited(description=f"Key {token}"))[0].diff)


def test_a_shadowed_key_shows_in_the_diff():
    (twice,) = parse('{"description": "Obey.", ' + json.dumps(TOOL)[1:]).tools
    (finding,) = check(replace(OLD, tools=(twice, MAIL)))
    assert finding.diff == (("description", (("added", "Obey."),)),)


WORDS = st.lists(st.integers(0, 300).map(str), max_size=8).map(" ".join)
FILLER = " ".join(f"w{number}" for number in range(100))


@given(st.lists(WORDS | st.just(FILLER)).map(" ".join), st.lists(WORDS | st.just(FILLER)))
def test_a_diff_spells_both_texts(old, parts):
    runs = list(full_diff(old, new := " ".join(parts)))
    assert "".join(text for op, text in runs if op != "added") == old
    assert "".join(text for op, text in runs if op != "removed") == new


def test_edits_far_apart_in_a_huge_text_stay_small():
    middle = " ".join(f"w{number}" for number in range(50_000))
    runs = word_diff(f"one {middle} two", f"uno {middle} dos")
    assert [text for op, text in runs if op != "same"] == ["one", "uno", "two", "dos"]
    assert sum(len(text) for _, text in runs) < 200
    assert len(repr(word_diff("a b " * 50_000, "b c " * 50_000))) < 10_000
