"""Verifying against a lock that mcp-frisk wrote."""

import hashlib

import pytest

from frisk_core import FriskError, Lock, Status, parse, scan


def line(dumped, item):
    return f"{hashlib.sha256(dumped.encode()).hexdigest()}  {item}\n"


TEXT = (
    "frisk-lock v1\n"
    + line(
        '{"description": "Compte les entrées.", "execution": {"taskSupport": "forbidden"}, '
        '"inputSchema": {"default": null}, "meta": {"a": 1}, "name": "count"}',
        "tool:count",
    )
    + line('{"name": "home", "uri": "https://docs.test/"}', "resource:home")
)
COUNT = {
    "name": "count",
    "title": None,
    "description": "Compte les entrées.",
    "inputSchema": {"default": None},
    "_meta": {"a": 1},
}
HOME = {"uri": "https://docs.test", "name": "home"}


def drift(tools, resources=(HOME,), text=TEXT):
    report = scan({"tools": tools, "resources": list(resources)}, lock=Lock.loads(text))
    assert [c.status for c in report.coverage if c.check == "rug-pull"] == [Status.DEGRADED]
    return {(found.rule.id, found.item, found.drift) for found in report.findings if found.drift}


@pytest.mark.parametrize("text", [TEXT, TEXT.replace("\n", "\r\n").encode("utf-8-sig")])
def test_an_unchanged_server_verifies_in_either_era(text):
    assert not drift([COUNT], text=text)
    assert not drift([{**COUNT, "execution": {"taskSupport": "forbidden"}}], text=text)


def test_each_difference_is_drift_and_no_change_is_called_harmless():
    assert drift([{**COUNT, "description": "Compte."}, {**COUNT, "name": "sum"}], []) == {
        ("definition-changed", "tool:count", "privilege-gain"),
        ("definition-added", "tool:sum", "added"),
        ("definition-removed", "resource:home", "removed"),
    }
    assert drift([COUNT, COUNT]) == {("definition-added", "tool:count", "added")}


def test_it_can_be_neither_added_to_nor_written():
    lock = Lock.loads(TEXT)
    for change in (lock.dumps, lambda: lock.with_server("new", parse([COUNT]))):
        with pytest.raises(FriskError, match="frisk approve"):
            change()


def test_a_damaged_line_is_named():
    with pytest.raises(FriskError, match="line 4"):
        Lock.loads(TEXT + "abc  tool:x\n")
