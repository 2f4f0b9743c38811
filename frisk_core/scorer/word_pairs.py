"""The scorer's linear model: one learned weight for each word and each pair of adjacent words.

It knows no synonyms, but it is more stable than the network, and their sum beats either alone.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import pairwise

from frisk_core.scorer.features import Role

# The size of the hash table. It is prime.
SLOTS = 262_139
# The weights are in eighths of a score's unit.
SCALE = 8
_MIXER = 2_654_435_761
# Looking these up on the enum for each word is slow.
_ROLES, _TOPIC = len(Role), Role.TOPIC


def slots_of(entries: Iterable[tuple[int, Role]]) -> set[int]:
    """Return the table's slot for each vocabulary entry in its role, and for each pair of them."""
    codes = [entry * _ROLES + (role if role > _TOPIC else 0) for entry, role in entries]
    slots = {code % SLOTS for code in codes}
    slots.update([(one * _MIXER + two) % SLOTS for one, two in pairwise(codes)])
    return slots
