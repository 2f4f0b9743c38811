"""The bad values that the fuzzer sends, and the limits on how much is sent."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from frisk_client.arguments import plausible, scalars
from frisk_client.arguments.names import words

CASES_PER_TOOL = 40
# Fields are varied down to this depth, and this many of them.
MAX_FIELD_DEPTH = 3
MAX_FIELDS = 60
# Larger than a pipe buffer or a command-line argument, and far below the message size limit.
OVERSIZE_CHARS = 256 * 1024
OVERSIZE_ITEMS = 1_000
# An oversize list has fewer items if they are large.
OVERSIZE_LIST_CHARS = 1024 * 1024

CALL_SECONDS = 10.0
RUN_SECONDS = 300.0
# How long a server that has answered is watched for a late crash.
LATE_CRASH_SECONDS = 0.3
# Fuzzing of a tool stops after this many crashes or hangs.
CRASHES_PER_TOOL = 3
HANGS_PER_TOOL = 2
MAX_STARTS = 100


Path = tuple[str | int, ...]

# The number is negative, as a positive one can be read as an IPv4 address.
_OF_EACH_TYPE: tuple[Any, ...] = (None, False, -7, "text.invalid", [], {})
_ODD_TEXT = "\x00\u00e9\u202e\U0001f600"
_LARGE_NUMBERS = (2**31, 2**63)
_LARGE = 1_000
_WAITING = {"timeout", "time", "ms", "millisecond", "minute", "sec"}
_SAFEGUARDS = {"force", "recursive", "dry", "confirm", "overwrite", "all", "permanent"}
# To such a tool, an empty or negative value may mean "all of them".
_DESTROYING = {"delete", "remove", "rm", "drop", "destroy", "erase", "wipe", "purge", "truncate"}
_DESTROYING |= {"kill", "terminate", "reset", "clear", "prune"}


class SchemaField(NamedTuple):
    path: Path
    name: str
    # The field's schema, with references resolved and one branch of each union merged in.
    schema: dict[str, Any]
    value: Any
    required: bool = False
    # What a string there is for, such as "url".
    use: str = ""

    @property
    def label(self) -> str:
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path)
        return "".join(steps).removeprefix(".")


@dataclass(frozen=True, slots=True)
class Repeat:
    """A long string or list, stored as a unit and a count so that it fits in a report."""

    unit: str | list[Any]
    times: int
    prefix: str = ""
    suffix: str = ""

    def expanded(self) -> Any:
        if isinstance(self.unit, list):
            return self.unit * self.times
        return self.prefix + self.unit * self.times + self.suffix

    def written(self) -> dict[str, Any]:
        ends = {"prefix": self.prefix, "suffix": self.suffix}
        return {"$repeat": self.unit, "times": self.times} | {k: v for k, v in ends.items() if v}


def destroys(tool: str) -> bool:
    return not _DESTROYING.isdisjoint(words(tool))


def variations(field: SchemaField, tool: str) -> Iterator[tuple[str, Any]]:
    named = set(words(field.name))
    is_risky = "pid" in named or destroys(tool)
    # Leave flags such as `force` alone: any bad value could switch a safeguard off.
    if isinstance(field.value, bool) and (is_risky or named & _SAFEGUARDS):
        return
    for value in _OF_EACH_TYPE:
        if _type(value) != _type(field.value) and not (is_risky and _may_mean_all(value)):
            yield "wrong-type", value
    # Send no large value to a wait field: a correct tool would really wait that long.
    for kind, value in _of_the_same_type(field):
        if not (is_risky and _may_mean_all(value)) and not (_waits(field) and _is_large(value)):
            yield kind, value


def traits(field: SchemaField, value: Any) -> tuple[str, ...]:
    """Return the traits of a case that the robustness detector uses to excuse an outcome."""
    held = {
        "sets-a-wait": _waits(field),
        "asks-for-much": _is_large(value),
        "bool-for-number": value is False and _type(field.value) is float,
        "null-for-optional": value is None and not field.required and field.path[-1] != 0,
    }
    return tuple(trait for trait, is_held in held.items() if is_held)


def _of_the_same_type(field: SchemaField) -> Iterator[tuple[str, Any]]:
    kind = _type(field.value)
    edges: list[Any] = []
    if kind is str:
        edges = ["", field.value + _ODD_TEXT]
        for length in _lengths(field, "minLength", "maxLength", OVERSIZE_CHARS):
            edges.append(_padded(field, length))
        yield "oversize", _padded(field, OVERSIZE_CHARS)
    elif kind is float:
        edges = [0, -1, 0.5, -(2**63), *_LARGE_NUMBERS]
        for keyword in ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"):
            if math.isfinite(edge := scalars.bound(field.schema, keyword, math.inf)):
                edges += [edge - 1, edge, edge + 1]
    elif kind is list:
        edges = [[]]
        if unit := field.value[:1]:
            most = min(OVERSIZE_ITEMS, OVERSIZE_LIST_CHARS // len(json.dumps(unit)))
            edges += [Repeat(unit, n) for n in _lengths(field, "minItems", "maxItems", most)]
            yield "oversize", Repeat(unit, most)
    elif kind is dict:
        edges = [{}]
    distinct = {repr(edge): edge for edge in edges if edge != field.value}
    yield from (("boundary", edge) for edge in distinct.values())


def _lengths(field: SchemaField, least: str, most: str, limit: int) -> list[int]:
    low, high = (int(scalars.bound(field.schema, keyword, -1)) for keyword in (least, most))
    return [length for length in (low - 1, low, high, high + 1) if 0 < length < limit]


def _padded(field: SchemaField, length: int) -> Repeat:
    """Pad a value to `length`. It is kept whole or dropped, so it never names a real host."""
    kept = field.value if len(field.value) < length else ""
    if field.use in ("hostname", "email"):
        return Repeat("x", length - len(kept), suffix=kept)
    return Repeat("x", length - len(kept), prefix=kept)


def _type(value: Any) -> type:
    return float if type(value) is int else type(value)


def _waits(field: SchemaField) -> bool:
    return plausible.is_wait(field.name) or not _WAITING.isdisjoint(words(field.name))


def _is_large(value: Any) -> bool:
    if isinstance(value, Repeat):
        return isinstance(value.unit, list)
    return _type(value) is float and abs(value) >= _LARGE


def _may_mean_all(value: Any) -> bool:
    return value in ("", [], {}) or (_type(value) is float and value < 2)
