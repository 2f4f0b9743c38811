"""Reads what a visitor gives as a listing or a lock, and says where and why that fails."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from frisk_core import Coverage, FriskError, Inventory, Lock, Status, skills
from frisk_core.escape import visible
from frisk_core.ingest import parse
from frisk_core.ingest.listing import LISTING_KEY, read_listing
from frisk_core.ingest.reader import decode, read
from frisk_core.ingest.shapes import Collector
from frisk_core.limits import MAX_DEPTH
from frisk_core.lock.mcp_frisk import is_legacy_lock
from frisk_core.render.reveal import escape_keeping_newlines

from . import advice

LOCK_NAME = "pasted"
# A browser's stack runs out before Python notices, and that ends the interpreter. This leaves
# room for the envelopes around a definition that is at the core's own limit.
DEEPEST = 2 * MAX_DEPTH
_NOT_BRACKETS = r'(?>"(?>[^"\\\n]++|\\.)*+"?|[^"\[\]{}]++)++'
_EXCERPT_REACH = 60

Source = str | bytes
_Read = TypeVar("_Read")


class InputError(Exception):
    def __init__(self, details: dict[str, Any]) -> None:
        self.details = details


def listing_in(source: Source, position: int = 0) -> Inventory:
    """`position` says which of the form's boxes an error belongs to."""
    return _read(_as_listing, source, position)


def lock_in(source: Source, position: int = 0) -> Lock:
    """Read a lock, or make one that approves a listing."""
    return _read(_as_lock, source, position)


def with_gaps(inventory: Inventory, gaps: Sequence[str]) -> Inventory:
    """Record what Connect could not read. That also explains any list that stops at a cursor."""
    if not gaps:
        return inventory
    rest = (entry for entry in inventory.coverage if "nextCursor; add" not in entry.reason)
    failed = (Coverage("connect", Status.FAILED, gap) for gap in gaps)
    return replace(inventory, coverage=(*failed, *rest))


def _read(reader: Callable[[Source], _Read], source: Source, position: int) -> _Read:
    try:
        _check_depth(decode(source))
        return reader(source)
    except FriskError as error:
        message = escape_keeping_newlines(advice.reworded(str(error)))
        details: dict[str, Any] = {"message": message, "source": position}
        if error.line and error.column:
            line = re.split(r"\r\n?|\n", decode(source))[error.line - 1]
            at = error.column - 1
            excerpt = (
                line[:at][-_EXCERPT_REACH:],
                line[at : at + 1],
                line[at + 1 :][:_EXCERPT_REACH],
            )
            details |= {"line": error.line, "column": error.column}
            details["excerpt"] = [*map(visible, excerpt)]
        raise InputError(details) from None


def _check_depth(text: str) -> None:
    if skills.looks_like_a_skill(text[:200]):
        return
    depth = 0
    for bracket in re.sub(_NOT_BRACKETS, "", text):
        depth = depth + 1 if bracket in "[{" else max(0, depth - 1)
        if depth > DEEPEST:
            raise FriskError(
                f"the input is nested more than {MAX_DEPTH} levels deep, which is over the limit. "
                "No real tool list needs that, so nothing was judged"
            )


def _as_listing(source: Source) -> Inventory:
    try:
        return parse(source)
    except FriskError as error:
        text = decode(source)
        if _is_lock(text):
            raise FriskError(advice.LOCK_AS_LISTING) from None
        if "holds no definitions: give" in str(error) and (empty := _empty_server(source)):
            return empty
        if other := advice.for_other_text(text):
            raise FriskError(other) from None
        raise


def _empty_server(source: Source) -> Inventory | None:
    """Return the inventory of input that holds a list with nothing in it."""
    reading, collector = read(source), Collector()
    if reading.asides:
        collector.keep("(surrounding text)", reading.asides)
    for value in reading.values:
        if isinstance(value, dict) and LISTING_KEY in value:
            return read_listing(value, collector)
        collector.add({"tools": []} if value == [] else value)
    return collector.inventory() if collector.lists else None


def _as_lock(source: Source) -> Lock:
    if _is_lock(decode(source)):
        return Lock.loads(source)
    return Lock().with_server(LOCK_NAME, _as_listing(source))


def _is_lock(text: str) -> bool:
    # The first key is enough, so that a lock that is cut short is still called a lock.
    if is_legacy_lock(text) or re.match(r'\s*+\{\s*+"frisk_lock"', text):
        return True
    if '"frisk_lock"' not in text:
        return False
    try:
        return any(isinstance(one, dict) and "frisk_lock" in one for one in read(text).values)
    except FriskError:
        return False
