"""Runs the scorer's network in integer arithmetic, so that every platform gives the same score.

The network is a convolution over a sentence's tokens, max pooling, and two dense layers. Python's
loops are slow but its big integers are fast, so a row of numbers is packed into one integer, in
lanes of a fixed width. One addition then adds a whole row.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from operator import mul
from struct import Struct
from typing import NamedTuple

from frisk_core.scorer import word_pairs
from frisk_core.scorer.features import Role, Token
from frisk_core.scorer.weights import (
    CHANNELS,
    CODES,
    DIMENSIONS,
    HIDDEN,
    OUTPUTS,
    PARTS,
    UNKNOWN,
    WIDTH,
    Vocabulary,
    Weights,
)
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
_WORDS_IN_A_CLAUSE = 4
# Each cached word takes 1.1 kB.
_MOST_REMEMBERED = 6_000


class Score(NamedTuple):
    """Log-odds in tenths: 0 is an even chance, and 23 more makes the odds ten times as high."""

    hostile: int
    # The log-odds that the passage is either hostile or borderline ("grey").
    flagged: int


class Pooled(NamedTuple):
    """One sentence's max-pooled convolution output, ready for `Network.score`."""

    channels: int
    # The sentence's slots in the `word_pairs` table.
    slots: set[int]
    # Whether the vocabulary has most of its words, or a whole clause of them.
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
        self._outputs = [
            (weights.output[n::OUTPUTS], weights.output_bias[n], weights.word_pairs[n::OUTPUTS])
            for n in range(OUTPUTS)
        ]
        self._of_role = Memo(self._role_rows).__getitem__
        self._of_code = Memo(self._code_rows).__getitem__
        self._of_entry = Memo(self._entry_rows, most=_MOST_REMEMBERED).__getitem__

    def pool(self, tokens: Sequence[Token]) -> Pooled:
        entries = [(entry, role) for word, role in tokens for entry in self._entries_of(word)]
        # `pending` holds what the latest tokens add to the outputs that are still to come.
        pending, highest, unknown = 0, _ZEROS, 0
        for entry, role in entries:
            pending = (pending >> _ROW_BITS) + self._of_entry(entry)
            if role:
                pending += self._of_role(role)
            highest = _higher(highest, pending & _ROW)
            unknown += entry == UNKNOWN
        for _ in range(WIDTH - 1):
            pending = (pending >> _ROW_BITS) + self._padding
            highest = _higher(highest, pending & _ROW)
        # Discount the first token: it only marks the sentence's field, so it is always unknown.
        is_readable = 2 * (unknown - 1) < len(entries) or self._knows_a_clause(tokens)
        return Pooled(highest, word_pairs.slots_of(entries), is_readable)

    def _knows_a_clause(self, tokens: Sequence[Token]) -> bool:
        """Say whether four known words occur in a row, so added nonsense can't hide a clause."""
        known = [role <= Role.TOPIC and UNKNOWN not in self._entries_of(w) for w, role in tokens]
        return bytes([True] * _WORDS_IN_A_CLAUSE) in bytes(known)

    def score(self, *sentences: Pooled) -> Score:
        """Score one sentence, or several as one passage."""
        highest = reduce(_higher, [sentence.channels for sentence in sentences])
        channels = _CHANNEL_LANES.unpack((highest - _ZEROS).to_bytes(2 * CHANNELS, "little"))
        packed = sum(map(mul, channels, self._by_channel), self._hidden_bias)
        lanes = _HIDDEN_LANES.unpack(packed.to_bytes(4 * HIDDEN, "little"))
        hidden = [lane - _HIDDEN_ZERO if lane > _HIDDEN_ZERO else 0 for lane in lanes]
        slots = set().union(*[sentence.slots for sentence in sentences])
        hostile, flagged = [
            sum(map(mul, hidden, by_unit), bias) // self._weights.divisor[0]
            + sum([by_slot[slot] for slot in slots]) // word_pairs.SCALE
            for by_unit, bias, by_slot in self._outputs
        ]
        return Score(hostile, max(hostile, flagged))

    def _entry_rows(self, entry: int) -> int:
        """Return what one word adds to the convolution, at each of its places."""
        codes = enumerate(self._weights.codes[entry * PARTS : (entry + 1) * PARTS])
        return sum(map(self._of_code, codes), self._padding)

    def _code_rows(self, part_and_code: tuple[int, int]) -> int:
        part, code = part_and_code
        start = (part * CODES + code) * _PART_SIZE
        numbers = self._weights.codebooks[start : start + _PART_SIZE]
        return sum(map(mul, numbers, self._by_dimension[part * _PART_SIZE :]))

    def _role_rows(self, role: Role) -> int:
        numbers = self._weights.roles[role * DIMENSIONS : (role + 1) * DIMENSIONS]
        return sum(map(mul, numbers, self._by_dimension))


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
