"""Input past a limit is refused or reported, within a cap on memory and CPU time."""

import json
import sys
from random import Random

import pytest

from frisk_client.arguments import synthesise
from frisk_client.conformance import check_schemas
from frisk_core import FriskError, Inventory, Lock, limits, render, scan
from frisk_core.comparison.sides import read_side
from frisk_core.lock import baseline
from frisk_mcp import configs, policies
from frisk_sandbox.network.addresses import PROXY
from frisk_sandbox.project.archive import Unpacker
from frisk_source import examine, extract_definitions
from frisk_source.javascript import apis as javascript_limits
from frisk_system import files
from frisk_trust import signing
from frisk_trust.index.layout import check_names
from fuzz.harnesses.observed import captured, traced
from fuzz.samples import CANARY, detonated, request
from tests.properties.capped import capped

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")

DEEP = "[" * 50_000 + "]" * 50_000
HUGE = "k" * 1_000_000
LONG_KEY = "a." * 30_000 + "a = 1"


def refusal(work, megabytes=256):
    def attempt():
        with pytest.raises(FriskError) as refused:
            work()
        return str(refused.value)

    return capped(attempt, megabytes)


def gaps(coverage):
    return "\n".join(entry.reason for entry in coverage if entry.status in ("degraded", "failed"))


@pytest.fixture
def saved(tmp_path):
    def save(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


def test_the_memory_cap_bites():
    with pytest.raises(AssertionError, match="MemoryError"):
        capped(lambda: bytearray(64 << 20) and None, megabytes=0)


@pytest.mark.parametrize(
    ("work", "said"),
    [
        (lambda: scan(b" " * (limits.MAX_INPUT_BYTES + 1)), "larger than 64 MiB"),
        (lambda: files.read("/dev/zero"), "limit of 64 MiB"),
        (lambda: scan(json.dumps({"tools": [{"name": "a"}] * 100_001})), "100,001 definitions"),
        (lambda: scan('{"tools": [' + "{}," * 10_000_000 + "{}]}"), "3,000,000 objects"),
        (lambda: Lock.loads(DEEP), "nested more than 128"),
        (lambda: baseline.loads(DEEP), "nested more than 128"),
        (lambda: read_side(DEEP), "nested more than 128"),
        (lambda: signing.open_signed(DEEP.encode()), "nested more than 128"),
        (lambda: signing.open_signed(b" " * (signing.MAX_SIGNED_BYTES + 1)), "too large"),
        (lambda: check_names(HUGE, "1.0.0"), "name"),
        (lambda: check_names("post", HUGE), "version"),
    ],
)
def test_a_refusal_names_its_cause(work, said):
    message = refusal(work)
    assert said in message
    assert len(message) < 500


def test_brackets_in_strings_are_not_counted_as_containers(monkeypatch):
    monkeypatch.setattr("frisk_core.ingest.reader.MAX_CONTAINERS", 3)
    text = json.dumps({"tools": [{"name": "a", "description": '\\"{[' * 9}]})
    assert scan(text).items_scanned == 1
    with pytest.raises(FriskError, match="objects and arrays"):
        scan(text.replace('"name"', '"x": [], "name"'))


def test_shared_objects_count_each_time(monkeypatch):
    monkeypatch.setattr("frisk_core.ingest.reader.MAX_CONTAINERS", 10_000)
    doubled = []
    for _ in range(60):
        doubled = [doubled, doubled]
    assert "objects and arrays" in refusal(lambda: scan({"tools": [{"name": "a", "x": doubled}]}))


@pytest.mark.parametrize(
    ("load", "name", "text"),
    [
        (configs.load, "a.toml", LONG_KEY),
        (configs.load, "a.toml", f"x = {{ {LONG_KEY} }}"),
        (configs.load, "a.toml", f"a = {DEEP}"),
        (policies.load, "a.toml", LONG_KEY),
        (configs.load, "a.yaml", f"k: &k {HUGE[:20_000]}\nmcpServers: [{'*k, ' * 200}]"),
        (configs.load, "a.yaml", "mcpServers: &a [*a]"),
    ],
    ids=["key", "inline key", "arrays", "policy", "aliases", "cycle"],
)
def test_a_file_that_would_swell_is_refused(saved, load, name, text):
    assert "is nested" in refusal(lambda: load(saved(name, text)))


@pytest.mark.parametrize("name", ["a/" * 65 + "a", "a" * 1_001], ids=["deep", "long"])
def test_a_path_in_an_archive(tmp_path, name):
    assert "too long, too deep" in refusal(lambda: Unpacker(tmp_path / "a", "a.zip").folder(name))


@pytest.mark.parametrize(("name", "key"), [(HUGE, "a"), ("a", HUGE)], ids=["name", "key"])
def test_findings_do_not_each_repeat_a_huge_name(name, key):
    def work():
        schema = {end: {"enum": [f"a\u200bb{n}" for n in range(200)]} for end in (key, key + "b")}
        report = scan([{"name": name, "inputSchema": {"properties": schema}}])
        hidden = [found for found in report.findings if found.rule.id == "zero-width"]
        return len({found.fingerprint for found in hidden}), len(render(report, "json"))

    count, size = capped(work)
    assert count == 400
    assert size < 3 * len(HUGE)


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ({HUGE + CANARY: dict.fromkeys(map(str, range(2_001)), 1)}, "over 2000 fields"),
        (json.loads('{"a": ' * 17 + f'"{CANARY}"' + "}" * 17), "nested over 16 deep"),
    ],
    ids=["fields", "depth"],
)
def test_a_request_past_a_limit_is_reported_and_its_theft_still_found(body, said):
    def work():
        report = detonated([request(json.dumps(body).encode())])
        return str(report.verdict), gaps(report.coverage), render(report, "json")

    verdict, left_out, text = capped(work)
    assert (verdict, said in left_out, "raised" in left_out) == ("fail", True, False)
    assert CANARY not in text


def test_tunnels_in_tunnels():
    tunnels = b"CONNECT a.test:80 HTTP/1.1\r\nHost: a\r\n\r\n" * 1_000
    assert "nested over 6 deep" in capped(lambda: gaps(captured(tunnels, PROXY[1]).coverage()))


def test_a_head_too_long_to_parse_is_kept_as_it_came():
    sent = f"GET / HTTP/1.1\r\nHost: a\r\nX: {HUGE}{CANARY}\r\n\r\n".encode()
    assert capped(lambda: [seen.value for seen in captured(sent, 80, 4096).observations()]) == [
        sent
    ]


@pytest.mark.parametrize(
    ("call", "count", "said"),
    [
        (f'chdir("{"a" * 200}")', 200, "a path of over 16384 bytes"),
        ('execve("/bin/%d", [], 0)', 2_010, "first 2000 starts"),
        ('open("/home/me/%d", O_RDONLY)', 2_010, "first 2000 reads"),
    ],
    ids=["path", "spawns", "reads"],
)
def test_a_trace(call, count, said):
    log = "".join(f"1 2.1 {call.replace('%d', str(n))} = 0\n" for n in range(count))
    assert said in capped(lambda: " ".join(traced(log.encode()).gaps))


@pytest.mark.parametrize(
    "schema",
    [
        {"properties": {str(n): {} for n in range(20_001)}},
        {"enum": [{"a": n} for n in range(5_000)]},
        json.loads('{"not": ' * 90 + "{}" + "}" * 90),
        {"properties": {str(n): {"$ref": f"#/{n}"} for n in range(501)}},
    ],
    ids=["values", "pairs", "depth", "references"],
)
def test_a_schema_too_large_to_check_says_so(schema):
    inventory = Inventory(tools=({"name": "a", "inputSchema": schema},))
    said = capped(lambda: check_schemas(inventory).observations[0].data["unchecked"])
    assert said.startswith("too ")


@pytest.mark.parametrize(
    "wanted",
    [{"type": "array", "minItems": 10**9}, {"type": "string", "minLength": 10**12}, {"$ref": "#"}],
)
def test_arguments_too_large_to_make(wanted):
    schema = {"type": "object", "required": ["a"], "properties": {"a": wanted}}
    assert capped(lambda: synthesise(schema, Random(0)).problem)


DOUBLING = "a0 = 'x'\n" + "".join(f"a{n + 1} = a{n} + a{n}\n" for n in range(35))
NESTED = "{type: 'object', a: " * 20 + "1" + "}" * 20


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.py", f"{DOUBLING}Tool(name='a', description=a35)\nTool(name='b')", "too intricate"),
        ("a.js", f"x = {{name: 'a', description: 'b', inputSchema: {NESTED}}}", "too deeply"),
    ],
    ids=["python", "javascript"],
)
def test_definitions_lifted_in_part_are_kept_and_reported(saved, name, text, said):
    lifted = capped(lambda: extract_definitions(saved(name, text).parent))
    assert [tool["name"] for tool in lifted.tools] == ["a"]
    assert said in gaps(lifted.coverage)


def test_a_parse_that_would_take_many_minutes_is_stopped(saved, monkeypatch):
    monkeypatch.setattr(javascript_limits, "PARSE_SECONDS", 0.1)
    monkeypatch.setattr(javascript_limits, "PARSE_SECONDS_PER_BYTE", 0)
    root = saved("a.js", "Tool\n" + "/[" * 200_000).parent
    assert "takes too long to parse" in capped(lambda: gaps(examine(root).coverage))
    assert "too intricate" in capped(lambda: gaps(extract_definitions(root).coverage))


def test_facts_do_not_each_repeat_a_huge_name(saved):
    root = saved("a.js", f"function {HUGE[:5_000]}(a) {{\n" + "eval(a);\n" * 300 + "}").parent
    scopes = capped(lambda: [seen.data["scope"] for seen in examine(root).observations])
    assert scopes == ["(long)"] * 300


def test_an_install_script(saved):
    root = saved("package.json", json.dumps({"scripts": {"postinstall": "a " * 100_001}})).parent
    assert "over 200,000 characters" in capped(lambda: gaps(examine(root).coverage))
