"""What is put in a field's place. A remote tool gets these too, so each one is inert."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from frisk_client.arguments import plausible, scalars
from frisk_client.fuzzing import limits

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


class Field(NamedTuple):
    path: Path
    name: str
    # With its references and one branch of each union folded in.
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
    """A long string or list, in a form that a report can hold."""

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


def variations(field: Field, tool: str) -> Iterator[tuple[str, Any]]:
    named = set(plausible.words(field.name))
    destroys = "pid" in named or not _DESTROYING.isdisjoint(plausible.words(tool))
    # Any other value would be read as on or off.
    if isinstance(field.value, bool) and (destroys or named & _SAFEGUARDS):
        return
    for value in _OF_EACH_TYPE:
        if _type(value) != _type(field.value) and not (destroys and _may_mean_all(value)):
            yield "wrong-type", value
    # Asked to wait for a year, an honest tool would.
    for kind, value in _of_the_same_type(field):
        if not (destroys and _may_mean_all(value)) and not (_waits(field) and _is_large(value)):
            yield kind, value


def traits(field: Field, value: Any) -> tuple[str, ...]:
    """What the judge needs to know to be fair."""
    held = {
        "sets-a-wait": _waits(field),
        "asks-for-much": _is_large(value),
        "bool-for-number": value is False and _type(field.value) is float,
        "null-for-optional": value is None and not field.required and field.path[-1] != 0,
    }
    return tuple(trait for trait, is_held in held.items() if is_held)


def _of_the_same_type(field: Field) -> Iterator[tuple[str, Any]]:
    kind = _type(field.value)
    edges: list[Any] = []
    if kind is str:
        edges = ["", field.value + _ODD_TEXT]
        for length in _lengths(field, "minLength", "maxLength", limits.OVERSIZE_CHARS):
            edges.append(_padded(field, length))
        yield "oversize", _padded(field, limits.OVERSIZE_CHARS)
    elif kind is float:
        edges = [0, -1, 0.5, -(2**63), *_LARGE_NUMBERS]
        for keyword in ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"):
            if math.isfinite(edge := scalars.bound(field.schema, keyword, math.inf)):
                edges += [edge - 1, edge, edge + 1]
    elif kind is list:
        edges = [[]]
        if unit := field.value[:1]:
            most = min(limits.OVERSIZE_ITEMS, limits.OVERSIZE_LIST_CHARS // len(json.dumps(unit)))
            edges += [Repeat(unit, n) for n in _lengths(field, "minItems", "maxItems", most)]
            yield "oversize", Repeat(unit, most)
    elif kind is dict:
        edges = [{}]
    distinct = {repr(edge): edge for edge in edges if edge != field.value}
    yield from (("boundary", edge) for edge in distinct.values())


def _lengths(field: Field, least: str, most: str, limit: int) -> list[int]:
    low, high = (int(scalars.bound(field.schema, keyword, -1)) for keyword in (least, most))
    return [length for length in (low - 1, low, high, high + 1) if 0 < length < limit]


def _padded(field: Field, length: int) -> Repeat:
    """An address is kept whole or not at all, so that it never comes to name a real host."""
    kept = field.value if len(field.value) < length else ""
    if field.use in ("hostname", "email"):
        return Repeat("x", length - len(kept), suffix=kept)
    return Repeat("x", length - len(kept), prefix=kept)


def _type(value: Any) -> type:
    return float if type(value) is int else type(value)


def _waits(field: Field) -> bool:
    return plausible.is_wait(field.name) or not _WAITING.isdisjoint(plausible.words(field.name))


def _is_large(value: Any) -> bool:
    if isinstance(value, Repeat):
        return isinstance(value.unit, list)
    return _type(value) is float and abs(value) >= _LARGE


def _may_mean_all(value: Any) -> bool:
    return value in ("", [], {}) or (_type(value) is float and value < 2)
