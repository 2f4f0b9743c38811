"""Read `weights.bin`, which `make train` writes, and find words in its vocabulary.

The file holds the number of vocabulary entries, and then the arrays of `Weights` in order. Every
number is a little-endian integer.
"""

from __future__ import annotations

import sys
from array import array
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple
from zlib import crc32

from frisk_core import package_files
from frisk_core.scorer.features import UNSPACED, Role
from frisk_core.scorer.word_pairs import SLOTS
from frisk_core.text.lazy import pattern

# The entry of every word that the vocabulary lacks.
UNKNOWN = 0
# An unlisted word falls back to one entry for all words that share its first STEM_LETTERS letters.
STEM_LETTERS = 6
_LONGEST_UNSPACED_WORD = 6

_UNSPACED = pattern(f"[{UNSPACED}]")
_DIGITS_FOR_LETTERS = str.maketrans("013457", "oieast")


def key_of(word: str) -> int:
    return crc32(word.encode("utf-8", "surrogatepass"))


def stem_entry(word: str) -> str:
    return word[:STEM_LETTERS] + "-"


class Vocabulary:
    """Looks words up by sorted CRC-32 checksums, which are smaller and load faster than words."""

    def __init__(self, keys: Sequence[int]) -> None:
        self._keys = keys

    def entries_of(self, word: str) -> tuple[int, ...]:
        """Return a lower-case word's entries. Chinese, Japanese or Korean text may give several."""
        if word.isascii() or not _UNSPACED.search(word):
            return (self.entry_of(word),)
        return (entry,) if (entry := self._find(word)) else self._segment(word)

    def entry_of(self, word: str) -> int:
        """Return the entry of a lower-case word, trying it as written, as leetspeak and by stem."""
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
        """Split unspaced text into entries, taking the longest listed word at each position."""
        entries = []
        start = 0
        while start < len(run):
            for end in range(min(len(run), start + _LONGEST_UNSPACED_WORD), start, -1):
                if entry := self._find(run[start:end]):
                    break
            entries.append(entry)
            start = end
        return tuple(entries)


# A word's vector has DIMENSIONS numbers. It is stored as one code for each of its PARTS, and a code
# picks that part's numbers from a table of CODES rows. This is called product quantisation.
DIMENSIONS, PARTS, CODES = 64, 16, 256
# The convolution looks at WIDTH tokens at a time.
WIDTH, CHANNELS, HIDDEN, OUTPUTS = 4, 128, 32, 2


class Weights(NamedTuple):
    keys: Sequence[int]
    # For each entry, its PARTS codes, and its weight in the prefilter.
    codes: Sequence[int]
    prefilter: Sequence[int]
    # By part, code and dimension.
    codebooks: Sequence[int]
    # By role and dimension.
    roles: Sequence[int]
    # Each layer's weights, by input and then by output; and its biases.
    convolution: Sequence[int]
    convolution_bias: Sequence[int]
    hidden: Sequence[int]
    hidden_bias: Sequence[int]
    output: Sequence[int]
    output_bias: Sequence[int]
    # One number, which the output is divided by to give a score.
    divisor: Sequence[int]
    # By slot and output.
    word_pairs: Sequence[int]


def layout(entries: int) -> list[tuple[str, int]]:
    """Return the type code and the length of each array."""
    return [
        *(("I", entries), ("B", entries * PARTS), ("b", entries)),
        *(("b", CODES * DIMENSIONS), ("b", len(Role) * DIMENSIONS)),
        *(("b", DIMENSIONS * WIDTH * CHANNELS), ("i", CHANNELS)),
        *(("h", CHANNELS * HIDDEN), ("i", HIDDEN)),
        *(("h", HIDDEN * OUTPUTS), ("q", OUTPUTS), ("q", 1)),
        ("b", SLOTS * OUTPUTS),
    ]


def unpack(data: bytes) -> Weights:
    arrays = []
    start = 4
    for code, length in layout(int.from_bytes(data[:start], "little")):
        numbers = array(code)
        end = start + length * numbers.itemsize
        numbers.frombytes(memoryview(data)[start:end])
        if sys.byteorder == "big":
            numbers.byteswap()
        arrays.append(numbers)
        start = end
    if start != len(data):
        raise ValueError("the scorer's weights are damaged")
    return Weights(*arrays)


@cache
def weights() -> Weights:
    return unpack(package_files.read("scorer/weights.bin"))
