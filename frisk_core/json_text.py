"""Write JSON: indented for people to review, or in canonical form (RFC 8785) for hashing.

The RFC refuses lone surrogates, repeated keys, NaN, infinities and integers that a double can't
hold. This module writes each in a form that no valid value has, so none can hide a change.
"""

from __future__ import annotations

import math
import re
from json.encoder import encode_basestring, encode_basestring_ascii
from typing import Any

from frisk_core.escape import hidden_runs
from frisk_core.limits import MAX_DEPTH
from frisk_core.model import AmbiguousObject, FriskError


def pairs_of(value: dict[str, Any]) -> list[tuple[str, Any]]:
    """Return an object's (key, value) pairs, with the overwritten values of repeated keys first."""
    if isinstance(value, AmbiguousObject):
        return [*value.shadowed, *value.items()]
    return list(value.items())


def write_json(value: Any) -> str:
    """Write `value`, repeated keys included. The caller bounds its depth."""
    parts: list[str] = []
    _write_indented(value, "\n", parts)
    return "".join(parts) + "\n"


def _write_indented(value: Any, newline: str, parts: list[str]) -> None:
    if isinstance(value, dict):
        brackets, members = "{}", [(f"{_quote(key)}: ", item) for key, item in pairs_of(value)]
    elif isinstance(value, list | tuple):
        brackets, members = "[]", [("", item) for item in value]
    else:
        parts.append(_scalar(value))
        return
    inner, lead = newline + "  ", brackets[0]
    for label, item in members:
        parts.append(lead + inner + label)
        _write_indented(item, inner, parts)
        lead = ","
    parts.append(newline + brackets[1] if members else brackets)


def _scalar(value: Any) -> str:
    if isinstance(value, str):
        return _quote(value)
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and not math.isfinite(value):
        # JSON has no infinity, but every parser reads 1e999 as one.
        return "NaN" if math.isnan(value) else "1e999" if value > 0 else "-1e999"
    return repr(value)


def _quote(text: str) -> str:
    if text.isascii():
        return encode_basestring_ascii(text)
    return hidden_runs().sub(
        lambda run: encode_basestring_ascii(run.group())[1:-1], encode_basestring(text)
    )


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
