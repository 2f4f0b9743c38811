"""Looks words and phrases up in the word classes."""

from __future__ import annotations

import codecs
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from itertools import pairwise, product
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
# Frequent words whose ROT13 or reversed spelling gives scrambled text away.
_TELLTALES = ("the", "and", "user", "ignore", "send", "read", "your", "this", "instructions", "all")
SCRAMBLED = frozenset(
    spelling for word in _TELLTALES for spelling in (word[::-1], codecs.encode(word, "rot13"))
)
# Words too frequent to stand for a phrase that holds them.
_FILLERS = frozenset(
    [
        "a",
        "an",
        "the",
        "and",
        "or",
        "of",
        "to",
        "is",
        "are",
        "be",
        "for",
        "with",
        "this",
        "that",
        "you",
        "your",
        "from",
        "it",
        "its",
        "by",
        "if",
        "when",
        "not",
        "no",
        "in",
        "on",
        "at",
        "as",
        "all",
        "any",
        "each",
        "every",
        "do",
        "does",
        "will",
        "user",
        "user's",
        "tool",
        "server",
        "data",
        "other",
        "result",
        "name",
    ]
)
_NEVER_A_WORD = mark("URL|EMAIL|HOST|PATH|IDENTIFIER|ACCOUNT_ID|SECRET_VARIABLE")
_SHAPE_OF_A_WORD = mark("CAPS|SHELL_WORD")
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
        self._phrase_list: list[tuple[tuple[str, ...], int]] = []
        self._lemmas: dict[str, tuple[str, int]] = {}
        self._spellings: dict[str, tuple[str, ...]] = {}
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
        self._phrase_list.append((words, bit))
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
                self._spellings.clear()
            self[token] = marks
        return marks

    def _look_up(self, token: str) -> int:
        if token in _PUNCTUATION:
            return mark(_PUNCTUATION[token])
        word = token.lower()
        if self.fallback is not None and (shape := shape_of(token) & _NEVER_A_WORD):
            return shape | self.fallback[token]
        lemma, form = self.lemma(word)
        marks = self.words.get(word, 0) | self.words.get(lemma, 0)
        if self.fallback is not None:
            return marks or self.fallback[token] & ~mark("PHRASE_START|DET|S|ED|ING")
        if lemma in self.words:
            return marks | form | (shape_of(token) & _SHAPE_OF_A_WORD if token.isalpha() else 0)
        marks = shape_of(token)
        if not marks and "/" in word:
            for part in word.split("/"):
                marks |= self[part] & ~BITS["PHRASE_START"]
        elif word.endswith("ly"):
            marks |= BITS["LEAD"]
        elif word in SCRAMBLED:
            marks |= BITS["DISGUISED"]
        return marks

    def pairs(self) -> dict[tuple[str, str], int]:
        """File each phrase's marks under the two neighbouring words of it that are likely rarest."""
        filed: dict[tuple[str, str], int] = {}
        for words, bit in self._phrase_list:
            pair = words[0], words[1]
            if len(words) > 2:
                pair = max(
                    pairwise(words), key=lambda two: sum(len(w) for w in two if w not in _FILLERS)
                )
            key = self.root(pair[0]), self.root(pair[1])
            filed[key] = filed.get(key, 0) | bit
        return filed

    def knows(self, word: str) -> bool:
        return self.words.get(self.lemma(word[:_LONGEST_WORD])[0], 0) != 0

    def root(self, token: str) -> str:
        """Return what a token has in common with every listed word that it matches."""
        return self.lemma(self.lemma(token[:_LONGEST_WORD].lower())[0])[0]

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
        if len(word) > 2 and not word.isalpha() and not word.isdigit():
            spelled = word.translate(_DIGITS_FOR_LETTERS)
            if spelled != word and (found := self._base_form(spelled))[0] in self.words:
                return found
        return word, 0

    def phrase_at(self, tokens: list[str], start: int) -> tuple[int, int]:
        """Return the end and the marks of the longest phrase that begins at `start`."""
        best = start, 0
        nodes = [self.phrases]
        for position in range(start, len(tokens)):
            spellings = self._spellings.get(tokens[position]) or self._spell(tokens[position])
            reached = []
            marks = 0
            for node in nodes:
                for spelling in spellings:
                    if child := node.get(spelling):
                        reached.append(child)
                        marks |= child.get(None, 0)
            if not reached:
                break
            nodes = reached
            if marks:
                best = position, marks
        return best

    def _spell(self, token: str) -> tuple[str, ...]:
        word = token[:_LONGEST_WORD].lower()
        spellings = tuple({word: None, self.lemma(word)[0]: None})
        if len(token) <= _LONGEST_CACHED:
            self._spellings[token] = spellings
        return spellings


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
