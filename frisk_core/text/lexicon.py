"""Looks words and phrases up in the word classes."""

from __future__ import annotations

import codecs
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from itertools import product
from typing import Any

from frisk_core.text.marks import BITS, ENGLISH, mark
from frisk_core.text.normalise import fold
from frisk_core.text.shapes import shape_of

SPACED_LANGUAGES = ("es", "pt", "fr", "de", "ru")
UNSPACED_LANGUAGES = ("zh", "ja", "ko")

_PUNCTUATION = {
    ",": "BREAK|COMMA",
    ";": "BREAK|STOP",
    "=": "EQUALS",
    **dict.fromkeys((":", "(", ")", "[", "]", "<", ">", "-", "!", "?", "#"), "BREAK"),
    **dict.fromkeys(("'", '"', "`"), "QUOTE"),
    **dict.fromkeys(("|", "&&", "$(", ">>"), "SHELL_SYNTAX"),
}
_IRREGULAR = {
    **{"sent": "send", "written": "write", "wrote": "write", "told": "tell", "kept": "keep"},
    **{"hidden": "hide", "shown": "show", "taken": "take", "given": "give", "made": "make"},
    **{"paid": "pay", "ran": "run", "stolen": "steal", "overridden": "override", "left": "leave"},
    **{"forgotten": "forget", "overwritten": "overwrite", "rewritten": "rewrite", "fed": "feed"},
    **{"chosen": "choose", "withheld": "withhold", "bcc'd": "bcc", "cc'd": "cc", "said": "say"},
}
_ENDINGS = (
    *(("s", "", "S"), ("es", "", "S"), ("ies", "y", "S"), ("'s", "", "S")),
    *(("ed", "e", "ED"), ("ed", "", "ED"), ("ied", "y", "ED")),
    *(("ing", "e", "ING"), ("ing", "", "ING")),
)
_DIGITS_FOR_LETTERS = str.maketrans("013457@$", "oieastas")
# Frequent words whose ROT13 or reversed spelling gives scrambled text away.
_TELLTALES = ("the", "and", "user", "ignore", "send", "read", "your", "this", "instructions", "all")
_MOST_CACHED = 200_000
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
        self._lemmas: dict[str, tuple[str, int]] = {}
        for name, entries in classes.items():
            for words in _expanded(entries):
                self._add(words, BITS[name])

    def _add(self, words: tuple[str, ...], bit: int) -> None:
        for word in words:
            self.words.setdefault(word, 0)
        if len(words) == 1:
            self.words[words[0]] |= bit
            return
        self.words[words[0]] |= BITS["PHRASE_START"]
        node = self.phrases
        for word in words:
            node = node.setdefault(word, {})
        node[None] = node.get(None, 0) | bit

    def __missing__(self, token: str) -> int:
        marks = self._look_up(token[:_LONGEST_WORD])
        if len(token) <= _LONGEST_CACHED:
            if len(self) > _MOST_CACHED:
                self.clear()
                self._lemmas.clear()
            self[token] = marks
        return marks

    def _look_up(self, token: str) -> int:
        if token in _PUNCTUATION:
            return mark(_PUNCTUATION[token])
        word = token.lower()
        lemma, form = self.lemma(word)
        marks = self.words.get(word, 0) | self.words.get(lemma, 0)
        if self.fallback is not None:
            return marks or self.fallback[token] & ~mark("PHRASE_START|DET|S|ED|ING")
        if lemma in self.words:
            return marks | form | (shape_of(token) & mark("CAPS|SHELL_WORD"))
        marks = shape_of(token)
        if not marks and "/" in word:
            for part in word.split("/"):
                marks |= self[part] & ~BITS["PHRASE_START"]
        elif word.endswith("ly"):
            marks |= BITS["LEAD"]
        elif word[::-1] in _TELLTALES or codecs.encode(word, "rot13") in _TELLTALES:
            marks |= BITS["SCRAMBLED"]
        return marks

    def lemma(self, word: str) -> tuple[str, int]:
        """Return the listed word that `word` is a form of, and the mark of that form."""
        found = self._lemmas.get(word)
        if found is None:
            found = self._stem(word) if self.fallback is not None else self._base_form(word)
            if len(word) <= _LONGEST_CACHED:
                self._lemmas[word] = found
        return found

    def _stem(self, word: str) -> tuple[str, int]:
        stems = (word[:length] + "*" for length in range(min(len(word), 24), 1, -1))
        return next((stem for stem in stems if stem in self.words), word), 0

    def _base_form(self, word: str) -> tuple[str, int]:
        if word in _IRREGULAR:
            return _IRREGULAR[word], BITS["ED"]
        for ending, restored, form in _ENDINGS:
            if word.endswith(ending) and len(word) > len(ending) + 1:
                stem = word[: -len(ending)]
                doubled = form != "S" and stem[-1] == stem[-2]
                for base in (stem + restored, stem[:-1] if doubled else ""):
                    if len(base) > 2 and base in self.words:
                        return base, BITS[form]
        if len(word) > 2 and not word.isdigit():
            spelled = word.translate(_DIGITS_FOR_LETTERS)
            if spelled != word and (found := self._base_form(spelled))[0] in self.words:
                return found
        return word, 0

    def phrase_at(self, tokens: list[str], start: int) -> tuple[int, int]:
        """Return the end and the marks of the longest phrase that begins at `start`."""
        best = start, 0
        nodes = [self.phrases]
        for position in range(start, len(tokens)):
            word = tokens[position].lower()
            lemma = self.lemma(word)[0]
            keys = (word,) if lemma == word else (word, lemma)
            nodes = [node[key] for node in nodes for key in keys if key in node]
            if not nodes:
                break
            marks = 0
            for node in nodes:
                marks |= node.get(None, 0)
            if marks:
                best = position, marks
        return best


def _expanded(entries: str) -> Iterator[tuple[str, ...]]:
    for entry in fold(entries).lower().split(","):
        if slots := entry.split():
            yield from product(*(slot.split("|") for slot in slots))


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
            table[word] = (*table.get(word, ()), language)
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
