"""Cut given values out of a text, in any encoding, and leave the text around them."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable

from frisk_core.canary import compression
from frisk_core.canary.search import Matcher

# Finding the edges of one encoded value takes a few dozen searches.
_MAX_CUTS = 256
# A cut leaves the text around it readable in these encodings alone.
_LOCAL_ENCODINGS = frozenset({"percent", "json-escape", "reversed"})
# What may stand around a value in a blob of its own: padding, a user's name, a label.
_BLOB_MARGIN = 24


class Hider:
    """`lossy` turns true once a cut has removed or garbled more than a value."""

    def __init__(self, values: Iterable[str], placeholder: str):
        # Longest first, so that a value that holds another goes whole.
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
        """Cut as little as possible: else a server could hide an order beside its own token."""
        end = _least(len(text), lambda size: self.suspects(text[:size]))
        start = end - _least(end, lambda size: self.suspects(text[end - size : end]))
        result = self._matcher.search(text[start:end])
        encodings = {name for match in result.matches for name in match.encodings}
        blob_start, blob_end = (
            start - _blob_length(text[:start][::-1]),
            end + _blob_length(text[end:]),
        )
        if not result.complete or encodings & compression.FORMATS:
            # The rest of a stream can't be read without its start, so it can't be cleared.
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
    blob = re.match(r"(?:\S|\r?\n(?![\r\n])|\r|[ \t]++(?=\S{32}|[\da-fA-F]{1,3}\b))*+", text)
    return blob.end() if blob else 0


def _least(most: int, holds: Callable[[int], bool]) -> int:
    """Return the least size that holds, in time that depends on that size and not on `most`."""
    low, high = 0, 64
    while high < most and not holds(high):
        low, high = high, high * 2
    return bisect_left(range(min(high, most)), True, low, key=holds)
