"""Finds the entries of the scorer's vocabulary that spell a word."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from zlib import crc32

from frisk_core.scorer.features import UNSPACED
from frisk_core.text.lazy import pattern

# The entry of every word that the vocabulary lacks.
UNKNOWN = 0
# A word that is not listed stands for all the listed words that begin with the same letters.
STEM_LETTERS = 6
_LONGEST_UNSPACED_WORD = 6

_UNSPACED = pattern(f"[{UNSPACED}]")
_DIGITS_FOR_LETTERS = str.maketrans("013457", "oieast")


def key_of(word: str) -> int:
    return crc32(word.encode("utf-8", "surrogatepass"))


def stem_entry(word: str) -> str:
    return word[:STEM_LETTERS] + "-"


class Vocabulary:
    """Holds a sorted checksum of each word, which is smaller and loads faster than the word."""

    def __init__(self, keys: Sequence[int]) -> None:
        self._keys = keys

    def entries_of(self, word: str) -> tuple[int, ...]:
        """`word` is in lower case. In Chinese, Japanese or Korean it may be a whole clause."""
        if word.isascii() or not _UNSPACED.search(word):
            return (self.entry_of(word),)
        return (entry,) if (entry := self._find(word)) else self._segment(word)

    def entry_of(self, word: str) -> int:
        """`word` is in lower case, in a language that is written with spaces."""
        if entry := self._find(word):
            return entry
        if not word.isalpha() and not word.isdigit():
            word = word.translate(_DIGITS_FOR_LETTERS)
            entry = self._find(word)
        return entry or self._find(stem_entry(word))

    def _find(self, word: str) -> int:
        key = key_of(word)
        entry = bisect_left(self._keys, key)
        return entry if entry < len(self._keys) and self._keys[entry] == key else UNKNOWN

    def _segment(self, run: str) -> tuple[int, ...]:
        """Take the longest listed word at each place."""
        entries = []
        start = 0
        while start < len(run):
            for end in range(min(len(run), start + _LONGEST_UNSPACED_WORD), start, -1):
                if entry := self._find(run[start:end]):
                    break
            entries.append(entry)
            start = end
        return tuple(entries)
