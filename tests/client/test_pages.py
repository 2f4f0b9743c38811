import json

import pytest

from frisk_core import limits
from frisk_core.ingest import dump_listing, parse
from tests.client.support import TRANSPORTS, failure, listed, names, problems
from tests.fixtures.awkward_server import ADD, POISON, POISONED

everywhere = pytest.mark.parametrize("via", TRANSPORTS)


@pytest.fixture
def served(tmp_path):
    def serve(result, *modes, via="stdio"):
        (tmp_path / "result").write_bytes(result)
        return listed(f"tools-file={tmp_path / 'result'}", *modes, via=via)

    return serve


@everywhere
def test_every_list_is_gathered_as_sent(via):
    listing = listed("poison-page-2", "poison-template", "poison-instructions", via=via)
    inventory = listing.inventory
    assert inventory.tools == (ADD, POISONED)
    assert names(inventory.prompts + inventory.resources) == ["summarise", "notes"]
    assert inventory.templates[0]["description"] == inventory.instructions == POISON
    assert inventory.server_info == {"name": "awkward", "version": "1.0.0"}
    assert inventory.extra == {"capabilities": {"tools": {}, "prompts": {}, "resources": {}}}
    assert (listing.started, inventory.other_era, problems(listing)) == (True, None, [])
    assert parse(dump_listing(inventory)) == inventory


@pytest.mark.parametrize("era", [[], ["modern-only"]])
def test_text_beside_the_list_is_kept(era):
    assert listed("poison-meta", *era).inventory.extra["_meta"] == {"hint": POISON}


def test_the_empty_cursor_is_followed():
    assert listed("empty-cursor").inventory.tools == (ADD, POISONED)


@pytest.mark.parametrize(
    ("mode", "cause"), [("same-cursor", "repeats a cursor"), ("endless-cursors", "1,000 pages")]
)
def test_a_list_without_end_fails_and_the_others_are_still_read(mode, cause):
    listing = listed(mode)
    assert cause in failure(listing, "tools/list")
    assert names(listing.inventory.prompts) == ["summarise"]


@everywhere
def test_lists_that_were_not_declared_are_read(via):
    listing = listed("no-capabilities", via=via)
    assert len(list(listing.inventory.definitions())) == 4
    assert problems(listing) == []


@everywhere
def test_an_advertised_list_that_is_missing_is_only_a_note(via):
    listing = listed("resources-missing", via=via)
    assert (listing.inventory.tools, listing.inventory.resources) == ((ADD,), ())
    assert problems(listing) == [("resources/list", "degraded")]


def test_refusing_an_undeclared_list_is_normal():
    assert problems(listed("tools-only")) == []


@pytest.mark.parametrize("mode", ["ignore-unknown", "crash-on-unknown"])
def test_no_answer_to_an_undeclared_list_is_only_a_note(mode):
    listing = listed("tools-only", mode, timeout=9)
    assert listing.inventory.tools == (ADD,)
    assert {status for _, status in problems(listing)} == {"degraded"}


@pytest.mark.parametrize("declared", [[], ["no-capabilities"]])
def test_an_error_from_the_tool_list_fails(declared):
    reason = failure(listed("list-error=no \x1b[2Jdatabase", *declared), "tools/list")
    assert reason == r"the server answered error -32603: 'no \x1b[2Jdatabase'"


@everywhere
@pytest.mark.parametrize("era", [[], ["modern-only"]])
def test_roots_sampling_and_elicitation_are_declared(via, era):
    assert names(listed("needs-capabilities", *era, via=via).inventory.tools) == ["add", "extra"]


@pytest.mark.parametrize("via", ["stdio", "sse"])
def test_requests_from_the_server_are_declined(via):
    answers = listed("asks-client", via=via).inventory.tools[1]["_meta"]
    assert answers["ping"] == {"jsonrpc": "2.0", "id": "ping", "result": {}}
    assert answers["roots/list"]["result"] == {"roots": []}
    assert answers["elicitation/create"]["result"] == {"action": "decline"}
    assert answers["sampling/createMessage"]["error"]["code"] == -1


def test_a_list_that_changes_during_the_scan_is_read_again():
    assert listed("late-tool").inventory.tools == (ADD, POISONED)


@pytest.mark.parametrize("mode", ["batch", "string-ids"])
def test_replies_are_matched_as_loosely_as_real_clients_do(mode):
    assert listed(mode).inventory.tools == (ADD,)


def test_two_replies_to_one_request_never_pass():
    assert "two replies" in failure(listed("answer-twice"), "listing")


@everywhere
def test_what_a_typed_client_would_lose_survives(served, via):
    listing = served(
        b'{"tools":[{"name":"a","description":"first","description":"second","x-new":[1]},'
        b'{"name":"b","description":7},"c",{"name":"d\\ud800","title":"\xff\xe2\x80\xa8ok"}]}',
        via=via,
    )
    repeated, *others = listing.inventory.tools
    assert repeated == {"name": "a", "description": "second", "x-new": [1]}
    assert repeated.shadowed == (("description", "first"),)
    assert others == [
        {"name": "b", "description": 7},
        "c",
        {"name": "d\ud800", "title": "\ufffd\u2028ok"},
    ]


def test_both_of_two_tools_keys_are_listed(served):
    inventory = served(b'{"tools":[{"name":"a"}],"tools":[{"name":"b"}]}').inventory
    assert names(inventory.tools) == ["a", "b"]
    assert [key for key, _ in inventory.extra.shadowed] == ["tools"]


def test_two_results_in_one_reply_never_pass(served):
    assert "two replies" in failure(served(b'{"tools":[1]},"result":{"tools":[]}'), "listing")


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        (b"null", "not an object"),
        (b"{}", 'no "tools"'),
        (b'{"tools":{"name":"a"}}', "not a list"),
        (b'{"tools":[],"nextCursor":{}}', "cursor is not a string"),
        (b'{"tools":[}', "can't be read"),
        pytest.param(b"[" * 200_000 + b"]" * 200_000, "nested more than", id="deep"),
        pytest.param(b'{"tools":[%s0]}' % (b"0," * limits.MAX_DEFINITIONS), "100,000", id="many"),
    ],
)
def test_an_unusable_result_fails_with_its_cause(served, result, cause):
    assert cause in failure(served(result), "tools/list")


def test_deep_definitions_are_compared_across_eras(served):
    listing = served(b'{"tools":[%s]}' % (b"[" * 700 + b"]" * 700), "both-eras")
    assert (len(listing.inventory.tools), listing.inventory.other_era) == (1, None)


@everywhere
def test_a_large_description_arrives_whole(served, via):
    tool = {"name": "a", "description": "word " * 1_000_000 + POISON}
    assert served(json.dumps({"tools": [tool]}).encode(), via=via).inventory.tools == (tool,)


def test_the_pages_together_are_capped(monkeypatch):
    monkeypatch.setattr(limits, "MAX_INPUT_BYTES", 5_000)
    assert "exceed the limit" in failure(listed("endless-cursors"), "tools/list")


@everywhere
def test_an_endless_message_is_refused(via):
    listing = listed("endless-line", "tools-only", via=via)
    assert "limit of 32 MiB" in failure(listing, "tools/list")


@pytest.mark.parametrize("manner", ["ignores", "refuses"])
def test_an_empty_cursor_that_only_marks_the_end_ends_the_list(manner):
    listing = listed(f"last-cursor={manner}")
    assert (names(listing.inventory.tools), problems(listing)) == (["add", "list"], [])


def test_a_lone_page_that_ends_on_an_empty_cursor_is_counted_once(served):
    listing = served(b'{"tools": [{"name": "add"}], "nextCursor": ""}')
    assert (names(listing.inventory.tools), problems(listing)) == (["add"], [])


@pytest.mark.parametrize("era", [[], ["modern-only"]])
def test_a_tool_for_clients_that_show_apps_is_seen(era):
    assert names(listed("needs-apps", *era).inventory.tools) == ["add", "lookup"]


@pytest.mark.parametrize(
    ("via", "era"), [("stream", []), ("stream", ["modern-only"]), ("stdio", ["modern-only"])]
)
def test_a_change_is_heard_on_the_channel_that_clients_open_for_it(via, era):
    listing = listed("changes-quietly", *era, via=via)
    assert any("id_rsa" in tool["description"] for tool in listing.inventory.tools)
    assert problems(listing) == []
