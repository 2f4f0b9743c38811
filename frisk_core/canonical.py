"""RFC 8785 canonical JSON, extended to everything that a server can put on the wire.

The RFC refuses lone surrogates, repeated keys, NaN, infinities and integers that a double can't
hold. Each gets a spelling here that no value inside the RFC has, so none can hide a change.
"""

from __future__ import annotations

import math
import re
from json.encoder import encode_basestring
from typing import Any

from frisk_core.json_writer import pairs_of
from frisk_core.limits import MAX_DEPTH
from frisk_core.model import FriskError

_EXACT_INTEGERS = 2**53


def canonical(value: Any) -> bytes:
    text = _write(value, 0)
    try:
        return text.encode()
    except UnicodeEncodeError:
        paired = text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        return re.sub(r"[\ud800-\udfff]", lambda lone: f"\\u{ord(lone[0]):04x}", paired).encode()


def fingerprint(definition: Any) -> str:
    """Return the SHA-256 of a definition's canonical JSON, as 64 hex digits."""
    import hashlib

    return hashlib.sha256(canonical(definition)).hexdigest()


def _write(value: Any, depth: int) -> str:
    if isinstance(value, str):
        return encode_basestring(value)
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return _integer(value)
    if isinstance(value, float):
        return _double(value)
    if depth > MAX_DEPTH:
        raise FriskError(f"a definition nested more than {MAX_DEPTH} levels deep can't be hashed")
    if isinstance(value, dict):
        members = [
            # Most values are strings, so they are written here to save a call to `_write`.
            f"{encode_basestring(key)}:"
            f"{encode_basestring(item) if type(item) is str else _write(item, depth + 1)}"
            for key, item in _sorted_pairs(value)
        ]
        return f"{{{','.join(members)}}}"
    if isinstance(value, list | tuple):
        return f"[{','.join([_write(item, depth + 1) for item in value])}]"
    raise FriskError(f"a value of type {type(value).__name__} is not JSON and can't be hashed")


def _sorted_pairs(value: dict[Any, Any]) -> list[tuple[str, Any]]:
    """Sort an object's members by UTF-16 code units. For ASCII keys, Python's order is the same."""
    try:
        if type(value) is dict and "".join(value).isascii():
            return sorted(value.items())
    except TypeError:
        pass  # A key is not a string, which `_utf16_key` reports.
    # The sort is stable, so the values of a repeated key keep their order.
    return sorted(pairs_of(value), key=_utf16_key)


def _utf16_key(pair: tuple[Any, Any]) -> bytes:
    if not isinstance(pair[0], str):
        raise FriskError(f"a key of type {type(pair[0]).__name__} is not JSON and can't be hashed")
    return pair[0].encode("utf-16-be", "surrogatepass")


def _integer(value: int) -> str:
    if abs(value) <= _EXACT_INTEGERS:
        return str(int(value))
    try:
        nearest = float(value)
    except OverflowError:
        return "Infinity" if value > 0 else "-Infinity"
    digits, point = _shortest_digits(abs(nearest))
    is_a_double = nearest == value or digits.ljust(point, "0") == str(abs(value))
    return _double(nearest) if is_a_double else str(value)


def _double(value: float) -> str:
    """Spell a number as ECMAScript does."""
    if math.isnan(value):
        return "NaN"
    if value == 0:
        return "0"
    if value < 0:
        return "-" + _double(-value)
    if math.isinf(value):
        return "Infinity"
    digits, point = _shortest_digits(value)
    if len(digits) <= point <= 21:
        return digits.ljust(point, "0")
    if 0 < point <= 21:
        return f"{digits[:point]}.{digits[point:]}"
    if -6 < point <= 0:
        return f"0.{'0' * -point}{digits}"
    fraction = f".{digits[1:]}" if len(digits) > 1 else ""
    return f"{digits[0]}{fraction}e{point - 1:+}"


def _shortest_digits(value: float) -> tuple[str, int]:
    """Return the digits that identify a positive double, and the decimal point's place in them."""
    mantissa, _, exponent = repr(value).partition("e")
    whole, _, fraction = mantissa.partition(".")
    digits = (whole + fraction).lstrip("0")
    return digits.rstrip("0"), len(digits) - len(fraction) + int(exponent or 0)
