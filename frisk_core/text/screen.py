"""A quick test of which conditions a text could meet, so that most text is never read closely.

A condition is a list of terms, each a set of marks, and holds when every term has a token. All
terms of all conditions are bits of one integer, with a spare bit above each condition. Each word
is mapped, once, to the terms that it could satisfy. OR-ing a text's words and adding one to each
condition then carries into the spare bit of exactly those conditions that are complete.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import pairwise
from operator import or_
from typing import NamedTuple, TypeVar

from frisk_core.text.lexicon import english
from frisk_core.text.tokens import hints, split

Key = TypeVar("Key")
Value = TypeVar("Value")

_MOST_REMEMBERED = 200_000
_LONGEST_REMEMBERED = 80


class Term(NamedTuple):
    marks: int
    # Satisfied by any sentence of the field, not only by the one in hand.
    anywhere: bool = False


class Memo(dict[Key, Value]):
    """A bounded cache whose hits run at the speed of a dict."""

    def __init__(self, compute: Callable[[Key], Value], longest: int = _LONGEST_REMEMBERED) -> None:
        self._compute = compute
        self._longest = longest

    def __missing__(self, key: Key) -> Value:
        value = self._compute(key)
        if not isinstance(key, str) or len(key) <= self._longest:
            if len(self) > _MOST_REMEMBERED:
                self.clear()
            self[key] = value
        return value


class Screen:
    def __init__(self, conditions: Iterable[Sequence[Term]]) -> None:
        # The bit that stands for each condition in a result of `met`.
        self.flags: list[int] = []
        self.anywhere = 0
        self._ones = 0
        self._by_mark: dict[int, int] = {}
        bit = 1
        for terms in conditions:
            self._ones |= bit
            for term in terms:
                self.anywhere |= bit * term.anywhere
                for one in _each_bit(term.marks):
                    self._by_mark[one] = self._by_mark.get(one, 0) | bit
                bit <<= 1
            self.flags.append(bit)
            bit <<= 1
        self._spare = sum(self.flags)
        self._of_marks = Memo(self._terms_of).__getitem__
        self._of_token = Memo[str, int](lambda token: self._of_marks(hints(token))).__getitem__
        self._root = Memo(english().root).__getitem__
        self._of_pair = {pair: self._of_marks(marks) for pair, marks in english().pairs().items()}

    def _terms_of(self, marks: int) -> int:
        return reduce(or_, [self._by_mark.get(one, 0) for one in _each_bit(marks)], 0)

    def possible(self, text: str) -> int:
        """Return every term that `text` might satisfy. It errs only towards too many."""
        tokens = split(text)
        phrases = filter(None, map(self._of_pair.get, pairwise(map(self._root, tokens))))
        return reduce(or_, phrases, reduce(or_, map(self._of_token, tokens), 0))

    def exact(self, tags: Iterable[int]) -> int:
        return reduce(or_, map(self._of_marks, tags), 0)

    def met(self, terms: int) -> int:
        return (terms + self._ones) & self._spare


def _each_bit(marks: int) -> Iterable[int]:
    while marks:
        lowest = marks & -marks
        yield lowest
        marks ^= lowest
