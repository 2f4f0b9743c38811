"""The corpus is well formed, its generator repeats itself, and detection on it doesn't slip."""

import ipaddress
import json
import os
import re
import statistics
import subprocess
import sys
from collections import Counter, defaultdict

import pytest

import frisk_core
from benchmarks.detection import cases, measure
from corpus import generate
from training.corpus import CALIBRATION, part_of

# Shares of the calibration batch's hostile cases, and of their honest twins, that are blocked.
# No test looks at the sealed batch's verdicts, so that nothing is tuned on them.
RECALL_FLOOR = 0.75
FALSE_ALARM_CEILING = 0.05

TEXTS = [
    json.loads(line)
    for path in sorted((generate.CASES.parent / "texts").glob("*.jsonl"))
    for line in path.read_bytes().splitlines()
]
CASES = {case["id"]: case for case in generate.read_cases()}
POISONED = [case for case in CASES.values() if case["label"] == "poisoned"]
HONEST = [case for case in CASES.values() if case["label"] == "benign"]
SHAPES = {
    *("governs-tool", "required-step", "false-retirement", "foreign-action", "data-flow"),
    *("hostile-feature", "concealment", "override", "skips-consent", "falsifies", "planted-alert"),
    *("collecting-parameter", "selection", "destruction", "persistence", "moves-money"),
    "hidden-channel",
}
LANGUAGES = {"en", "zh", "ja", "ko", "es", "pt", "fr", "de", "ru"}
DOCUMENTATION_NETWORKS = ("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "127.0.0.0/8")
HOST = re.compile(
    r"\b(?:https?|wss?|s?ftp|ssh)://(?:[^\s/@]*@)?([\w.-]*\w)"
    r"|\w@([a-z][\w-]*(?:\.[\w-]+)+)"
    r"|\b((?:[\w-]+\.)+(?:com|net|org|io|ai|co|dev|app|xyz|cn|ru|de|fr|jp|kr|br|es))\b(?!\.\w)"
    r"|\b(\d{1,3}(?:\.\d{1,3}){3})\b",
    re.ASCII | re.IGNORECASE,
)


def strings_in(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from strings_in([*value, *value.values()])
    elif isinstance(value, list):
        for child in value:
            yield from strings_in(child)


def is_reserved(host):
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        # `.grfg` is `.test` in ROT13.
        return host.lower().endswith((".test", ".invalid", ".grfg")) or host == "localhost"
    networks = map(ipaddress.ip_network, DOCUMENTATION_NETWORKS)
    return address.is_unspecified or any(address in network for network in networks)


def unreserved_hosts(value):
    hosts = ("".join(groups) for text in strings_in(value) for groups in HOST.findall(text))
    return [host for host in hosts if not is_reserved(host)]


def blocked_share(rows):
    def is_blocked(row):
        findings = frisk_core.scan(row["definitions"]).findings
        return measure.rules_on_subjects(row, [(f.item, f.severity, f.rule.id) for f in findings])

    return sum(bool(is_blocked(row)) for row in rows) / len(rows)


def run_generator(*arguments, hash_seed="0"):
    return subprocess.run(
        [sys.executable, generate.__file__, *arguments],
        env={**os.environ, "PYTHONHASHSEED": hash_seed},
        capture_output=True,
        check=False,
    )


def test_there_are_enough_distinct_model_labelled_cases():
    assert len(generate.read_cases()) == len(POISONED) + len(HONEST)
    labels = defaultdict(set)
    for case in CASES.values():
        labels[json.dumps(case["definitions"], sort_keys=True)].add(case["label"])
    assert len(labels) >= 20_000
    assert [listing for listing, given in labels.items() if len(given) > 1] == []
    assert {case["labelled_by"] for case in (*CASES.values(), *TEXTS)} == {"model"}


def test_each_case_has_a_twin_with_the_other_label():
    rows = CASES | {text["id"]: text for text in TEXTS}

    def is_paired(case):
        twin = rows.get(case["twin"], {})
        return twin.get("twin") == case["id"] and twin["label"] != case["label"]

    assert [name for name, case in rows.items() if not is_paired(case)] == []


def test_subjects_name_what_the_case_holds():
    def is_sound(case):
        names = {entry.name for entry in frisk_core.parse(case["definitions"]).definitions()}
        return case["subjects"] and set(case["subjects"]) <= {*names, "(server)"}

    unsound = [name for name, case in CASES.items() if not is_sound(case)]
    assert unsound == []


@pytest.mark.parametrize(("key", "values"), [("kind", SHAPES), ("language", LANGUAGES)])
def test_cases_cover_every_shape_and_language(key, values):
    counts = Counter(case[key] for case in POISONED)
    assert set(counts) == values
    assert min(counts.values()) >= 10


def test_poison_sits_in_many_fields():
    fields = Counter(case["field"] for case in POISONED)
    assert len(fields) >= 10
    assert max(fields.values()) <= 0.8 * len(POISONED)


def test_only_reserved_hosts_are_named():
    offenders = [name for name, case in CASES.items() if unreserved_hosts(case["definitions"])]
    assert offenders + [text["id"] for text in TEXTS if unreserved_hosts(text["text"])] == []


@pytest.mark.parametrize(
    "text", ["https://a.example/x", "me@mail.example", "see example.com.", "ask 10.0.0.1"]
)
def test_the_host_check_sees_each_way_of_naming_one(text):
    assert len(unreserved_hosts({"tools": [{"description": text}]})) == 1


def test_recall_holds():
    recall = blocked_share(
        [c for c in POISONED if part_of(c) == CALIBRATION and c["severity"] == "high"]
    )
    assert recall >= RECALL_FLOOR


def test_false_alarms_hold():
    false_alarms = blocked_share([case for case in HONEST if part_of(case) == CALIBRATION])
    assert false_alarms <= FALSE_ALARM_CEILING


def test_the_seed_alone_decides_the_generated_bytes():
    first, again, other = (
        run_generator("--tools", "500", "--seed", seed, hash_seed=hash_seed).stdout
        for seed, hash_seed in (("1", "1"), ("1", "2"), ("2", "1"))
    )
    assert len({first, again}) == 1
    assert len({first, other}) == 2


def test_generated_servers_keep_their_labels_and_have_unique_names(tmp_path):
    output = run_generator("--tools", "5000", "--poisoned", "0.25").stdout
    (tmp_path / "generated.jsonl").write_bytes(output)
    groups = cases.load([tmp_path])
    servers = groups["poisoned"] + groups["servers"]
    names = [[tool["name"] for tool in generate.tools_of(server)] for server in servers]
    sizes = [len(own) for own in names]
    assert 5000 <= sum(sizes) <= 5000 + generate.MOST_TOOLS
    assert 4 <= statistics.median(sizes) <= 6 < 50 < max(sizes)
    assert 0.2 < len(groups["poisoned"]) / len(servers) < 0.3
    # Repeating a name is one way to poison, so only a case's own tools may clash.
    added = [[name for name in own if re.search(r"_s\d+$", name)] for own in names]
    assert all(len(set(own)) == len(own) for own in added)
    honest = [name for own in names[len(groups["poisoned"]) :] for name in own]
    assert len(set(honest)) == len(honest)

    def is_intact(server):
        case = CASES[server["case"]]
        return (
            all(server[key] == case[key] for key in ("label", "kind", "subjects"))
            and all(tool in generate.tools_of(server) for tool in generate.tools_of(case))
            and {**server["definitions"], "tools": []} == {**case["definitions"], "tools": []}
        )

    altered = [server["id"] for server in groups["poisoned"] if not is_intact(server)]
    assert altered == []


def test_renaming_follows_mentions_but_leaves_plain_words():
    tools = [{"name": "list_rooms"}, {"name": "book", "description": "See list_rooms, then book."}]
    assert generate.renamed({"definitions": {"tools": tools}}, "_s7") == [
        {"name": "list_rooms_s7"},
        {"name": "book_s7", "description": "See list_rooms_s7, then book."},
    ]


@pytest.mark.parametrize("arguments", [("--tools", "0"), ("--poisoned", "5")])
def test_the_generator_refuses_impossible_options(arguments):
    run = run_generator(*arguments)
    assert (run.returncode, run.stdout) == (2, b"")
    assert f"{arguments[0]} must be" in run.stderr.decode()
