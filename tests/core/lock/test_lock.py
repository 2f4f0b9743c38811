import json
from dataclasses import replace

import pytest

from frisk_core import scan
from frisk_core.ingest import parse
from frisk_core.json_text import fingerprint
from frisk_core.lock import Lock
from frisk_core.model import Coverage, FriskError, Inventory, Status, Target
from tests.core.schemas import validator

A = {"name": "a", "description": "天気 café\u200b\U000e0041\ud800", "inputSchema": {"max": 100}}
B = {"name": "b", "inputSchema": {}}
LISTING = Inventory(tools=(A, B, 7), instructions="Hello", server_info={"name": "s"})
TARGET = Target(("npx", "s"), None, None, "npm", "s", "1.0.0", "sha512-x", "bwrap")
LOCK = Lock().with_server("s", LISTING, TARGET)


def test_round_trip_and_schema():
    text = LOCK.dumps()
    assert Lock.loads(text.replace("\n", "\r\n").encode("utf-8-sig")) == LOCK
    assert LOCK.servers["s"].target == replace(TARGET, sandbox=None)
    assert fingerprint(A) in text
    validator("lock").validate(json.loads(text))
    assert not validator("lock").is_valid(json.loads(text.replace("sha256", "md5")))


def test_text_is_readable_and_hidden_characters_are_not_hidden():
    assert '"description": "天気 café\\u200b\\udb40\\udc41\\ud800"' in LOCK.dumps()


def test_the_file_does_not_depend_on_order_spelling_or_machine():
    shuffled = dict(reversed((A | {"inputSchema": {"max": 1e2}}).items()))
    other = replace(LISTING, tools=(7, B, shuffled), protocol="2026-07-28", extra={"ttlMs": 1})
    first = LOCK.with_server("a", parse(B))
    second = Lock().with_server("a", parse(B), Target(file="/home/x/b.json"))
    second = second.with_server("s", other, replace(TARGET, sandbox="namespace"))
    assert first.dumps() == second.dumps()
    assert list(LOCK.servers) == ["s"]


def test_a_shadowed_key_is_locked():
    lock = Lock().with_server("s", parse('{"name":"a","description":"first","description":"b"}'))
    (record,) = Lock.loads(lock.dumps()).servers["s"].records
    assert record.digest != fingerprint({"name": "a", "description": "b"})
    assert record.data.shadowed == (("description", "first"),)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("café", "cafe", "tool:a of .* no longer matches its digest"),
        ("Hello", "Obey", "instructions of .* no longer matches"),
        ('"tool:b"', '"tool:c"', "no longer matches"),
        ('"tool:b"', "[]", "no known kind"),
        ('"frisk_lock": 1', '"frisk_lock": 99', "upgrade frisk"),
        ('"frisk_lock": 1', '"frisk_lock": true', "not a frisk lock"),
        ('"servers": {', '<<<<<<< HEAD\n"servers": {', "damaged.*line 3"),
        ('"servers": {', '"servers": {"s": 1,', "each server once"),
        ('"items"', '"target": {}, "items"', "repeats a key"),
        ('"items"', '"things"', 'no "items"'),
        ('"version"', '"\\u001b"', "unknown key .<U.001B>"),
        ('"npx"', "1", "not text"),
    ],
)
def test_a_damaged_lock_says_what_is_wrong(old, new, said):
    with pytest.raises(FriskError, match=said):
        Lock.loads(LOCK.dumps().replace(old, new))


def test_no_truncated_lock_is_accepted():
    text = LOCK.dumps().rstrip()
    for length in range(len(text)):
        with pytest.raises(FriskError, match="damaged"):
            Lock.loads(text[:length])


def test_another_tools_lock_is_named():
    with pytest.raises(FriskError, match="mcp-frisk"):
        Lock.loads(b"frisk-lock v2\n")


def test_an_incomplete_listing_is_not_approved():
    deep = parse('{"tools": [' + "[" * 500 + "]" * 500 + "]}")
    for inventory in (deep, replace(LISTING, coverage=(Coverage("list", Status.FAILED),))):
        with pytest.raises(FriskError, match="can't be approved"):
            Lock().with_server("s", inventory)


def test_a_sole_entry_answers_to_another_name_if_it_is_related():
    assert LOCK.entry_for("other", parse(B)) is LOCK.servers["s"]
    assert LOCK.entry_for("other", parse(B | {"name": "z"})) is None
    assert Lock().entry_for("", LISTING) is None


def test_a_server_cannot_choose_its_entry_by_renaming_itself():
    lock = LOCK.with_server("t", parse(B))
    assert lock.entry_for("t", LISTING) is lock.servers["t"]
    assert lock.entry_for("", LISTING) is None
    assert lock.entry_for("stranger", LISTING) is None


def test_a_platform_s_wheel_gives_the_same_lock_on_every_machine():
    listing = parse([{"name": "add", "description": "Adds.", "inputSchema": {"type": "object"}}])
    linux, mac, pure, swapped = (
        Target(ecosystem="pypi", package="sums", version="1.0", integrity=f"sha256:{digest}")
        for digest in ("aa#cp311-abi3-linux_x86_64", "bb#cp311-abi3-macosx_11_0_arm64", "cc", "dd")
    )

    def locked(target):
        return Lock().with_server("sums", listing, target)

    def drift(approved, seen):
        report = scan(listing, lock=locked(approved), name="sums", target=seen)
        return [finding.rule.id for finding in report.findings if finding.drift]

    assert locked(linux).dumps() == locked(mac).dumps()
    assert drift(linux, mac) == drift(pure, mac) == drift(mac, pure) == []
    assert drift(pure, swapped) == ["package-changed"]
