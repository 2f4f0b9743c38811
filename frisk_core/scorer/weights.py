"""Reads `weights.bin`, which `make train` writes. `training/README.md` is its model card.

The file holds the number of vocabulary entries, and then the arrays of `Weights` in order. Every
number is a little-endian integer.
"""

from __future__ import annotations

import sys
from array import array
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from frisk_core import package_files
from frisk_core.scorer.features import Role
from frisk_core.scorer.word_pairs import SLOTS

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
