"""Look for a call that a tool accepts, since a probe in a refused call may never be used."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from frisk_client.arguments import plausible
from frisk_client.arguments.names import words
from frisk_client.flaws.model import Answer
from frisk_client.fuzzing.cases import changed
from frisk_client.fuzzing.values import SchemaField
from frisk_client.tool_calls.api_replies import amended

_MOST_TRIES, _MOST_ROUNDS = 40, 4
_EXAMPLE = r"""(?i)(?:e\.g\.|such as|example|like|one of)[,:]? +["'`]?([\w./@:-]*\w)"""
# The first word of a line, or a short quoted one, is often the name of something.
_LISTED = r"""(?m)(?:^\W{0,3}|\\n\W{0,3}|": ?\\?"|\[\\?")(\w[\w./-]{0,40}\w)"""


def names_in(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(_LISTED, text[:2_000])))[:4]


def schema_from_errors(call: Callable[[dict[str, Any]], Answer]) -> dict[str, Any]:
    """Learn a tool's arguments from its validation errors, for a tool whose schema names none."""
    values: dict[str, Any] = {}
    for _ in range(_MOST_ROUNDS):
        learned = _filled(amended(values, call(values).text))
        if learned == values or not isinstance(learned, dict):
            break
        values = learned
    return _schema_of(values)


def _filled(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _filled(inner) for key, inner in value.items()}
    return [_filled(value[0]) if value else "sample"] if isinstance(value, list) else value


def _schema_of(value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        properties = {key: _schema_of(inner) for key, inner in value.items()}
        return {"type": "object", "properties": properties, "required": list(value)}
    if isinstance(value, list):
        return {"type": "array", "items": _schema_of(value[0]), "minItems": 1}
    return {"type": "string"} if value == "sample" else {"const": value}


def improve(
    values: dict[str, Any],
    answer: Answer,
    fields: Iterable[SchemaField],
    known: Sequence[str],
    call: Callable[[dict[str, Any]], Answer],
) -> tuple[dict[str, Any], Answer]:
    """Try other strings in a refused call. Keep a change if the error moves to another field."""
    strings = [one for one in fields if isinstance(one.value, str) and "enum" not in one.schema]
    for field in strings:
        for text in islice(dict.fromkeys(_texts(field, known)), _MOST_TRIES // len(strings) + 1):
            candidate = changed(values, field.path, text)
            if (reply := call(candidate)).is_accepted:
                return candidate, reply
            has_moved_on = _names(answer, field, field.value) and not _names(reply, field, text)
            if len(strings) > 1 and has_moved_on:
                values, answer = candidate, reply
                break
    return values, answer


def _texts(field: SchemaField, known: Sequence[str]) -> Iterator[str]:
    about = str(field.schema.get("description", ""))[:1_000]
    yield from filter(None, (plausible.quoted_in(about), *re.findall(_EXAMPLE, about)[:2]))
    if field.use == "path":
        folder, name = os.path.split(field.value)
        yield from (name, f"{os.path.basename(folder)}/{name}", ".")
    if {"db", "database", "sqlite"} & {*words(field.name), *words(about)}:
        yield known[0]
    yield from known[1:]


def _names(answer: Answer, field: SchemaField, value: str) -> bool:
    """Whether an error is about this field."""
    return value in answer.text or field.name in answer.text
