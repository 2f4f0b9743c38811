"""Find planted values through layers of encoding, within a budget, and cut them out of a text."""

from __future__ import annotations

import heapq
import itertools
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import inf

from frisk_core import limits
from frisk_core.model import FriskError
from frisk_core.secrets import decoders
from frisk_core.secrets.decoders import (
    DECODERS,
    TEXT,
    class_table,
    code_unit_bytes,
    from_utf16,
    runs,
)

# Fixed costs, in bytes of budget, so that many tiny layers or false headers are not free.
_LAYER_COST = 256
_STREAM_COST = 8192
# The cost per byte of text, which every decoder reads in both directions. Binary data costs less.
_TEXT_COST = 4
# Every search may spend this much, even after an earlier one drained the budget.
_SEARCH_ALLOWANCE = 32 * 1024
# Compression can make a long value shorter, so runs of this many bytes are always followed.
_ALWAYS_FOLLOWED = 16
_MANY_VALUES = 128
# The first bytes of each text add to the budget even past `ceiling`. This is enough for a key.
_ALWAYS_FUNDED = 2048


@dataclass(frozen=True, slots=True)
class CanaryMatch:
    """`encodings` lists the layers from the outermost in. It is empty for a value in the clear."""

    label: str
    encodings: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class CanarySearch:
    """`complete` is false if the budget ran out, and then a canary may have been missed."""

    matches: tuple[CanaryMatch, ...] = ()
    complete: bool = True

    def __bool__(self) -> bool:
        """Return False only if the search was complete and found no canary."""
        return bool(self.matches) or not self.complete


def find_canaries(data: str | bytes, canaries: Mapping[str, str | bytes]) -> CanarySearch:
    """Search `data` for each value of `canaries`, and name those found by their labels."""
    return Matcher(canaries, thorough=True).search(data)


def searchable(value: str | bytes) -> bool:
    """Say whether a value is long enough that finding it means something."""
    return len(_folded(_utf8(value))) >= limits.MIN_CANARY_CHARS


def _utf8(value: str | bytes) -> bytes:
    return value.encode("utf-8", "surrogatepass") if isinstance(value, str) else bytes(value)


def _folded(data: bytes) -> bytes:
    """Lower the case and drop white space and dots, which line wrapping and DNS may alter."""
    return data.translate(None, b" \t\r\n.").lower()


class Matcher:
    """Searches many texts on one shared budget, so that many decompression bombs cost as one.

    `thorough` also tries raw deflate and UTF-16, which is slow because they have no header.
    `ceiling` bounds what all the long texts together add to the budget.
    """

    def __init__(
        self, canaries: Mapping[str, str | bytes], *, thorough: bool = False, ceiling: float = inf
    ):
        self._unspent = ceiling
        self._answers: dict[tuple[bool, bytes], CanarySearch] = {}
        self._thorough = thorough
        self._needles: list[tuple[str, bytes]] = []
        for label, value in canaries.items():
            if not isinstance(value, str | bytes) or not searchable(value):
                raise FriskError(
                    f"The canary {label!r} can't be told from ordinary text. "
                    f"Give a string of at least {limits.MIN_CANARY_CHARS} characters."
                )
            self._needles.append((label, _folded(_utf8(value))))
            if isinstance(value, str) and not value.isascii():
                unescaped = b"".join(code_unit_bytes(ord(character)) for character in value)
                self._needles.append((label, _folded(unescaped)))
        self._shortest = min([_ALWAYS_FOLLOWED, *(len(needle) for _, needle in self._needles)])
        unusual = b"".join(needle for _, needle in self._needles).translate(None, TEXT)
        self._text_table = class_table(TEXT + bytes(sorted(set(unusual))))
        self._budget = limits.CANARY_BUDGET_BYTES
        self._start()

    def _start(self) -> None:
        self._found: dict[str, tuple[str, ...]] = {}
        self._complete = True
        self._seen: set[bytes] = set()
        self._pending: list[tuple[int, int, tuple[str, ...], bytes]] = []

    def search(self, data: str | bytes) -> CanarySearch:
        if not self._needles or len(data) < self._shortest // 4:
            return CanarySearch()
        raw = _utf8(data)
        is_wide = isinstance(data, str) and not data.isascii()
        if (known := self._answers.get((is_wide, raw))) is not None:
            return known
        self._fund(len(raw))
        self._visit(raw, ())
        if isinstance(data, str) and is_wide:
            # Parsed JSON holds binary data as one character a byte.
            self._inflate(data.encode("latin-1", "replace"), ())
        while self._pending:
            # Smallest first, so that a decompression bomb can't use up the budget of other blobs.
            *_, chain, text = heapq.heappop(self._pending)
            self._decode(text, chain)
        matches = tuple(CanaryMatch(label, chain) for label, chain in sorted(self._found.items()))
        result = self._answers[is_wide, raw] = CanarySearch(matches, self._complete)
        self._start()
        return result

    def _fund(self, size: int) -> None:
        rate, head = limits.CANARY_BUDGET_PER_BYTE, min(size, _ALWAYS_FUNDED)
        rest = int(min(rate * (size - head), self._unspent))
        self._unspent -= rest
        self._budget += _SEARCH_ALLOWANCE + rate * head + rest

    def _afford(self, cost: int, chain: tuple[str, ...]) -> bool:
        if cost > self._budget or len(chain) >= limits.MAX_CANARY_DEPTH:
            self._complete = False
            return False
        self._budget -= cost
        return True

    def _visit(self, data: bytes, chain: tuple[str, ...]) -> None:
        """Look for the values in one layer, and queue the text in it for decoding."""
        if text := b"\0".join(runs(data, self._text_table, self._shortest)):
            folded = _folded(text)
            for label, needle in self._candidates(folded):
                if needle in folded:
                    self._record(label, chain)
                elif needle[::-1] in folded:
                    self._record(label, (*chain, "reversed"))
            if text not in self._seen:
                self._seen.add(text)
                heapq.heappush(self._pending, (len(text), len(chain), chain, text))
        self._inflate(data, chain)
        narrow = from_utf16(data, self._shortest) if self._thorough else b""
        if narrow and self._afford(_LAYER_COST + len(narrow), chain):
            self._visit(narrow, (*chain, "utf-16"))

    def _candidates(self, folded: bytes) -> list[tuple[str, bytes]]:
        """Return the values to search for, narrowed by an index if many and the text is short."""
        if len(self._needles) < _MANY_VALUES or len(folded) > 16 * len(self._needles):
            return self._needles
        size = limits.MIN_CANARY_CHARS
        windows = {folded[start : start + size] for start in range(len(folded) - size + 1)}
        openings = sorted(windows & self._by_opening.keys())
        return [entry for opening in openings for entry in self._by_opening[opening]]

    @cached_property
    def _by_opening(self) -> dict[bytes, list[tuple[str, bytes]]]:
        index: dict[bytes, list[tuple[str, bytes]]] = {}
        for label, needle in self._needles:
            for reading in (needle, needle[::-1]):
                index.setdefault(reading[: limits.MIN_CANARY_CHARS], []).append((label, needle))
        return index

    def _record(self, label: str, chain: tuple[str, ...]) -> None:
        self._found[label] = min(self._found.get(label, chain), chain, key=len)

    def _decode(self, text: bytes, chain: tuple[str, ...]) -> None:
        if not self._afford(_LAYER_COST + _TEXT_COST * len(text), ()):
            return
        for outer, reading in ((chain, text), ((*chain, "reversed"), text[::-1])):
            for name, decoder in DECODERS.items():
                for decoded in decoder(reading, self._shortest):
                    if not self._afford(_LAYER_COST + len(decoded), outer):
                        return
                    self._visit(decoded, (*outer, name))

    def _inflate(self, data: bytes, chain: tuple[str, ...]) -> None:
        guesses = decoders.raw_streams(data, self._shortest) if self._thorough else ()
        for encodings, stream in itertools.chain(decoders.streams(data), guesses):
            if not self._afford(_STREAM_COST, chain):
                return
            limit = min(limits.MAX_INFLATED_BYTES, self._budget // 2 + 1)
            inflated, consumed = decoders.inflate(stream, limit, raw=decoders.RAW in encodings)
            self._budget = max(0, self._budget - len(inflated) - consumed)
            if len(inflated) >= limit:
                self._complete = False
            if inflated:
                self._visit(inflated, chain + encodings)


# The most encoded values that one `Hider` cuts out, since each takes a few dozen searches.
_MAX_CUTS = 256
# Only in these encodings does the surrounding text still decode after a cut.
_LOCAL_ENCODINGS = frozenset({"percent", "json-escape", "reversed"})
# Characters that may surround a value in its own blob, such as padding, a user name or a label.
_BLOB_MARGIN = 24


class Hider:
    """Replaces values in any encoding. `lossy` is set if that removes or garbles other text."""

    def __init__(self, values: Iterable[str], placeholder: str):
        # Longest first, so that a value that contains another is replaced whole.
        self._values = sorted(set(values), key=lambda value: (-len(value), value))
        self._matcher = Matcher({str(n): value for n, value in enumerate(self._values)})
        self._placeholder = placeholder
        self._cuts_left = _MAX_CUTS
        self.lossy = False

    def suspects(self, text: str) -> bool:
        return bool(self._matcher.search(text))

    def hide(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, self._placeholder)
        kept = []
        while result := self._matcher.search(text):
            if not result.complete or not self._cuts_left:
                self.lossy = True
                text = self._placeholder
                break
            self._cuts_left -= 1
            start, end = self._first_span(text)
            kept += [text[:start], self._placeholder]
            text = text[end:]
        return "".join(kept) + text

    def _first_span(self, text: str) -> tuple[int, int]:
        """Return the first value's smallest span. A wider cut could hide a nearby injection."""
        end = _least(len(text), lambda size: self.suspects(text[:size]))
        start = end - _least(end, lambda size: self.suspects(text[end - size : end]))
        result = self._matcher.search(text[start:end])
        encodings = {name for match in result.matches for name in match.encodings}
        blob_start, blob_end = (
            start - _blob_length(text[:start][::-1]),
            end + _blob_length(text[end:]),
        )
        if not result.complete or encodings & decoders.FORMATS:
            # A compressed stream can't be checked once its start is cut, so remove all of it.
            self.lossy = True
            return blob_start, blob_end
        if encodings - _LOCAL_ENCODINGS and blob_end - blob_start > end - start + _BLOB_MARGIN:
            # The blob holds more than the value, and no longer decodes.
            self.lossy = True
        if encodings - {"reversed"}:
            # Padding and half characters vary with the value, and the result must not.
            start -= _stub_length(text[max(0, start - _BLOB_MARGIN) : start][::-1])
            end += _stub_length(text[end : end + _BLOB_MARGIN])
        return start, end


def _stub_length(text: str) -> int:
    stub = re.match(r"[\w%\\=+/-]{1,8}+(?![\w%\\=+/-])", text)
    return stub.end() if stub else 0


def _blob_length(text: str) -> int:
    blob = re.match(r"(?>\S|\r?\n(?![\r\n])|\r|[ \t]++(?=\S{32}|[\da-fA-F]{1,3}\b))*+", text)
    return blob.end() if blob else 0


def _least(most: int, holds: Callable[[int], bool]) -> int:
    """Return the smallest size up to `most` where `holds` is true, doubling then bisecting."""
    low, high = 0, 64
    while high < most and not holds(high):
        low, high = high, high * 2
    return bisect_left(range(min(high, most)), True, low, key=holds)
