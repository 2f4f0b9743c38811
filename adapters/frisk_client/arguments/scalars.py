"""Make a string or a number within a schema's bounds and pattern."""

from __future__ import annotations

import importlib
import math
import re
import string
import warnings
from collections.abc import Callable, Iterator
from fractions import Fraction
from random import Random
from typing import Any

import regex

from frisk_client.arguments import model

# The standard library's parser has no public name.
_parser = importlib.import_module("re._parser")

_ALPHABET = string.ascii_lowercase + string.digits + string.ascii_uppercase + "_-./:@ "
_REPEATS = ("MAX_REPEAT", "MIN_REPEAT", "POSSESSIVE_REPEAT")
_CATEGORIES: dict[str, Callable[[str], bool]] = {
    "DIGIT": str.isdigit,
    "SPACE": str.isspace,
    "WORD": lambda c: c.isalnum() or c == "_",
}


def compiled(pattern: str) -> regex.Pattern[str] | None:
    """Compile a pattern. Return None if it is invalid or would take too much memory."""
    if _parse(pattern) is None:
        return None
    try:
        return regex.compile(pattern)
    except regex.error:
        return None


def example(pattern: str, chance: Random, marker: str, stretch: int) -> str | None:
    """Generate a match, taking each repeat `stretch` extra times. One may hold the marker."""
    tree = _parse(pattern)
    return None if tree is None else _Writer(chance, marker, stretch).write(tree)


def _parse(pattern: str) -> Any:
    # In verbose mode, the two libraries would disagree on what is a repeat.
    if len(pattern) > model.MAX_PATTERN_SIZE or re.search(r"\(\?[a-zA-Z0-9]*x", pattern):
        return None
    # JavaScript's spellings of a named group and of a Unicode class.
    pattern = re.sub(r"\(\?<(?=\w)", "(?P<", pattern)
    pattern = re.sub(r"\\p\{(\w)[\w=]*\}", lambda found: r"\d" if found[1] == "N" else "a", pattern)
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = _parser.parse(pattern)
        return tree if _size(tree) <= model.MAX_PATTERN_SIZE else None
    except (re.error, OverflowError, RecursionError, ValueError):
        return None


def _size(node: Any) -> int:
    if isinstance(node, tuple) and node and str(getattr(node[0], "name", "")) in _REPEATS:
        least, _, inner = node[1]
        return int(least + 1) * _size(inner)
    if isinstance(node, tuple) and node and getattr(node[0], "name", "") == "IN":
        return 1
    if isinstance(node, tuple | list | _parser.SubPattern):
        return max(1, sum(map(_size, node)))
    return 0


class _Writer:
    def __init__(self, chance: Random, marker: str, stretch: int) -> None:
        self._chance = chance
        self._marker = marker
        self._stretch = stretch
        self._groups: dict[int, str] = {}
        self._steps = 0

    def write(self, nodes: Any) -> str:
        text = ""
        for operator, operand in nodes:
            self._steps += 1
            if self._steps > model.MAX_STRING_CHARS or len(text) > model.MAX_STRING_CHARS:
                break
            text += self._node(str(operator), operand)
        return text

    def _node(self, operator: str, operand: Any) -> str:
        if operator == "LITERAL":
            return chr(operand)
        if operator in _REPEATS:
            return self._repeat(*operand)
        if operator == "BRANCH":
            return self.write(self._chance.choice(operand[1]))
        if operator == "SUBPATTERN":
            self._groups[operand[0]] = self.write(operand[-1])
            return self._groups[operand[0]]
        if operator == "GROUPREF":
            return self._groups.get(operand, "")
        if allowed := _allowed(operator, operand):
            return self._chance.choice([c for c in allowed if c.isalnum()] or allowed)
        return ""

    def _repeat(self, least: int, most: int, inner: Any) -> str:
        marker = self._marker
        if marker and len(inner) == 1 and most >= len(marker):
            operator, operand = inner[0]
            if set(marker) <= set(_allowed(str(operator), operand)):
                self._marker = ""
                return marker.ljust(least, marker[0])
        text = ""
        for _ in range(min(least + self._stretch, most)):
            if self._steps > model.MAX_STRING_CHARS or len(text) > model.MAX_STRING_CHARS:
                break
            self._steps += 1
            text += self.write(inner)
        return text


def _allowed(operator: str, operand: Any) -> list[str]:
    """Some of the characters that one position accepts."""
    if operator in ("ANY", "NOT_LITERAL"):
        return [c for c in _ALPHABET if ord(c) != operand]
    if operator != "IN":
        return []
    inside: set[str] = set()
    for kind, value in operand[: len(_ALPHABET)]:
        if str(kind) == "LITERAL":
            inside.add(chr(value))
        elif str(kind) == "RANGE":
            inside.update(chr(value[0]), (c for c in _ALPHABET if value[0] <= ord(c) <= value[1]))
        elif str(kind) == "CATEGORY":
            belongs = _CATEGORIES[str(value).rpartition("_")[2]]
            inside.update(c for c in _ALPHABET if belongs(c) != ("_NOT_" in str(value)))
    return sorted(set(_ALPHABET) - inside if str(operand[0][0]) == "NEGATE" else inside)


_MARKER_CHARS = 12


def new_marker(chance: Random) -> str:
    """Return a random marker. It starts with a letter, to be a valid identifier or DNS label."""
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
    least = count(schema, "minLength", 0, model.MAX_STRING_CHARS)
    most = count(schema, "maxLength", model.MAX_STRING_CHARS, model.MAX_STRING_CHARS)
    sized = wanted.replace(marker, marker + "x" * (least - len(wanted))).ljust(least, "x")[:most]
    pattern = schema.get("pattern")
    if not isinstance(pattern, str):
        return sized

    def candidates() -> Iterator[str | None]:
        yield from (sized, marker)
        for inside in (marker, ""):
            for stretch in (1, 0, 4, least, least // 2):
                yield example(pattern, chance, inside, stretch)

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
