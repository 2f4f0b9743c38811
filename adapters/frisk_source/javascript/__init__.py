"""Read JavaScript and TypeScript: written, built, bundled or minified.

No pass visits every node. Text searches find the places that could matter, and the tree is read
outwards from those.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from re import finditer
from typing import Any

from tree_sitter import Node

from frisk_core.model import Status
from frisk_source.facts import Fact, FactKind, Obfuscation
from frisk_source.gaps import TOO_INTRICATE, Gap, Gaps
from frisk_source.javascript.definitions import definitions
from frisk_source.javascript.handlers import scope_name
from frisk_source.javascript.obfuscation import obfuscation_facts
from frisk_source.javascript.parsing import OutOfTime, Piece, parse, pieces
from frisk_source.javascript.scopes import OutOfSteps
from frisk_source.javascript.sinks import call_facts, sinks
from frisk_source.javascript.values import Values

# The grammars reject some valid forms of these, such as `export {a as null}`. They hold no code.
_NO_CODE = ("export_clause", "named_imports", "type_parameters")
_IN_PIECES = "its size (it was read in pieces, and values were not followed between them)"


def facts(text: str, path: str) -> Iterator[Fact]:
    data = text.encode(errors="replace")
    starts = [0, *(match.end() for match in finditer(b"\n", data))]
    said: set[tuple[str, str]] = set()
    for piece in pieces(data):
        for offset, fact in _facts_of(piece, path, is_whole=piece.end - piece.start == len(data)):
            if fact.kind is FactKind.UNANALYSED or fact.name == Obfuscation.OBFUSCATOR:
                once = (fact.name, "" if fact.name else fact.detail)
                if once in said:
                    continue
                said.add(once)
            place = min(max(offset, piece.start), piece.end) + piece.shift
            line = bisect_right(starts, place)
            yield replace(fact, line=line, column=place - starts[line - 1])


def tools(text: str, path: str, gaps: Gaps | None = None) -> list[dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    if "inputSchema" in text or "Tool" in text or ".tool" in text:
        for piece in pieces(text.encode(errors="replace")):
            for tool in _tools_of(piece, path, gaps or Gaps()):
                # A folded piece can show a tool without its schema.
                if len(repr(tool)) > len(repr(found.get(tool["name"], ""))):
                    found[tool["name"]] = tool
    return list(found.values())


def _tools_of(piece: Piece, path: str, gaps: Gaps) -> Iterator[dict[str, Any]]:
    try:
        source = parse(piece.data, path)
        yield from definitions(Values(source))
    except (OutOfSteps, OutOfTime):
        gaps.add(TOO_INTRICATE, path)
        return
    for why in source.cuts:
        gaps.add(
            Gap(Status.DEGRADED, f"tool definitions may be incomplete, because of {why}"), path
        )


def _facts_of(piece: Piece, path: str, *, is_whole: bool) -> Iterator[tuple[int, Fact]]:
    try:
        source = parse(piece.data, path)
    except OutOfTime:
        yield piece.start, Fact(FactKind.UNANALYSED, 0, detail="code that takes too long to parse")
        return
    values = Values(source)
    if not is_whole:
        source.cut(_IN_PIECES, source.root)
    if error := _first_error(source.root):
        source.cut("a syntax error", error)
    try:
        calls = sinks(values)
        for found in (obfuscation_facts(values, calls), call_facts(values, calls)):
            for node, fact in found:
                if piece.start <= node.start_byte < piece.end:
                    yield node.start_byte, replace(fact, scope=scope_name(values, node))
    except OutOfSteps:
        source.cut("code too intricate to follow to its end", source.root)
    for why, offset in source.cuts.items():
        yield offset, Fact(FactKind.UNANALYSED, 0, detail=why)


def _first_error(root: Node) -> Node | None:
    waiting = [root] if root.has_error else []
    while waiting:
        node = waiting.pop()
        if node.is_error or node.is_missing:
            return node
        waiting += (c for c in node.children[::-1] if c.has_error and c.type not in _NO_CODE)
    return None
