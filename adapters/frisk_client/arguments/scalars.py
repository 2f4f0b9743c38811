"""Strings and numbers within a schema's bounds."""

from __future__ import annotations

import math
import string
from collections.abc import Callable, Iterator
from fractions import Fraction
from random import Random
from typing import Any

from frisk_client.arguments import limits, patterns

_MARKER_CHARS = 12


def new_marker(chance: Random) -> str:
    """It starts with a letter, so that it also serves as an identifier or a host's label."""
    rest = chance.choices(string.ascii_lowercase + string.digits, k=_MARKER_CHARS - 1)
    return chance.choice(string.ascii_lowercase) + "".join(rest)


def bound(schema: dict[str, Any], keyword: str, otherwise: float) -> float:
    value = schema.get(keyword)
    return value if type(value) in (int, float) and abs(value) < 1e300 else otherwise  # type: ignore[return-value, arg-type]


def count(schema: dict[str, Any], keyword: str, otherwise: int, at_most: int) -> int:
    return max(0, min(int(bound(schema, keyword, otherwise)), at_most))


def fit_string(
    schema: dict[str, Any],
    wanted: str,
    marker: str,
    chance: Random,
    matches: Callable[[str, str], bool],
) -> str:
    """Return `wanted` if it fits, and otherwise the nearest thing that does."""
    least = count(schema, "minLength", 0, limits.MAX_STRING_CHARS)
    most = count(schema, "maxLength", limits.MAX_STRING_CHARS, limits.MAX_STRING_CHARS)
    sized = wanted.replace(marker, marker + "x" * (least - len(wanted))).ljust(least, "x")[:most]
    pattern = schema.get("pattern")
    if not isinstance(pattern, str):
        return sized

    def candidates() -> Iterator[str | None]:
        yield from (sized, marker)
        for inside in (marker, ""):
            for stretch in (1, 0, 4, least, least // 2):
                yield patterns.example(pattern, chance, inside, stretch)

    fitting = (c for c in candidates() if c and least <= len(c) <= most and matches(pattern, c))
    return next(fitting, sized)


def fit_number(schema: dict[str, Any], wanted: float, *, whole: bool) -> float:
    above = bound(schema, "exclusiveMinimum", -math.inf)
    below = bound(schema, "exclusiveMaximum", math.inf)
    least, most = bound(schema, "minimum", -math.inf), bound(schema, "maximum", math.inf)
    low, high = max(above, least), min(below, most)
    nearest = min(max(wanted, low), high)
    multiple = Fraction(str(abs(bound(schema, "multipleOf", 0))))
    step = (multiple.numerator if whole else multiple) or 1
    base = Fraction(str(nearest)) // step
    options = [(base + offset) * step for offset in (0, 1, -1)]
    candidates = [int(option) if option == int(option) else float(option) for option in options]
    if not whole and not multiple:
        candidates += [nearest, (low + high) / 2]
    fitting = (c for c in candidates if above < c < below and least <= c <= most)
    return next(fitting, nearest)
