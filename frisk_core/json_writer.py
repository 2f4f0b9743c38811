"""Indented JSON for people to review: hidden characters are escaped, other text is left alone."""

from __future__ import annotations

import math
from json.encoder import encode_basestring, encode_basestring_ascii
from typing import Any

from frisk_core.model import AmbiguousObject
from frisk_core.visible import hidden_runs


def pairs_of(value: dict[str, Any]) -> list[tuple[str, Any]]:
    """Return every member of an object, the shadowed ones first."""
    if isinstance(value, AmbiguousObject):
        return [*value.shadowed, *value.items()]
    return list(value.items())


def write_json(value: Any) -> str:
    """Write `value`, repeated keys included. The caller bounds its depth."""
    parts: list[str] = []
    _write(value, "\n", parts)
    return "".join(parts) + "\n"


def _write(value: Any, newline: str, parts: list[str]) -> None:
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
        _write(item, inner, parts)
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
