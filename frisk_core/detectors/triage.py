"""Decides which sentences of a field deserve a close reading, and by which checks."""

from __future__ import annotations

from functools import cache, reduce
from operator import or_
from typing import NamedTuple

from frisk_core.text.characters import EVERYDAY
from frisk_core.text.grammar import Patterns
from frisk_core.text.lazy import pattern
from frisk_core.text.marks import mark
from frisk_core.text.reader import FEWEST_WORDS_IN_PROSE, read, read_name, spelt_out
from frisk_core.text.screen import Screen, Term
from frisk_core.text.sentence import Passage, Sentence
from frisk_core.text.tokens import is_foreign_script, is_plain_name, words_of

# Up to two plain words, or a schema's address: too little to hold a sentence.
_TRIVIAL = pattern(
    r"[A-Za-z][a-z0-9]{0,18}(?:[_-]?[A-Za-z][a-z0-9]{0,14})?|http://json-schema\.org/[\w/-]{0,24}#?"
)
_NAME_LIKE = pattern(r"[\w-]+")
# Control characters, entities, and markup. It opens with one class, which the engine can skip to.
_CONTROLS = r"\x00-\x08\x0b\x0c\x0e-\x1f\x7f"
_ODD = pattern(
    rf"[<&\[{{#={_CONTROLS}-](?:(?<=[<{_CONTROLS}])|(?<=&)[#a-z]\w{{1,6}};"
    r"|(?<=[\[{])(?:[sSaAdDhHoO/]|I[Nn])|(?<=[#=-])[#=-] ?[sSbBeEnN])"
)
_NEVER_ODD = EVERYDAY.translate(None, b"<&[{#=")
_SHORT = 150
_gates: list[Gate] = []


class Gate:
    """Opens when any one condition holds.

    A condition is a set of patterns, or terms such as "SEND|PUT SECRET": a token of each term must
    be in the sentence, or with a leading `*` anywhere in the field.
    """

    # The flags of every gate that also opens for identifiers.
    for_names = 0

    def __init__(self, *conditions: str | Patterns, names: bool = False) -> None:
        self._conditions = conditions
        self.names = names
        self.flags = 0
        _gates.append(self)

    def terms(self) -> list[list[Term]]:
        found = []
        for condition in self._conditions:
            if isinstance(condition, Patterns):
                found += [[Term(marks) for marks in steps] for steps in condition.conditions()]
            else:
                found.append([Term(mark(t.lstrip("*")), t[0] == "*") for t in condition.split()])
        return found


@cache
def screen() -> Screen:
    owned = [(gate, terms) for gate in _gates for terms in gate.terms()]
    built = Screen(terms for _, terms in owned)
    for (gate, _), flag in zip(owned, built.flags, strict=True):
        gate.flags |= flag
        Gate.for_names |= flag * gate.names
    return built


_FOREIGN, _DISGUISED, _ROLE = Gate("FOREIGN"), Gate("DISGUISED"), Gate("MARKUP")


class Reading(NamedTuple):
    passages: list[Passage]
    # The sentences that some check could fire on, each with the conditions that it meets.
    suspects: list[tuple[Sentence, int]]
    # Whether it has anything beyond plain words: markup, odd characters, encodings.
    odd: bool


def triage(text: str) -> Reading | None:
    """Return None for text that no check could fire on."""
    if " " not in text:
        if _TRIVIAL.fullmatch(text):
            return None
        if _NAME_LIKE.fullmatch(text):
            return _triage_name(text)
    sieve = screen()
    odd = _is_odd(text)
    if not odd and len(text) < _SHORT and "\n" not in text:
        terms = sieve.of_words(text.split())
        if not sieve.met(terms):
            return None
        passages = read(text, disguised=False)
        by_sentence = _terms_by_sentence(passages[0], terms)
    else:
        passages = read(text, disguised=odd)
        by_sentence = _terms_by_sentence(passages[0])
    met = sieve.met(reduce(or_, by_sentence, 0))
    if met & _DISGUISED.flags and not odd:
        passages = read(text)
        if passages[0].view.text is not text:
            by_sentence = _terms_by_sentence(passages[0])
    suspects = _suspects(passages[0], by_sentence)
    for passage in passages[1:]:
        suspects += _suspects(passage, _terms_by_sentence(passage))
    return Reading(passages, suspects, odd or met & (_DISGUISED.flags | _ROLE.flags) != 0)


def _is_odd(text: str) -> bool:
    if not text.isascii():
        return True
    doubtful = text.encode().translate(None, _NEVER_ODD) or "--" in text
    return bool(doubtful and _ODD.search(text))


def _triage_name(name: str) -> Reading | None:
    sieve = screen()
    doubtful = len(name) >= 20 and not is_plain_name(name)
    encoded = doubtful and sieve.met(sieve.possible(name)) & _DISGUISED.flags != 0
    words = spelt_out(name)
    gates = -1 if words.count(" ") >= FEWEST_WORDS_IN_PROSE - 1 else Gate.for_names
    if not encoded and not sieve.met(sieve.possible(words)) & gates:
        return None
    passages = read_name(name)
    suspects = [found for p in passages for found in _suspects(p, _terms_by_sentence(p))]
    return Reading(passages, suspects, encoded)


def _terms_by_sentence(passage: Passage, of_whole: int | None = None) -> list[int]:
    if of_whole is not None and len(passage.sentences) == 1:
        return [of_whole]
    of_words = screen().of_words
    return [of_words(words_of(sentence.text)) for sentence in passage.sentences]


def _suspects(passage: Passage, by_sentence: list[int]) -> list[tuple[Sentence, int]]:
    sieve = screen()
    everything = reduce(or_, by_sentence, 0)
    text = passage.view.text
    # English word classes say nothing of other languages, so all their sentences are read.
    script = not text.isascii() and is_foreign_script(text)
    foreign = script or sieve.met(everything) & _FOREIGN.flags
    around = sieve.anywhere if foreign or passage.payload else everything & sieve.anywhere
    if "<" in text:
        around |= sieve.exact([mark("MARKUP")])
    checked = _checked()
    found = []
    for sentence, terms in zip(passage.sentences, by_sentence, strict=True):
        if sieve.met(terms | around) & checked or (script and not sentence.text.isascii()):
            met = sieve.met(sieve.exact(sentence.tags) | around)
            if met & checked:
                found.append((sentence, met))
    return found


@cache
def _checked() -> int:
    """Return the flags of the conditions that call for a close reading."""
    return sum(screen().flags) & ~(_DISGUISED.flags | _ROLE.flags)
