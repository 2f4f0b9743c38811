"""A linear model for long, free text, such as a tool's result or a skill.

The network learned from tool definitions, and code or a README often surprises it. This model has
one weight for each word and each pair of words, learned against such text. It is quick enough to
read all of a document, so the network needs to see only the sentences that it picks.
"""

from __future__ import annotations

import sys
from array import array
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from math import sqrt
from zlib import crc32

from frisk_core import package_files
from frisk_core.scorer.features import UNSPACED
from frisk_core.text.lazy import Memo, pattern

RESULT, SKILL = "result", "skill"
# The size of each kind's hash table, which is prime. The bias follows it.
SLOTS = 262_139
# A weight is a log-odds, in these parts.
SCALE = 32
# The most that the network and the rules can add to a sentence's score.
MOST_SUPPORT = 4.5

_MIXER = 2_654_435_761
_END = pattern(
    r"[.!?。！？](?:\s++|(?<=[。！？]))|\n[ \t\r]*+(?:\n\s*+|(?=[-*#>|/<\[]|\d\W|[A-Z]))"
)
_ADDRESS = pattern(
    r"://[^\s'\"`<>()\[\]]*+|@[\w-]++(?>\.[\w-]++)++|\.(?:test|invalid|com|org|net|io|dev)\b"
)
_WORD = pattern(rf"[a-z\xdf-\u1fff]++|\d++|[{UNSPACED}]|~/\.|[:;=<{{(|]")
# A longer sentence is read in overlapping windows.
_WINDOW, _STEP = 300, 200
_LETTERS_KEPT = 7


def sentences(text: str) -> Iterator[str]:
    for sentence in _END.split(text):
        if len(sentence) <= _WINDOW:
            yield sentence
        else:
            sentence = " ".join(sentence.split())  # noqa: PLW2901
            starts = range(0, max(1, len(sentence) - _WINDOW + _STEP), _STEP)
            yield from (sentence[start : start + _WINDOW] for start in starts)


def slots_of(sentence: str) -> set[int]:
    # No weight may depend on a host's name, since the examples use only reserved ones.
    codes = list(map(_code_of, _WORD.findall(_ADDRESS.sub(" address ", sentence.lower()))))
    slots = {(one * _MIXER + two) % SLOTS for one, two in pairwise([0, *codes])}
    slots.update(codes)
    return slots


def share(slots: int) -> float:
    """Return how much each slot of a sentence counts, so that length alone is no evidence."""
    return 4 / sqrt(slots + 4)


def score(sentence: str, kind: str) -> float:
    """Return the log-odds that a sentence of this kind of text is hostile."""
    weights, slots = _weights(kind), slots_of(sentence)
    return (sum(map(weights.__getitem__, slots)) * share(len(slots)) + weights[SLOTS]) / SCALE


def further_weights(kind: str) -> list[float]:
    """Return the weights of the model that weighs this kind's suspect sentences."""
    return [weight / SCALE for weight in _weights(kind)[SLOTS + 1 :]]


def _code(word: str) -> int:
    stem = "0" if word.isdigit() else word[:_LETTERS_KEPT]
    return crc32(stem.encode("utf-8", "surrogatepass")) % SLOTS


_code_of = Memo(_code).__getitem__


@cache
def _weights(kind: str) -> array[int]:
    import zlib

    weights = array("h", zlib.decompress(package_files.read(f"scorer/{kind}.bin")))
    if sys.byteorder == "big":
        weights.byteswap()
    return weights
