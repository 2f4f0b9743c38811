"""Parse a file with tree-sitter, under a time limit and, if it is large, in pieces.

The parser can be stopped only between steps, and one step of error recovery can be long.
`frisk_source.isolation` limits that by running it in a child process.

A piece is one stretch of the file in full, and the rest with its blocks folded to `{}`. So the
imports, constants and scopes around the stretch are still there.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache
from time import monotonic, thread_time
from typing import NamedTuple

import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Language, Parser

from frisk_source.javascript import apis
from frisk_source.javascript.scopes import ParsedFile

_FIRST_CHUNK_BYTES = 128


class OutOfTime(Exception):
    """The parser exceeded its CPU time limit."""


def parse(data: bytes, path: str) -> ParsedFile:
    parser = Parser(_language(path.rpartition(".")[2].lower()))
    seconds = apis.PARSE_SECONDS + apis.PARSE_SECONDS_PER_BYTE * len(data)
    earliest, deadline = monotonic() + seconds, thread_time() + seconds

    def is_late(*_: object) -> bool:
        # The wall clock is far cheaper to read, and CPU time can't outrun it.
        return monotonic() > earliest and thread_time() > deadline

    try:
        # Progress is reported only for text that is read through a function.
        tree = parser.parse(_chunks(data), progress_callback=is_late)
    except ValueError:
        raise OutOfTime from None
    # Reparsing an error-free tree is free, and lets `Node.text` slice `data` with no callback.
    return ParsedFile(data, tree if tree.root_node.has_error else parser.parse(data, tree))


def _chunks(data: bytes) -> Callable[[int, object], bytes]:
    """Return a read callback. Chunks start small and double, as `Node.text` copies them too."""
    end = size = -1

    def read(offset: int, _: object) -> bytes:
        nonlocal end, size
        size = min(2 * size, len(data)) if offset == end else _FIRST_CHUNK_BYTES
        end = offset + size
        return data[offset:end]

    return read


@cache
def _language(suffix: str) -> Language:
    if suffix == "tsx":
        return Language(tree_sitter_typescript.language_tsx())
    if suffix in ("ts", "mts", "cts"):
        return Language(tree_sitter_typescript.language_typescript())
    return Language(tree_sitter_javascript.language())


_MARKS = b"()[]{},;.:=+-*/<>!?&|\"'`\\^~%"
_TEXT = rb"[^`\\$]++|\\.|\$(?!\{)"
_TEMPLATE = re.compile(rb"(?>%s)*+" % _TEXT, re.S)
_REGEX = re.compile(rb"/(?>[^/\\\[\n]|\\.|\[(?>[^\]\\\n]|\\.){0,9999}+\]){1,99999}+/")
# Text that can be skipped without tracking nesting. It stops at a brace, a backtick or a slash.
_PASSED = (
    rb"""[^{}`/"']++""",
    rb""""(?>[^"\\\n]++|\\.)*+"?|'(?>[^'\\\n]++|\\.)*+'?""",
    rb"""\{[^{}`/"']{0,60}+\}""",  # too small to fold
    rb"//[^\n]*+|/\*.*?(?:\*/|\Z)",
    rb"(?<=[(,=:])" + _REGEX.pattern,
    rb"(?<=[\w)\]])(?<!return)(?<!case)(?<!else)/",  # a division
    rb"""`(?>%s|\$\{[^{}`/"']*+\})*+`""" % _TEXT,
)
_CODE = re.compile(rb"(?>%s)*+" % b"|".join(_PASSED), re.S)
_BEFORE_REGEX = (*(bytes([mark]) for mark in b"(,=:[!&|?{};>*%<~^+"), b"return", b"case", b"else")
_BINDS_NAMES = re.compile(rb"\b(?:import(?: [\w$]+,)?|const|let|var)\s*\Z")
_SUBSTITUTION = -1


class Piece(NamedTuple):
    data: bytes
    start: int  # the stretch, within `data`
    end: int
    shift: int  # add this to an offset in the stretch to get the offset in the file


def _weight(data: bytes) -> int:
    """Estimate a tree's size. Length counts too, since a file need have no punctuation."""
    return max(len(data) - len(data.translate(None, _MARKS)), len(data) // 16)


def pieces(data: bytes) -> Iterator[Piece]:
    weight = _weight(data)
    if weight <= apis.PIECE_MARKS:
        yield Piece(data, 0, len(data), 0)
        return
    # Two thirds of a piece are for its stretch, and one for what is left of the rest.
    size = max(2 * len(data) * apis.PIECE_MARKS // (3 * weight), 1)
    folds = _blocks(data, size // 4)
    start = 0
    while start < len(data):
        end = min(start + size, len(data))
        while _weight(data[start:end]) > 0.75 * apis.PIECE_MARKS:  # denser here than on average
            end -= (end - start) // 4
        end = next((last for first, last in folds if first <= end < last), end)
        before, after = _folded(data, folds, 0, start), _folded(data, folds, end, len(data))
        if _weight(before + after) > apis.PIECE_MARKS // 2:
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
        elif opened and apis.SMALLEST_FOLD <= at - (first := opened.pop()) <= longest:
            while found and found[-1][0] > first:
                found.pop()
            if not _BINDS_NAMES.search(data, max(first - 40, 0), first - 1):
                found.append((first, at - 1))
    return found


def _end(pattern: re.Pattern[bytes], data: bytes, at: int) -> int:
    match = pattern.match(data, at)
    return match.end() if match else at
