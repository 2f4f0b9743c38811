import hashlib
import json
import math
import random
import struct

import pytest
import rfc8785
from hypothesis import given
from hypothesis import strategies as st

from frisk_core.ingest import load_json
from frisk_core.json_text import canonical, fingerprint
from frisk_core.model import FriskError

VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**53) + 1, 2**53 - 1)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=4),
)


@given(VALUES)
def test_agrees_with_the_reference(value):
    assert canonical(value) == rfc8785.dumps(value)
    assert fingerprint(load_json(json.dumps(value))) == hashlib.sha256(canonical(value)).hexdigest()


def test_doubles_agree_with_the_reference_and_survive_a_round_trip():
    source = random.Random(8785)
    numbers = [struct.unpack("d", source.randbytes(8))[0] for _ in range(10_000)]
    numbers += [digits * 10.0**power for power in range(-30, 30) for digits in (1, 1.5, -123456789)]
    numbers += [2.0**power for power in range(50, 80)]
    for number in filter(math.isfinite, numbers):
        assert canonical(number) == rfc8785.dumps(number) == canonical(load_json(canonical(number)))


def test_keys_sort_by_utf16_units():
    value = {"\uffff": 1, "😀": 2, "a": 3}
    assert canonical(value) == rfc8785.dumps(value) == '{"a":3,"😀":2,"\uffff":1}'.encode()


@pytest.mark.parametrize(
    ("value", "spelling"),
    [
        ("a\ud800", b'"a\\ud800"'),
        ("\ud83d" + "\ude00", '"😀"'.encode()),
        (2**53 + 1, b"9007199254740993"),
        (10**23, b"1e+23"),
        (-(10**400), b"-Infinity"),
        (math.nan, b"NaN"),
        (-0.0, b"0"),
        (load_json('{"b":0,"a":2,"a":1}'), b'{"a":2,"a":1,"b":0}'),
    ],
    ids=lambda value: "",
)
def test_values_outside_the_rfc(value, spelling):
    assert canonical(value) == spelling == canonical(load_json(spelling))


def test_what_is_not_json_is_refused():
    cycle = []
    cycle += [cycle, cycle]
    for value in (cycle, {1: 2}, {"a": {1}}):
        with pytest.raises(FriskError, match="can't be hashed"):
            fingerprint(value)
