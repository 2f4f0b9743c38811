"""Reads Python on its syntax tree. Nothing in the file is imported or run."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from frisk_source.facts import Fact
from frisk_source.gaps import TOO_INTRICATE, Gaps
from frisk_source.python.extract_tools import lift
from frisk_source.python.parsing import parse
from frisk_source.python.statements import Reader

__all__ = ["facts", "tools"]


def facts(text: str, path: str) -> list[Fact]:
    with _collector_paused():
        tree, gaps = parse(text)
        found = Reader(text).facts(tree) if tree else []
    return gaps + found


def tools(text: str, path: str, gaps: Gaps | None = None) -> list[dict[str, Any]]:
    """Return the tool definitions that the file spells out. `facts` says what did not parse."""
    if not any(word in text for word in ("tool", "Tool", "inputSchema", "input_schema")):
        return []
    tree, _ = parse(text)
    found, is_cut = lift(tree, len(text)) if tree else ([], False)
    if is_cut and gaps:
        gaps.add(TOO_INTRICATE, path)
    return found


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Pause garbage collection, which would take a quarter of the time on a large tree."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
