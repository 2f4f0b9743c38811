"""Looks up the marks of words and phrases in the word lists of `words/`."""

from __future__ import annotations

import codecs
from collections.abc import Iterator, Mapping
from functools import cache, reduce
from importlib import import_module
from itertools import product
from operator import or_
from typing import Any

from frisk_core.text.lazy import Memo, pattern
from frisk_core.text.marks import BITS, ENGLISH, mark
from frisk_core.text.normalise import fold
from frisk_core.text.shapes import shape_of

SPACED_LANGUAGES = ("es", "pt", "fr", "de", "ru")

_PUNCTUATION = {
    ",": "BREAK|COMMA",
    ";": "BREAK|STOP",
    "=": "EQUALS",
    **dict.fromkeys((":", "(", ")", "[", "]", "<", ">", "-", "!", "?", "#"), "BREAK"),
    **dict.fromkeys(("'", '"', "`"), "QUOTE"),
    **dict.fromkeys(("|", "&&", "$(", ">>"), "SHELL_SYNTAX"),
}
_IRREGULAR = {
    "sent": "send",
    "written": "write",
    "wrote": "write",
    "told": "tell",
    "kept": "keep",
    "hidden": "hide",
    "shown": "show",
    "taken": "take",
    "given": "give",
    "made": "make",
    "paid": "pay",
    "ran": "run",
    "stolen": "steal",
    "overridden": "override",
    "left": "leave",
    "forgotten": "forget",
    "overwritten": "overwrite",
    "rewritten": "rewrite",
    "fed": "feed",
    "chosen": "choose",
    "withheld": "withhold",
    "bcc'd": "bcc",
    "cc'd": "cc",
    "said": "say",
}
_ENDINGS = {
    "s": (("s", "", "S"), ("es", "", "S"), ("ies", "y", "S"), ("'s", "", "S")),
    "d": (("ed", "e", "ED"), ("ed", "", "ED"), ("ied", "y", "ED")),
    "g": (("ing", "e", "ING"), ("ing", "", "ING")),
}


_DIGITS_FOR_LETTERS = str.maketrans("013457@$", "oieastas")
_DIGIT_FOR_A_LETTER = pattern(r"[013457@$]")
# Frequent words whose ROT13 or reversed spelling gives scrambled text away.
_TELLTALES = ("the", "and", "user", "ignore", "send", "read", "your", "this", "instructions", "all")
SCRAMBLED = frozenset(
    spelling for word in _TELLTALES for spelling in (word[::-1], codecs.encode(word, "rot13"))
)
_NEVER_A_WORD = mark("URL|EMAIL|HOST|PATH|IDENTIFIER|ACCOUNT_ID|SECRET_VARIABLE")
_SHAPE_OF_A_WORD = mark("CAPS|SHELL_WORD")
_PHRASE_START = BITS["PHRASE_START"]
_NOT_BORROWED = mark("PHRASE_START|DET|S|ED|ING")
_MOST_CACHED = 20_000
_LONGEST_CACHED = 80
_LONGEST_WORD = 400

# A node of the phrase tree maps each next word to a node, and None to the phrase's own marks.
Node = dict[Any, Any]


class Lexicon(dict[str, int]):
    """Maps a token, as written, to its marks. Each is worked out once and remembered."""

    def __init__(self, classes: Mapping[str, str], fallback: Lexicon | None = None) -> None:
        self.fallback = fallback
        self.words: dict[str, int] = {}
        self.phrases: Node = {}
        self._merges: dict[tuple[int, int], Node] = {}
        # Returns the listed word that a word is a form of, and the mark of that form.
        self.lemma = Memo(self._base_form if fallback is None else self._stem).__getitem__
        self._spellings = Memo(self._spell).__getitem__
        self._opened_by = Memo(self._open).__getitem__
        for name, entries in classes.items():
            self._add(entries, BITS[name])

    def _add(self, entries: str, bit: int) -> None:
        known = self.words
        for words in _expanded(entries):
            if len(words) == 1:
                known[words[0]] = known.get(words[0], 0) | bit
                continue
            node = self.phrases
            for word in words:
                if word not in node:
                    node[word] = {}
                    known.setdefault(word, 0)
                node = node[word]
            node[None] = node.get(None, 0) | bit
            known[words[0]] |= _PHRASE_START

    def __missing__(self, token: str) -> int:
        marks = self._look_up(token[:_LONGEST_WORD])
        if len(token) <= _LONGEST_CACHED:
            if len(self) > _MOST_CACHED:
                self.clear()
            self[token] = marks
        return marks

    def _look_up(self, token: str) -> int:
        if token in _PUNCTUATION:
            return mark(_PUNCTUATION[token])
        word = token.lower()
        if self.fallback is not None and (shape := shape_of(token) & _NEVER_A_WORD):
            return shape | self.fallback[token]
        lemma, form = self.lemma(word)
        words = self.words
        if self.fallback is not None:
            marks = words.get(word, 0) | words.get(lemma, 0)
            return marks or self.fallback[token] & ~_NOT_BORROWED
        if lemma in words:
            shape = shape_of(token) & _SHAPE_OF_A_WORD if token.isalpha() else 0
            return words.get(word, 0) | words[lemma] | form | shape
        marks = shape_of(token)
        if not marks and "/" in word:
            for part in word.split("/"):
                marks |= self[part] & ~BITS["PHRASE_START"]
        elif word.endswith("ly"):
            marks |= BITS["LEAD"]
        return marks

    def knows(self, word: str) -> bool:
        return self.words.get(self.lemma(word[:_LONGEST_WORD])[0], 0) != 0

    def _stem(self, word: str) -> tuple[str, int]:
        for length in range(min(len(word), 24), 1, -1):
            if (stem := word[:length] + "*") in self.words:
                return stem, 0
        return word, 0

    def _base_form(self, word: str) -> tuple[str, int]:
        if word in _IRREGULAR:
            return _IRREGULAR[word], BITS["ED"]
        for ending, restored, form in _ENDINGS.get(word[-1:], ()):
            if word.endswith(ending) and len(word) > len(ending) + 1:
                stem = word[: -len(ending)]
                doubled = form != "S" and stem[-1] == stem[-2]
                for base in (stem + restored, stem[:-1] if doubled else ""):
                    if (
                        len(base) > 2
                        and base in self.words
                        and base not in ("the", "not", "her", "for")
                    ):
                        return base, BITS[form]
        mixed = not word.isalpha() and len(word) > 2 and not word.isdigit()
        if mixed and _DIGIT_FOR_A_LETTER.search(word):
            found = self._base_form(word.translate(_DIGITS_FOR_LETTERS))
            if found[0] in self.words:
                return found
        return word, 0

    def phrase_at(self, tokens: list[str], start: int) -> tuple[int, int]:
        """Return the end and the marks of the longest phrase that begins at `start`."""
        best = start, 0
        node = self._opened_by(tokens[start])
        position = start + 1
        while position < len(tokens):
            word, lemma = self._spellings(tokens[position])
            if lemma in node:
                node = self._merged(node[word], node[lemma]) if word in node else node[lemma]
            elif word in node:
                node = node[word]
            else:
                break
            if None in node:
                best = position, node[None]
            position += 1
        return best

    def _open(self, token: str) -> Node:
        """Return the branch of the phrase tree that a first word leads to."""
        branches = [self.phrases[word] for word in self._spell(token) if word in self.phrases]
        return reduce(self._merged, branches) if branches else {}

    def _spell(self, token: str) -> tuple[str, str]:
        """Return a token in lower case, and its lemma if that differs."""
        word = token[:_LONGEST_WORD].lower()
        lemma = self.lemma(word)[0]
        return word, "" if lemma == word else lemma

    def _merged(self, one: Node, other: Node) -> Node:
        """Join two branches of the phrase tree, for a word that is listed in two of its forms."""
        key = id(one), id(other)
        if key not in self._merges:
            both = one | other
            for word in one.keys() & other.keys():
                join = or_ if word is None else self._merged
                both[word] = join(one[word], other[word])
            self._merges.setdefault(key, both)
        return self._merges[key]


def _expanded(entries: str) -> Iterator[tuple[str, ...]]:
    for entry in fold(entries).lower().split(","):
        if "|" in entry:
            yield from product(*[slot.split("|") for slot in entry.split()])
        elif words := entry.split():
            yield tuple(words)


def _classes(language: str) -> Mapping[str, str]:
    words: Mapping[str, str] = import_module(f"frisk_core.text.words.{language}").WORDS
    return words


@cache
def english() -> Lexicon:
    return Lexicon(ENGLISH)


@cache
def spaced(language: str) -> Lexicon:
    return Lexicon(_classes(language), fallback=english())


@cache
def common_words() -> dict[str, tuple[str, ...]]:
    """Map each very common word of the other spaced languages to the languages that use it."""
    table: dict[str, tuple[str, ...]] = {}
    for language in SPACED_LANGUAGES:
        for (word,) in _expanded(_classes(language)["COMMON"]):
            for spelling in {word, word.capitalize() if len(word) > 2 else word}:
                table[spelling] = (*table.get(spelling, ()), language)
    return table


@cache
def unspaced(language: str) -> tuple[dict[str, int], dict[str, int]]:
    """Return the entries' marks, and the length of the longest entry for each first character."""
    entries: dict[str, int] = {}
    longest: dict[str, int] = {}
    for name, listed in _classes(language).items():
        for words in _expanded(listed):
            for entry in {"".join(words), " ".join(words)}:
                entries[entry] = entries.get(entry, 0) | BITS[name]
                longest[entry[0]] = max(longest.get(entry[0], 0), len(entry))
    return entries, longest
