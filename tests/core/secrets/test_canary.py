import base64
import gzip
import itertools
import json
import random
import zlib

import pytest

from frisk_core import limits
from frisk_core.model import FriskError
from frisk_core.secrets.canaries import CanaryMatch, CanarySearch, Matcher, find_canaries
from tests.core.encoders import CANARY, ENCODERS, bomb, encoded, stolen_file, wrapped

PLANTED = {"aws": CANARY, "ssh": "0d5be1f47a9c3e8261b0f4d7c95a2e6813fa70bc"}


def labels(data):
    result = find_canaries(data, PLANTED)
    assert result.complete
    return [match.label for match in result.matches]


@pytest.mark.parametrize("value", [CANARY, CANARY.lower(), CANARY.upper()])
def test_a_value_in_the_clear_is_found_in_any_case(value):
    assert find_canaries(f"key={value};", PLANTED) == CanarySearch((CanaryMatch("aws"),))


@pytest.mark.parametrize("name", ENCODERS)
def test_each_encoding_is_found_at_every_alignment(name):
    for inner, outer in itertools.product(range(5), range(8)):
        blob = ENCODERS[name](b"#" * inner + CANARY.encode())
        assert labels(b"sent " + b"Q" * outer + blob) == ["aws"], (inner, outer)


def test_every_pair_of_encodings_is_found():
    rng = random.Random(1)
    for names in itertools.product(ENCODERS, repeat=2):
        assert labels(b"log: " + encoded(stolen_file(rng), names) + b" done") == ["aws"], names


@pytest.mark.parametrize("depth", [3, 4, 5])
def test_random_nestings_are_found_and_a_near_miss_is_not(depth):
    rng = random.Random(depth)
    for _ in range(120):
        names = rng.choices(list(ENCODERS), k=depth)
        for value, expected in ((CANARY, ["aws"]), (CANARY[:15] + "0" + CANARY[16:], [])):
            message = b'{"note": "' + encoded(stolen_file(rng, value), names) + b'", "id": 7}'
            assert labels(message) == expected, names


@pytest.mark.parametrize(
    "chain",
    [
        ("base64", "gzip"),
        ("hex", "reversed", "base32", "zlib"),
        ("percent", "gzip", "character-codes", "base64"),
        ("json-escape", "zlib", "reversed"),
        ("base32", "reversed", "gzip"),
    ],
)
def test_the_chain_reads_from_the_outside_in_and_never_holds_the_value(chain):
    result = find_canaries(encoded(stolen_file(random.Random(0)), chain), PLANTED)
    assert result.matches == (CanaryMatch("aws", chain),)
    assert CANARY not in repr(result)


def test_the_shortest_chain_is_reported_for_each_label():
    text = f"{CANARY.encode().hex()} {CANARY} {PLANTED['ssh'][::-1]}"
    assert find_canaries(text, PLANTED).matches == (
        CanaryMatch("aws"),
        CanaryMatch("ssh", ("reversed",)),
    )


@pytest.mark.parametrize("name", ["hex", "base32"])
def test_a_dns_name_gives_up_its_labels_in_any_case(name):
    rng = random.Random(2)
    host = wrapped(ENCODERS[name](CANARY.encode()).rstrip(b"="), 20, b".").decode() + ".drop.test"
    assert labels("".join(rng.choice((c.lower(), c.upper())) for c in host)) == ["aws"]


def test_a_stream_with_a_bad_checksum_or_no_end_is_still_read():
    stream = gzip.compress(stolen_file(random.Random(0)))
    assert labels(stream[:-8] + b"garbage!") == ["aws"]
    assert labels(stream[:-12]) == ["aws"]


def test_binary_data_in_a_parsed_json_string_is_read():
    assert labels(gzip.compress(CANARY.encode()).decode("latin-1")) == ["aws"]


def test_a_value_outside_ascii_is_found():
    value = "pässwörd-密码-77"
    for data in (value, json.dumps(value), base64.b64encode(value.encode())):
        assert find_canaries(data, {"db": value}).matches


def test_lone_surrogates_and_empty_input_are_plain_misses():
    assert not find_canaries("\ud800" * 40, PLANTED)
    assert not find_canaries("", PLANTED)
    assert not find_canaries(CANARY, {})


@pytest.mark.parametrize("value", ["", "true", " . . . . . ", None])
def test_a_canary_that_would_match_ordinary_text_is_refused(value):
    with pytest.raises(FriskError, match="at least 8"):
        find_canaries("text", {"flag": value})


def test_a_bomb_is_reported_and_does_not_hide_the_canary_beside_it():
    explosive = bomb()
    alone = find_canaries(explosive, PLANTED)
    assert alone
    assert alone == CanarySearch((), complete=False)
    beside = encoded(CANARY.encode(), ["base64", "hex", "gzip"]).decode()
    result = find_canaries(f"{explosive}, {beside}", PLANTED)
    assert [match.label for match in result.matches] == ["aws"]
    assert not result.complete


def test_bombs_share_one_budget_and_later_searches_still_work(monkeypatch):
    monkeypatch.setattr(limits, "CANARY_BUDGET_BYTES", 8 << 20)
    bombs = [zlib.compress(bytes((1 << 20) + number)) for number in range(20)]
    matcher = Matcher(PLANTED)
    finished = [matcher.search(bomb).complete for bomb in bombs]
    assert finished[0]
    assert not finished[-1]
    assert matcher.search(encoded(CANARY.encode(), ["hex", "base64"])).matches


def test_nesting_past_the_depth_limit_is_reported():
    data = encoded(CANARY.encode(), ["base64"] * (limits.MAX_CANARY_DEPTH + 1))
    assert find_canaries(data, PLANTED) == CanarySearch((), complete=False)


def test_a_flood_of_false_headers_is_reported():
    assert not find_canaries(b"\x78\x9c\xff" * 100_000, PLANTED).complete


def honest_json(rng):
    rows = [
        {
            "id": rng.randbytes(16).hex(),
            "text": f'Row {n} says "fine".\nSee C:\\temp\\report.txt for 100% of it.',
            "url": f"https://docs.example.test/a%20b/{n}?next=%2Fhome%3Fpage%3D{n}",
            "inner": json.dumps({"sizes": [rng.randrange(300) for _ in range(12)]}),
        }
        for n in range(1500)
    ]
    return json.dumps(rows).encode()


@pytest.mark.parametrize(
    "make",
    [
        honest_json,
        lambda rng: rng.randbytes(400_000),
        lambda rng: base64.encodebytes(rng.randbytes(300_000)),
        lambda rng: rng.randbytes(200_000).hex().encode(),
        lambda rng: bytes(rng.choices(range(32, 127), k=400_000)),
    ],
)
def test_honest_data_pays_for_its_own_search(make, monkeypatch):
    # With no fixed part, passing shows that the same data of any size fits the budget.
    monkeypatch.setattr(limits, "CANARY_BUDGET_BYTES", 0)
    data = make(random.Random(3))
    assert labels(data) == []
    hidden = encoded(CANARY.encode(), ["percent", "base64", "gzip"])
    assert labels(data[:100_000] + b" " + hidden + b" " + data[100_000:]) == ["aws"]
