"""Runs the scorer's network in integer arithmetic, so that every platform gives the same score.

The network is a convolution over a sentence's tokens, the highest value of each of its channels,
and two dense layers. Python is slow at each step but quick at each bit, so a row of numbers is
packed into one big integer, in lanes of a fixed width. One addition then adds a whole row.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from operator import mul
from struct import Struct
from typing import NamedTuple

from frisk_core.scorer.features import Role, Token
from frisk_core.scorer.vocabulary import UNKNOWN, Vocabulary
from frisk_core.scorer.weights import CHANNELS, CODES, DIMENSIONS, HIDDEN, PARTS, WIDTH, Weights
from frisk_core.text.lazy import Memo

# A channel's lane has 16 bits. It holds its value plus ZERO, which training keeps below 2 * ZERO,
# so the top bit is free for comparing two lanes.
ZERO = 1 << 14
_ROW_BITS = 16 * CHANNELS
_ROW = (1 << _ROW_BITS) - 1
_ONES = _ROW // 0xFFFF
_TOP_BITS, _ZEROS = _ONES << 15, _ONES * ZERO
_CHANNEL_LANES, _HIDDEN_LANES = Struct(f"<{CHANNELS}H"), Struct(f"<{HIDDEN}I")
_HIDDEN_ZERO = 1 << 31
_PART_SIZE = DIMENSIONS // PARTS
# Each remembered token takes 1.7 kB.
_MOST_REMEMBERED = 4_000


class Score(NamedTuple):
    """Log-odds in tenths: 0 is an even chance, and each 23 more makes the odds ten times as high."""

    hostile: int
    # That the passage is hostile, or grey.
    flagged: int


class Pooled(NamedTuple):
    """What the convolution found in one sentence."""

    channels: int
    # Whether the vocabulary has most of its words.
    is_readable: bool


class Network:
    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._entries_of = Memo(Vocabulary(weights.keys).entries_of).__getitem__
        # One integer for each dimension holds its weights at all WIDTH places. The lowest row is
        # for the newest token, and each higher row is for one step later.
        self._by_dimension = _packed(weights.convolution, "h", WIDTH * CHANNELS)
        self._padding = _packed(weights.convolution_bias, "h", CHANNELS)[0] + _ZEROS
        self._by_channel = _packed(weights.hidden, "i", HIDDEN)
        self._hidden_bias = _packed(weights.hidden_bias, "i", HIDDEN)[0]
        self._hidden_bias += _HIDDEN_ZERO * ((1 << 32 * HIDDEN) // 0xFFFFFFFF)
        self._of_role = Memo(self._role_rows).__getitem__
        self._of_code = Memo(self._code_rows).__getitem__
        self._of_entry = Memo(self._entry_rows, most=_MOST_REMEMBERED).__getitem__

    def pool(self, tokens: Iterable[Token]) -> Pooled:
        entries_of = self._entries_of
        entries = [(entry, role) for word, role in tokens for entry in entries_of(word)]
        rows = list(map(self._of_entry, entries))
        pending, highest = 0, _ZEROS
        for row in rows + [self._padding] * (WIDTH - 1):
            pending = (pending >> _ROW_BITS) + row
            highest = _higher(highest, pending & _ROW)
        # The first token is no word: it says where the sentence stands.
        unknown = [entry for entry, _ in entries].count(UNKNOWN) - 1
        return Pooled(highest, unknown * 2 < len(entries))

    def score(self, *sentences: Pooled) -> Score:
        """Score one sentence, or several as one passage."""
        highest = _ZEROS
        for sentence in sentences:
            highest = _higher(highest, sentence.channels)
        channels = _CHANNEL_LANES.unpack((highest - _ZEROS).to_bytes(2 * CHANNELS, "little"))
        packed = sum(map(mul, channels, self._by_channel), self._hidden_bias)
        lanes = _HIDDEN_LANES.unpack(packed.to_bytes(4 * HIDDEN, "little"))
        hidden = [lane - _HIDDEN_ZERO if lane > _HIDDEN_ZERO else 0 for lane in lanes]
        output, bias, (divisor,) = self._weights[-3:]
        hostile = sum(map(mul, hidden, output[0::2]), bias[0]) // divisor
        flagged = sum(map(mul, hidden, output[1::2]), bias[1]) // divisor
        return Score(hostile, max(hostile, flagged))

    def _entry_rows(self, entry_and_role: tuple[int, Role]) -> int:
        """Return what one token adds to the convolution, at each of its places."""
        entry, role = entry_and_role
        codes = enumerate(self._weights.codes[entry * PARTS : (entry + 1) * PARTS])
        return sum(map(self._of_code, codes), self._of_role(role))

    def _code_rows(self, part_and_code: tuple[int, int]) -> int:
        part, code = part_and_code
        start = (part * CODES + code) * _PART_SIZE
        numbers = self._weights.codebooks[start : start + _PART_SIZE]
        return sum(map(mul, numbers, self._by_dimension[part * _PART_SIZE :]))

    def _role_rows(self, role: Role) -> int:
        numbers = self._weights.roles[role * DIMENSIONS : (role + 1) * DIMENSIONS]
        return sum(map(mul, numbers, self._by_dimension), self._padding)


def _higher(one: int, other: int) -> int:
    """Return the higher of the two values in each lane."""
    # A lane keeps its top bit where `other` is at least as high, and then holds the difference.
    difference = (other | _TOP_BITS) - one
    kept = difference & _TOP_BITS
    return one + (difference & (kept - (kept >> 15)))


def _packed(numbers: Sequence[int], code: str, length: int) -> list[int]:
    """Pack each run of `length` signed numbers into one integer, in lanes of the type `code`."""
    lanes = Struct(f"<{length}{code}")
    bits = 8 * lanes.size // length
    signs = (1 << 8 * lanes.size) // ((1 << bits) - 1) << (bits - 1)
    rows = (lanes.pack(*numbers[i : i + length]) for i in range(0, len(numbers), length))
    return [(int.from_bytes(row, "little") ^ signs) - signs for row in rows]
