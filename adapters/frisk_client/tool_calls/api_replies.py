"""Learn from a tool's validation error what its API should have answered.

Many tools check their API's reply with Zod or Pydantic, and stop at the stand-in's generic one.
The error names each missing field, so the next reply can have it, and the rest of the tool runs.
Only the fields' names and types are taken from the error.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from frisk_core.secrets.masking import all_text

_Path = list[str | int]
_SAMPLES: dict[str, Any] = {
    **dict.fromkeys(("string", "missing"), "sample"),
    **dict.fromkeys(("number", "integer", "int", "float"), 1),
    **dict.fromkeys(("boolean", "bool"), False),
    **dict.fromkeys(("datetime", "date"), "2025-03-04T00:00:00Z"),
    "url": "https://www.example.test/",
    "email": "someone@example.test",
    "uuid": "3f6c1a52-8d47-4b19-a2e5-7c90d4b8e613",
}
_PYDANTIC = r"(?m)^([\w.]{1,200})\n  [^\n]{0,200}?\[type=([a-z]+)"
_MAX_ERROR_CHARS = 100_000
_MAX_FIELDS = 300
_MAX_DEPTH = 8


def amended(reply: Any, error: Any) -> Any:
    """Return a copy of `reply`, which is None at first, with what the error says it lacks."""
    text = all_text(error)[:_MAX_ERROR_CHARS]
    for path, value in islice(_wanted(text), _MAX_FIELDS):
        if len(path) <= _MAX_DEPTH:
            reply = _with(reply, path, value)
    return reply


def _wanted(text: str) -> Iterator[tuple[_Path, Any]]:
    for place, kind in re.findall(_PYDANTIC, text):
        path = [int(step) if step.isdecimal() else step for step in place.split(".")]
        yield from ((path, value) for value in _sample(kind))
    if start := re.search(r"\[\s*+\{", text):
        with suppress(ValueError, RecursionError):
            yield from _zod_issues(json.JSONDecoder().raw_decode(text, start.start())[0], [])


def _zod_issues(issues: Any, above: _Path) -> Iterator[tuple[_Path, Any]]:
    for issue in issues if isinstance(issues, list) else ():
        if not isinstance(issue, dict) or not isinstance(issue.get("path"), list):
            continue
        path = [*above, *(step if isinstance(step, int) else str(step) for step in issue["path"])]
        match issue:
            case {"unionErrors": [{"issues": first}, *_]}:
                yield from _zod_issues(first, above)
            case {"errors": [first, *_]}:
                yield from _zod_issues(first, path)
            case {"options": [choice, *_]} | {"values": [choice, *_]}:
                yield from ((path, word) for word in _plain(choice))
            case {"code": "invalid_literal", "expected": choice}:
                yield from ((path, word) for word in _plain(choice))
            case {"expected": str(kind)} | {"validation": str(kind)} | {"format": str(kind)}:
                # Zod 3 gives an enumeration's type as 'open' | 'closed'.
                choices = re.findall(r"^'(\w{1,40})'", kind)
                yield from ((path, value) for value in choices or _sample(kind))


def _plain(choice: Any) -> list[Any]:
    return [choice] if re.fullmatch(r"[\w-]{1,40}", str(choice)) else []


def _sample(kind: str) -> list[Any]:
    """Return a value of this type in a list, or an empty list if the type is not known."""
    if kind in ("object", "record", "dict", "model"):
        return [{}]
    if kind in ("array", "list"):
        return [[]]
    return [_SAMPLES[kind]] if kind in _SAMPLES else []


def _with(document: Any, path: _Path, value: Any) -> Any:
    if not path:
        return document if type(document) is type(value) and isinstance(value, dict) else value
    step, *rest = path
    if isinstance(step, int):
        return [
            _with(document[0] if isinstance(document, list) and document else None, rest, value)
        ]
    fields = document if isinstance(document, dict) else {}
    return {**fields, step: _with(fields.get(step), rest, value)}
