"""A quick test of which conditions a text could meet, so that most text is never read closely.

A condition is a list of terms, each a set of marks, and holds when every term has a token. All
terms of all conditions are bits of one integer, with a spare bit above each condition. Each word
is mapped, once, to the terms that it could satisfy. OR-ing a text's words and adding one to each
condition then carries into the spare bit of exactly those conditions that are complete.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from frisk_core.text.lazy import Memo
from frisk_core.text.lexicon import english
from frisk_core.text.tokens import hints, tokens_of_word, words_of

# A word's terms, the root of its first token, and the root of its last if a phrase can go on from
# there. A word with no token has no roots, and its neighbours meet across it.
_Word = tuple[int, str, str]


class Term(NamedTuple):
    marks: int
    # Satisfied by any sentence of the field, not only by the one in hand.
    anywhere: bool = False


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
        self._of_word = Memo(self._read_word).__getitem__
        self._root = english().root
        self._after: dict[str, dict[str, int]] = {}
        for (first, second), marks in english().pairs().items():
            self._after.setdefault(first, {})[second] = self._of_marks(marks)

    def _terms_of(self, marks: int) -> int:
        return reduce(or_, [self._by_mark.get(one, 0) for one in _each_bit(marks)], 0)

    def _read_word(self, word: str) -> _Word:
        if (word.isalpha() and word.isascii()) or (tokens := tokens_of_word(word)) == (word,):
            root = self._root(word)
            return self._of_marks(hints(word)), root, root if root in self._after else ""
        if not tokens:
            return 0, "", ""
        of_word = self._of_word
        if len(tokens) == 1:
            return of_word(tokens[0])
        return self.of_words(tokens), of_word(tokens[0])[1], of_word(tokens[-1])[2]

    def possible(self, text: str) -> int:
        """Return every term that `text` might satisfy. It errs only towards too many."""
        return self.of_words(words_of(text))

    def of_words(self, words: Iterable[str]) -> int:
        found = 0
        after = self._after
        previous = ""
        for terms, first, last in map(self._of_word, words):
            if terms:
                found |= terms
            if first:
                if previous and first in after[previous]:
                    found |= after[previous][first]
                previous = last
        return found

    def exact(self, tags: Iterable[int]) -> int:
        return reduce(or_, filter(None, map(self._of_marks, set(tags))), 0)

    def met(self, terms: int) -> int:
        return (terms + self._ones) & self._spare


def _each_bit(marks: int) -> Iterable[int]:
    while marks:
        lowest = marks & -marks
        yield lowest
        marks ^= lowest
