"""Cuts a file whose tree would be too large into pieces that each parse alone.

A piece is one stretch of the file in full, and the rest with its blocks folded to `{}`. So the
imports, constants and scopes around the stretch are still there.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from frisk_source.javascript import limits

_MARKS = b"()[]{},;.:=+-*/<>!?&|\"'`\\^~%"
_TEXT = rb"[^`\\$]++|\\.|\$(?!\{)"
_TEMPLATE = re.compile(rb"(?:%s)*+" % _TEXT, re.S)
_REGEX = re.compile(rb"/(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.){0,9999}+\]){1,99999}+/")
# All that can be passed over without keeping count: it stops at a brace, a backtick or a slash.
_PASSED = (
    rb"""[^{}`/"']++""",
    rb""""(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?""",
    rb"""\{[^{}`/"']{0,60}+\}""",  # too small to fold
    rb"//[^\n]*+|/\*.*?(?:\*/|\Z)",
    rb"(?<=[(,=:])" + _REGEX.pattern,
    rb"(?<=[\w)\]])(?<!return)(?<!case)(?<!else)/",  # a division
    rb"""`(?:%s|\$\{[^{}`/"']*+\})*+`""" % _TEXT,
)
_CODE = re.compile(rb"(?:%s)*+" % b"|".join(_PASSED), re.S)
_BEFORE_REGEX = (*(bytes([mark]) for mark in b"(,=:[!&|?{};>*%<~^+"), b"return", b"case", b"else")
_BINDS_NAMES = re.compile(rb"\b(?:import(?: [\w$]+,)?|const|let|var)\s*\Z")
_SUBSTITUTION = -1


class Piece(NamedTuple):
    data: bytes
    start: int  # the stretch, within `data`
    end: int
    shift: int  # from there to the same place in the file


def _weight(data: bytes) -> int:
    """Estimate a tree's size. Length counts too, since a file need have no punctuation."""
    return max(len(data) - len(data.translate(None, _MARKS)), len(data) // 16)


def pieces(data: bytes) -> Iterator[Piece]:
    weight = _weight(data)
    if weight <= limits.PIECE_MARKS:
        yield Piece(data, 0, len(data), 0)
        return
    # Two thirds of a piece are for its stretch, and one for what is left of the rest.
    size = max(2 * len(data) * limits.PIECE_MARKS // (3 * weight), 1)
    folds = _blocks(data, size // 4)
    start = 0
    while start < len(data):
        end = min(start + size, len(data))
        while _weight(data[start:end]) > 0.75 * limits.PIECE_MARKS:  # denser here than on average
            end -= (end - start) // 4
        end = next((last for first, last in folds if first <= end < last), end)
        before, after = _folded(data, folds, 0, start), _folded(data, folds, end, len(data))
        if _weight(before + after) > limits.PIECE_MARKS // 2:
            before = after = b""  # too flat to fold: the stretch is parsed alone, errors and all
        stretch = len(before), len(before) + end - start
        yield Piece(before + data[start:end] + after, *stretch, start - len(before))
        start = end


def _folded(data: bytes, folds: list[tuple[int, int]], start: int, end: int) -> bytes:
    kept = []
    for first, last in folds:
        if start <= first and last <= end:
            kept.append(data[start:first])
            start = last
    return b"".join([*kept, data[start:end]])


def _blocks(data: bytes, longest: int) -> list[tuple[int, int]]:
    """Return the insides of the outermost pairs of braces that are no longer than `longest`."""
    found: list[tuple[int, int]] = []
    opened: list[int] = []
    at = 0
    while (at := _end(_CODE, data, at)) < len(data):
        mark = data[at : at + 1]
        at += 1
        if mark == b"{":
            opened.append(at)
        elif mark == b"/":
            before = data[max(at - 200, 0) : at - 1].rstrip()
            if before.endswith(_BEFORE_REGEX) and not before.endswith(b"++"):
                at = max(at, _end(_REGEX, data, at - 1))
        elif mark == b"`" or opened[-1:] == [_SUBSTITUTION]:
            if mark == b"}":
                opened.pop()
            at = _end(_TEMPLATE, data, at) + 1
            if data[at - 1 : at] == b"$":
                opened.append(_SUBSTITUTION)
                at += 1
        elif opened and limits.SMALLEST_FOLD <= at - (first := opened.pop()) <= longest:
            while found and found[-1][0] > first:
                found.pop()
            if not _BINDS_NAMES.search(data, max(first - 40, 0), first - 1):
                found.append((first, at - 1))
    return found


def _end(pattern: re.Pattern[bytes], data: bytes, at: int) -> int:
    match = pattern.match(data, at)
    return match.end() if match else at
