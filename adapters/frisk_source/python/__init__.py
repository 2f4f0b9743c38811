"""Reads Python on its syntax tree. Nothing in the file is imported or run."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from frisk_source.facts import Fact
from frisk_source.python.lifting import lift
from frisk_source.python.parsing import parse
from frisk_source.python.statements import Reader

__all__ = ["facts", "tools"]


def facts(text: str, path: str) -> Iterator[Fact]:
    tree, gaps = parse(text)
    yield from gaps
    if tree:
        yield from Reader(text).facts(tree)


def tools(text: str, path: str) -> list[dict[str, Any]]:
    """Return the tool definitions that the file spells out. `facts` says what did not parse."""
    if not any(word in text for word in ("tool", "Tool", "inputSchema", "input_schema")):
        return []
    tree, _ = parse(text)
    return lift(tree, len(text)) if tree else []
