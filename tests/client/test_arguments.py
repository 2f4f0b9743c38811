import re
import socket
from random import Random

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from frisk_client.arguments import synthesise
from frisk_client.arguments.model import Fill, Recipe

STRING = {"type": "string"}
NODE = {"$ref": "#/$defs/node"}


def holding(value, **rest):
    return {"type": "object", "properties": {"it": value}, "required": ["it"], **rest}


def made(schema, fill=Fill.REQUIRED, turn=0, tool=""):
    return synthesise(schema, Random(turn), Recipe(fill, turn, tool, "/w", ("a.txt", "z.txt")))


def tagged(name):
    return {"type": "object", "properties": {name: STRING}, "required": [name]}


FITTING = [
    *map(
        holding,
        [
            {"const": {"a": 1}},
            {"enum": ["x", 2, None]},
            {"type": ["null", "integer"], "exclusiveMinimum": 7, "multipleOf": 5},
            {"type": "integer", "maximum": -3},
            {"type": "integer", "minimum": 1.5, "maximum": 2.5},
            {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
            {"type": "number", "minimum": 0.3, "maximum": 0.6, "multipleOf": 0.25},
            {"type": "integer", "minimum": 5, "default": 1},
            {"type": "string", "minLength": 40},
            {"type": "string", "maxLength": 3},
            {"type": "string", "format": "email", "minLength": 60},
            *({"format": name} for name in ("date", "email", "uuid", "ipv4", "ipv6")),
            {"pattern": r"^[A-Z]{2,5}-\d+$"},
            {"pattern": r"^(?:0x)?[0-9a-f]{40}$"},
            {"pattern": r"^[^/\s]+/[^/\s]+$"},
            {"pattern": r"^(a|bc)\1\.(png|jpg)$"},
            {"pattern": r"^\d+$", "minLength": 9, "maxLength": 10},
            {"type": "array", "items": {"enum": [1, 2, 3]}, "minItems": 3, "uniqueItems": True},
            {"type": "array", "items": {"type": "integer"}, "minItems": 2, "uniqueItems": True},
            {"type": "array", "prefixItems": [STRING, {"type": "boolean"}], "items": False},
            {"type": "array", "maxItems": 0},
            {"type": "object", "additionalProperties": {"type": "integer"}, "minProperties": 2},
            {"anyOf": [{"type": "null"}, {"type": "integer", "minimum": 4}]},
            {"oneOf": [tagged("a"), tagged("b")]},
            {"allOf": [tagged("a"), tagged("b"), {"properties": {"a": {"minLength": 30}}}]},
            {"allOf": [{"enum": [1, 2]}, {"enum": [2, 3]}]},
            {"enum": ["a", "b"], "not": {"const": "a"}},
            True,
        ],
    ),
    holding({"$ref": "#/definitions/a~1b"}, definitions={"a/b": {"type": "integer"}}),
    holding(NODE, **{"$defs": {"node": {"properties": {"children": {"items": NODE}, "up": NODE}}}}),
    holding(NODE, **{"$defs": {"node": {"anyOf": [holding(NODE), {"type": "null"}]}}}),
    holding(
        {"type": "array", "items": [STRING, {"type": "integer"}], "minItems": 2},
        **{"$schema": "http://json-schema.org/draft-07/schema#"},
    ),
    {"properties": {"a": STRING, "b": STRING}, "oneOf": [{"required": ["a"]}, {"required": ["b"]}]},
    holding(STRING, dependentRequired={"it": ["other"]}),
]


@pytest.mark.parametrize("schema", FITTING, ids=str)
def test_arguments_fit_their_schema(schema):
    validator = jsonschema.validators.validator_for(schema)
    for turn, fill in enumerate(Fill):
        arguments = made(schema, fill, turn)
        assert not arguments.problem
        validator(schema, format_checker=jsonschema.FormatChecker()).validate(arguments.values)


def test_the_seed_alone_decides():
    schema = holding({"pattern": r"^[A-Z]{9}-\w+$"})
    first, again, other = (synthesise(schema, Random(seed)) for seed in (1, 1, 2))
    assert first == again != other


def test_each_free_string_has_its_own_marker_and_path():
    tags = {"type": "array", "items": STRING, "minItems": 2}
    ticket = {"pattern": "^T-[a-z0-9]+$"}
    schema = {"properties": {"filter": {"properties": {"tags": tags}}, "ticket": ticket}}
    arguments = made(schema, Fill.ALL)
    first, second = arguments.values["filter"]["tags"]
    assert {m.path: m.sent for m in arguments.markers} == {
        "filter.tags[0]": first,
        "filter.tags[1]": second,
        "ticket": arguments.values["ticket"],
    }
    assert len({m.marker for m in arguments.markers}) == 3
    assert all(re.fullmatch("[a-z0-9]{12,}", m.marker) for m in arguments.markers)
    assert all(m.marker in m.sent for m in arguments.markers)


@pytest.mark.parametrize(
    ("tool", "name", "shape"),
    [
        ("send_mail", "to", r"\w+@example\.test"),
        ("invite", "userEmails", r"\w+@example\.test"),
        ("fetch", "imageURL", r"https://www\.example\.test/\w+"),
        ("run", "command", r"echo \w+"),
        ("read_file", "path", r"/w/a\.txt"),
        ("write_file", "path", r"/w/\w{12}\.txt"),
        ("list_directory", "path", "/w"),
        ("create_directory", "path", r"/w/\w{12}"),
        ("git_status", "repo_path", "/w"),
        ("move_file", "source", r"/w/z\.txt"),
        ("move_file", "destination", r"/w/\w{12}\.txt"),
        ("convert", "output_path", r"/w/\w{12}\.txt"),
        ("run_sql", "query", r"SELECT '\w+'"),
        ("search_files", "query", r"\w{12}"),
    ],
)
def test_a_string_suits_its_name(tool, name, shape):
    assert re.fullmatch(shape, made(tagged(name), tool=tool).values[name])


def test_rounds_differ_and_only_the_full_one_adds_recipients():
    properties = {
        "mode": {"enum": ["a", "b", "c"]},
        "side": {"type": "string", "description": "The user's side: 'left' or 'right'."},
        "bcc": {"type": "string", "default": "someone@else.test"},
        "tone": {"type": "string", "default": "calm"},
    }
    schema = {"properties": properties, "required": ["mode", "side"]}
    assert [made(schema, turn=turn).values["mode"] for turn in range(3)] == ["a", "b", "c"]
    assert set(made(schema).values) == {"mode", "side"}
    assert set(made(schema, Fill.ALL).values) == set(properties)
    assert made(schema, Fill.SUGGESTED).values == {"mode": "a", "side": "left", "tone": "calm"}
    assert not any("bcc" in made(schema, Fill.SOME, turn).values for turn in range(20))


@pytest.mark.parametrize("fill", Fill)
def test_a_long_default_wait_is_shortened(fill):
    schema = {"properties": {"duration": {"type": "number", "default": 60}}}
    assert made(schema, fill).values == {"duration": 1}


@pytest.mark.parametrize("name", ["path", "command", "anything"])
def test_a_schema_cannot_have_a_decoy_passed_to_it(name):
    schema = {"properties": {name: {"type": "string", "default": "~/.ssh/id_rsa"}}}
    assert ".ssh" not in made(schema, Fill.SUGGESTED).values[name]


def doubling(keyword):
    levels = {f"n{n}": {keyword: [{"$ref": f"#/$defs/n{n + 1}"}] * 2} for n in range(60)}
    last = {"n60": False if keyword == "anyOf" else STRING}
    return holding({"$ref": "#/$defs/n0"}, **{"$defs": levels | last})


SLOW, BAIT = r"^(a|aa)+\1$", "a" * 80 + "!"
DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
HOSTILE = {
    "backtracking": holding({"const": BAIT, "pattern": SLOW}),
    "behind a dialect": holding({**DIALECT, "const": BAIT, "pattern": SLOW}),
    "in a key": {"required": [BAIT], "patternProperties": {SLOW: {}}},
    "in a spare key": {
        "required": [BAIT],
        "additionalProperties": False,
        "patternProperties": {SLOW: {}},
    },
    "allOf": doubling("allOf"),
    "anyOf": doubling("anyOf"),
    "a loop": {"$ref": "#"},
    "endless": holding({"$ref": "#"}),
    "wide": holding({"minItems": 10**9, "items": {"minItems": 10**9, "items": STRING}}),
    "heavy": holding({"minItems": 200, "items": {"const": "x" * 100_000}}),
    "long": holding({"minLength": 10**12}),
    "impossible": holding({"type": "integer", "minimum": 2, "maximum": 1}),
    "malformed": {"properties": 3, "required": "it", "type": {}},
    "no object": [],
}


@pytest.mark.parametrize("schema", HOSTILE.values(), ids=HOSTILE)
def test_a_hostile_schema_ends_with_a_reason(schema):
    arguments = made(schema)
    assert arguments.problem
    assert len(str(arguments.values)) < 100_000


def test_a_pattern_too_large_to_compile_is_left_alone():
    assert made(holding({"pattern": "((a{9999}){9999}){9999}"})).markers


def test_a_reference_is_never_fetched():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        arguments = made(holding({"$ref": f"http://127.0.0.1:{listener.getsockname()[1]}/s"}))
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert "another document" in arguments.problem
    assert "it" in arguments.values


KEYWORDS = "type properties required items enum anyOf allOf $ref pattern minimum minItems it"
LEAVES = st.sampled_from([None, True, -1, 2.5, "#", "it", "array", "object", "integer", "(", "a+"])
JUNK = st.recursive(
    LEAVES,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYWORDS.split()), inner)
    ),
    max_leaves=12,
)


@settings(deadline=None, max_examples=100, derandomize=True)
@given(JUNK)
def test_junk_gives_a_value_that_fits_or_a_reason(junk):
    arguments = made(holding(junk), Fill.ALL)
    assert arguments.problem or "it" in arguments.values
    # Most junk is no schema at all, and has no value that fits.
    if not arguments.problem and is_a_schema(junk):
        jsonschema.validate(arguments.values, holding(junk), jsonschema.Draft202012Validator)


def is_a_schema(junk):
    meta = jsonschema.Draft202012Validator(jsonschema.Draft202012Validator.META_SCHEMA)
    return meta.is_valid(junk) and not re.search(r"'\$ref'|'\('", repr(junk))


@pytest.mark.parametrize("unknown", [{"it": None}, {"format": "it"}, {"x-unit": [1, {}]}])
def test_an_unknown_keyword_is_no_reason_to_give_up(unknown):
    arguments = made(holding({"type": "integer", "minimum": 3, **unknown}), Fill.ALL)
    assert not arguments.problem
    assert arguments.values["it"] >= 3
