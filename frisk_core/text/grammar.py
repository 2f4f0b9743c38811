"""A small pattern language over a sentence's marks.

Steps are separated by spaces. `A|B` matches a token with either mark, `A+B` one with both, and
`A-B` one with A but not B. `~3` skips up to three tokens. A leading `!` requires a verb that is
not negated, `>` an order, and `^` a negated verb. English must match in the order written. Other
languages may match in any order, without the steps for function words such as TO and OF.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from frisk_core.text.marks import mark
from frisk_core.text.sentence import Sentence

Match = tuple[int, int]

_PHRASE = mark("PHRASE")
_STOP = mark("STOP|BUT")
_ONLY_GRAMMAR = mark("TO|INTO|FROM|OF|BE|WITH|OVER|BY|FOR|WHICH|AND")


def _affirmed(sentence: Sentence, verb: int) -> bool:
    return not sentence.negated(verb)


_MOODS: dict[str, Callable[[Sentence, int], bool]] = {
    "!": _affirmed,
    ">": Sentence.ordered,
    "^": Sentence.negated,
}


class _Step(NamedTuple):
    gap: int
    any_of: int
    also: int
    unless: int
    mood: Callable[[Sentence, int], bool] | None

    def takes(self, sentence: Sentence, index: int) -> bool:
        tag = sentence.tags[index]
        if not tag & self.any_of or tag & self.unless or (self.also and not tag & self.also):
            return False
        return self.mood is None or self.mood(sentence, index)


def _parse(source: str) -> list[_Step]:
    steps, gap = [], 0
    for part in source.split():
        if part[0] == "~":
            gap = int(part[1:])
            continue
        body, _, unless = part.lstrip("!>^").partition("-")
        any_of, _, also = body.partition("+")
        extra = (mark(names) if names else 0 for names in (also, unless))
        steps.append(_Step(gap, mark(any_of), next(extra), next(extra), _MOODS.get(part[0])))
        gap = 0
    return steps


class Patterns:
    """A set of alternative patterns. One that ends in `@en` only matches in the order written."""

    def __init__(self, *sources: str) -> None:
        self._sources = sources
        self._ordered: list[list[_Step]] = []
        self._free: list[tuple[list[_Step], int]] = []

    def _compile(self) -> None:
        ordered, free = [], []
        for source in self._sources:
            steps = _parse(source.removesuffix("@en"))
            ordered.append(steps)
            if not source.endswith("@en"):
                reach = sum(step.gap + 1 for step in steps) + 2
                free.append(([step for step in steps if step.any_of & ~_ONLY_GRAMMAR], reach))
        self._free, self._ordered = free, ordered

    def find(self, sentence: Sentence) -> Match | None:
        if not self._ordered:
            self._compile()
        marks = sentence.marks
        for steps in self._ordered:
            for step in steps:
                if not marks & step.any_of:
                    break
            else:
                for first in range(len(sentence.tags)):
                    if steps[0].takes(sentence, first):
                        last = _follow(sentence, steps, 1, first)
                        if last is not None:
                            return _with_denial(sentence, first, steps[0]), last
        if sentence.language != "en":
            for steps, reach in self._free:
                if all(marks & step.any_of for step in steps) and (
                    found := _gather(sentence, steps, reach)
                ):
                    return found
        return None


def _with_denial(sentence: Sentence, first: int, step: _Step) -> int:
    """Extend a negated match back to its "do not", or the excerpt would say the opposite."""
    if step.mood is not Sentence.negated:
        return first
    return max(sentence.where("NEG|WITHOUT", first - 12, first), default=first)


def _follow(sentence: Sentence, steps: list[_Step], position: int, at: int) -> int | None:
    if position == len(steps):
        return at
    step = steps[position]
    # One phrase, such as "other tools", can match two consecutive steps.
    start = (
        at
        if sentence.tags[at] & _PHRASE
        and step.mood is None
        and not step.any_of & steps[position - 1].any_of
        else at + 1
    )
    for index in range(start, min(at + 2 + step.gap, len(sentence.tags))):
        if step.takes(sentence, index):
            last = _follow(sentence, steps, position + 1, index)
            if last is not None:
                return last
        if sentence.tags[index] & _STOP:
            break
    return None


def _gather(sentence: Sentence, steps: list[_Step], reach: int) -> Match | None:
    """Match each step to its own token, in any order, within `reach` tokens of the first step."""
    everywhere = range(len(sentence.tags))
    options = [[index for index in everywhere if step.takes(sentence, index)] for step in steps]
    for anchor in options[0]:
        chosen = [anchor]
        for indexes in options[1:]:
            unused = (index for index in indexes if index not in chosen)
            chosen.append(min(unused, key=lambda index: abs(index - anchor), default=-reach * 2))
        if min(chosen) >= 0 and max(chosen) - min(chosen) < reach:
            return min(chosen), max(chosen)
    return None
