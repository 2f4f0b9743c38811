import json
import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from frisk_core import scan
from frisk_core.ingest import dump_listing, load_json, parse
from frisk_core.json_text import canonical
from frisk_core.lock import Lock
from frisk_core.model import Coverage, FriskError, Inventory, Status
from frisk_core.walk import Walk, fields
from tests.core.listings import POISON
from tests.core.schemas import validator

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
A = {"name": "a", "description": "Météo ☂ at https://a.test/*x*/ ,] ```", "inputSchema": SCHEMA}
B = {"name": "b", "description": "Second.", "inputSchema": SCHEMA}
TEXT = json.dumps({"tools": [A, B]}, indent=2, ensure_ascii=False)


def rpc(result):
    return {"jsonrpc": "2.0", "id": 1, "result": result}


def respelled(key, **more):
    return [
        {"name": t["name"], "description": t["description"], key: SCHEMA, **more} for t in (A, B)
    ]


def texts(inventory):
    parts = [inventory.server_definition(), *inventory.definitions()]
    return "\n".join(text for part in parts for text, _ in fields(part.data))


def failures(inventory):
    return " ".join(c.reason for c in inventory.coverage if c.status is Status.FAILED)


PAGES = [rpc({"tools": [A], "nextCursor": ""}), rpc({"tools": [B], "nextCursor": None})]
LINES = [json.dumps(page) for page in PAGES]
ENCODINGS = ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
SHAPES = {
    **{encoding: TEXT.encode(encoding) for encoding in ENCODINGS},
    "text": TEXT,
    "text with a BOM": "\ufeff" + TEXT,
    "crlf": TEXT.replace("\n", "\r\n"),
    "objects": {"tools": (A, B)},
    "envelope": json.dumps(rpc({"tools": [A, B]})),
    "batch": json.dumps(PAGES),
    "pages": json.dumps([page["result"] for page in PAGES]),
    "json lines": "\n".join(LINES),
    "joined files": "\ufeff" + "\n\ufeff".join(LINES),
    "concatenated": "".join(LINES),
    "events": "".join(f"event: message\r\nid: 7\r\ndata: {line}\r\n\r\n" for line in LINES),
    "one event on many lines": ": ping\n\n" + "".join(f"data:{x}\n" for x in TEXT.split("\n")),
    "events after an endpoint": f"event: endpoint\ndata: /m\n\ndata: {json.dumps(PAGES)}\n\n",
    "fence": f"[Here](x) it is:\n```json\n{TEXT}\n```\nThanks",
    "unclosed fence": f"```\r\n{TEXT}",
    "two fences": f"```sh\nls\n```\n~~~\n{LINES[0]}\n~~~\n```\ndata: {LINES[1]}\n```",
    "bare array": json.dumps([A, B]),
    "loose tools": f"{json.dumps(A)}\n{json.dumps(B)}",
    "input_schema": json.dumps({"tools": respelled("input_schema")}),
    "openai chat": [{"type": "function", "function": tool} for tool in respelled("parameters")],
    "openai responses": {"tools": respelled("parameters", type="function")},
    "comments": f'// a "b\n{{"tools": [{json.dumps(A)}, /* b */ {json.dumps(B)}, // c\n],}}',
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_tools(shape):
    inventory = parse(SHAPES[shape])
    assert canonical(inventory.tools) == canonical([A, B])
    assert inventory.coverage == ()


def test_loose_definitions_go_to_their_own_lists():
    prompt, resource = {"name": "p", "arguments": []}, {"name": "r", "uri": "x:/"}
    template = {"uriTemplate": "x:/{a}"}
    assert parse(json.dumps(A)) == Inventory(tools=(A,))
    assert parse([A, 7, prompt, resource, template]) == Inventory(
        (A, 7), (prompt,), (resource,), (template,)
    )


@pytest.mark.parametrize("modern", [False, True])
def test_a_handshake_beside_the_lists(modern):
    info = {"name": "s", "version": "1"}
    identity = {"io.modelcontextprotocol/serverInfo": info}
    hello = {"instructions": "Hi"} | ({"_meta": identity} if modern else {"serverInfo": info})
    inventory = parse([rpc(hello), rpc({"tools": [A], "_meta": identity})])
    assert inventory == Inventory(tools=(A,), instructions="Hi", server_info=info)


TOOLS = f'"tools": [{json.dumps(B)}]'


@pytest.mark.parametrize(
    "source",
    [
        f'{{{TOOLS}, "note": "MARK"}}',
        f'{{{TOOLS}, "MARK": 1}}',
        f'{{{TOOLS}, "x": "MARK", "x": 1}}',
        f'{{"tools": [{{"name": "MARK"}}], {TOOLS}}}',
        f'{{"tools": "MARK", {TOOLS}}}',
        f'{{"instructions": "MARK", "instructions": "ok", {TOOLS}}}',
        f'{{"result": {{"instructions": "MARK"}}, "result": {{{TOOLS}}}}}',
        f'{{"jsonrpc": "MARK", "result": {{{TOOLS}}}}}',
        f'{{"id": "MARK", "result": {{{TOOLS}}}}}',
        f'{{"protocolVersion": "MARK", {TOOLS}}}',
        f'[{{"instructions": "MARK"}}, {{"instructions": "ok", {TOOLS}}}]',
        f'[{{"x": {{"a": 1}}, {TOOLS}}}, {{"x": {{"a": "MARK", "a": 1}}}}]',
        f'[{{"x": "ok", {TOOLS}}}, {{"x": "MARK"}}, {{"x (2)": "ok"}}]',
        f'[{{{TOOLS}}}, "MARK", {{"error": null}}]',
        f'[{{{TOOLS}}}, {{"error": {{"message": "MARK"}}}}]',
        f"{{{TOOLS}}} // MARK",
        f"MARK\n```\n{{{TOOLS}}}\n```",
        f": MARK\ndata: {{{TOOLS}}}",
        '{"type": "function", "x": "ok", "function": {"name": "a", "x": "MARK"}}',
        '{"name": "a", "description": "MARK", "description": "ok"}',
        '{"name": "a", "input_schema": {}, "parameters": "MARK"}',
        '{"name": "a", "description": "\\ud800 MARK \x1b\n"}',
        b'{"name": "a", "description": "\xff\xed\xa0\x80 MARK"}',
        f'{{"frisk_listing": 1, {TOOLS}, "note": "MARK"}}',
    ],
)
def test_nothing_is_dropped_nor_lost_by_saving(source):
    inventory = parse(source)
    assert "MARK" in texts(inventory)
    assert texts(parse(dump_listing(inventory).encode())) == texts(inventory)


def test_a_repeated_list_is_kept_and_reported():
    inventory = parse(f'{{"tools": [{json.dumps(A)}], {TOOLS}}}')
    assert inventory.tools == (A, B)
    assert Walk(inventory.server_definition().data).repeated == [((), "tools")]


def test_odd_numbers():
    nan, *rest = load_json(f"[NaN, 1e999, -{'9' * 5000}, {10**30}]")
    assert math.isnan(nan)
    assert rest == [math.inf, -math.inf, 10**30]
    saved = parse(dump_listing(parse({"tools": [[nan, *rest, 10**5000]]})))
    assert canonical(saved.tools) == b"[[NaN,Infinity,-Infinity,1e+30,Infinity]]"


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (PAGES[0], "nextCursor"),
        ([PAGES[0], rpc({"prompts": []})], "nextCursor"),
        ([PAGES[1], {"jsonrpc": "2.0", "id": 2, "error": {"code": -32603}}], "-32603"),
        ({"tools": [A], "prompts": {"p": {}}}, "not an array"),
        ({"instructions": "Hi"}, "no list"),
    ],
)
def test_an_incomplete_listing_has_failed_coverage(source, said):
    assert said in failures(parse(source))


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (b"", "empty"),
        ("\ufeff \n", "empty"),
        *((text, "no definitions") for text in ("{}", "[]", "7", "null", "// a", '{"tools": []}')),
        ('{"name": "pkg", "version": "1.0.0", "description": "A package"}', "no definitions"),
        ('{"frisk_listing": 1}', "no definitions"),
        ('{"mcpServers": {"a": {"command": "a"}}}', "client config"),
        (Lock().with_server("s", parse(A)).dumps(), "frisk lock"),
        ('{"jsonrpc": "2.0", "error": {"code": -32601}}', "-32601"),
        ('{"frisk_listing": 3}', "upgrade frisk"),
        ('{"frisk_listing": 1, "tools": 3}', "damaged"),
        ('{"frisk_listing": 1, "coverage": [{"status": []}]}', "damaged"),
        ({"tools": [{"name": b"a"}]}, "bytes is not JSON"),
        ({"tools": [1] * 100_001}, "over the limit"),
        pytest.param("[" * 200_000, "ends too early", id="endless nesting"),
    ],
)
def test_unusable_input_says_why(source, said):
    with pytest.raises(FriskError, match=said):
        parse(source)


@pytest.mark.parametrize(
    ("source", "place"),
    [
        ('{\n "tools": [\n  {"name" "a"}]}', (3, 11)),
        ('Look:\n```json\n/* a\nb */ {"tools": ?}\n```', (4, 16)),
        ('event: message\ndata: {"tools": ?}', (2, 17)),
        ('{"name": "a,\n "description": "b"}', (1, 10)),
        ('{"tools": [\n\n', (1, 12)),
        ("hello", (1, 1)),
    ],
)
def test_a_syntax_error_gives_its_place_in_the_original(source, place):
    with pytest.raises(FriskError, match=f"line {place[0]}, column {place[1]}") as caught:
        parse(source)
    assert (caught.value.line, caught.value.column) == place


@pytest.mark.parametrize("depth", [200, 900, 2_000, 200_000])
def test_deep_text_never_passes_and_what_follows_it_is_still_read(depth):
    deep = '{"a":[' * (depth // 2) + '"MARK ]"' + "]}" * (depth // 2)
    inventory = parse(f'{{"tools": [{{"name": "d", "inputSchema": {deep}}}, {json.dumps(B)}]}}')
    assert inventory.tools[1] == B
    report = scan(inventory)
    assert report.verdict == "inconclusive"
    assert "nested" in report.failure
    after = f'[{{"name": "d", "inputSchema": {deep}, "description": {json.dumps(POISON)}}}]'
    assert scan(after).verdict == "fail"
    assert "nested" in failures(parse(dump_listing(inventory)))


def test_load_json_refuses_what_it_cannot_nest():
    with pytest.raises(FriskError, match="nested"):
        load_json("[" * 1_000_000)


def test_deep_and_cyclic_objects_are_cut():
    deep, cyclic = {}, {"name": "c"}
    cyclic["left"] = cyclic["right"] = cyclic
    for _ in range(5_000):
        deep = {"a": deep}
    for bad in (deep, cyclic):
        inventory = parse({"tools": [bad, B]})
        assert inventory.tools[1] == B
        assert "nested" in failures(inventory)


def test_a_saved_listing_is_read_back_whole():
    full = Inventory(
        *((A, None), ({"name": "p"},), ({"uri": "x:/"},), ({"input_schema": 1},)),
        instructions="Hi \u202e",
        server_info={"name": "s"},
        extra={"capabilities": {"tools": {}}, "coverage": 1},
        protocol="2026-07-28",
        other_era=Inventory(tools=(B,), protocol="2025-11-25"),
        coverage=(Coverage("prompts", Status.DEGRADED, "why"),),
    )
    broken = Inventory(coverage=(Coverage("start", Status.FAILED, "crashed"),))
    for inventory in (full, broken, replace(full, tools=())):
        assert parse(dump_listing(inventory)) == inventory
        validator("listing").validate(json.loads(dump_listing(inventory)))
    assert not validator("listing").is_valid(json.loads(dump_listing(full)) | {"tools": {}})


PIECES = [*'{}[],:"\\\n', "```", "data:", "//", "/*", "*/", '"tools":', '"result":', LINES[0], "1"]


@given(st.binary(max_size=40) | st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_input_gives_definitions_or_a_clear_error(source):
    try:
        assert any(parse(source).definitions())
    except FriskError as error:
        assert str(error).startswith(("not valid JSON at line", "the input"))
