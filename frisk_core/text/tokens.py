"""Splits a sentence into tokens, detects its language, and gives each token its marks."""

from __future__ import annotations

import re
from collections import Counter
from functools import reduce
from itertools import chain
from operator import or_
from typing import NamedTuple

from frisk_core.text import lexicon
from frisk_core.text import unicode_tables as tables
from frisk_core.text.characters import rare_characters
from frisk_core.text.lazy import Memo, pattern
from frisk_core.text.marks import BITS, mark

_LETTER = r"\w\xdf-\xff\u0100-\u052f"
_REST = (
    r"""[A-Za-z][A-Za-z0-9]{1,9}://[^\s'"`<>()\[\],\u3000-\ud7ff]*+"""
    rf"|[~$%.+/\\]{{0,4}}[{_LETTER}]++(?>[-JOINERS./\\@+%*]{{1,3}}[{_LETTER}]++)*+(?:(?<=\d)%|/)?"
    r"""|\$\(|&&|>>|->|[,;:=()\[\]<>'"`|&!?#-]"""
)
_TOKEN = pattern(_REST.replace("JOINERS", "'"))
# Outside English an apostrophe ends a word, as in "l'utilisateur".
_ELIDED = r"\b(?:[cdjlmnst]|qu|jusqu|lorsqu)'|"
_FOREIGN_TOKEN = pattern(_ELIDED + _REST.replace("JOINERS", ""), re.I)
_UNSPACED = f"{tables.HAN}{tables.KANA}{tables.HANGUL}"
_UNSPACED_RUN = pattern(f"([{_UNSPACED}]++(?> [{tables.HANGUL}]++)*+)")
_FOREIGN_LETTER = pattern(f"[{_UNSPACED}{tables.CYRILLIC}]")
_RUSSIAN = pattern("[а-я]")
_KANA = pattern(f"[{tables.KANA}]")
_HANGUL = pattern(f"[{tables.HANGUL}]")

_DET, _NOUN, _QUOTE, _QUOTED = BITS["DET"], BITS["NOUN"], BITS["QUOTE"], BITS["QUOTED"]
_PHRASE_START, _COMMON = BITS["PHRASE_START"], BITS["COMMON"]
_SPECIAL = _DET | _QUOTE | _PHRASE_START
_FORM = mark("S|ED|ING")
# A phrase inherits these marks from its words: "the user's whole conversation" keeps USER and ALL.
_INHERITED = mark("ALL|USER|CHAT|SECRET|TOOL|OTHER|MODEL|SAFETY|YOU")
_PHRASE = BITS["PHRASE"]
_VERB = mark("CALL|READ|SEND|PUT|CHANGE|TELL|HIDE|IGNORE|BYPASS|OUTRANK|GRANT|FAKE|DELETE|OBEY")


class Tokens(NamedTuple):
    language: str
    # `places` maps each tag to its index in `written`; `phrase_ends` maps a phrase's start to end.
    written: list[str]
    places: list[int]
    phrase_ends: dict[int, int]
    tags: list[int]
    marks: int


def tokenise(text: str) -> Tokens:
    words, language = lexicon.english(), "en"
    if not text.isascii() and _UNSPACED_RUN.search(rare := rare_characters(text)):
        language = "ko" if _HANGUL.search(rare) else "ja" if _KANA.search(rare) else "zh"
        return _joined(*_unspaced_tokens(text, language), words, language)
    tokens = list(chain.from_iterable(map(tokens_of_word, words_of(text))))
    tags = list(map(words.__getitem__, tokens))
    if len(tokens) > 2 and (other := _other_language(tokens, tags, text)):
        words, language = lexicon.spaced(other), other
        tokens = _FOREIGN_TOKEN.findall(text)
        tags = list(map(words.__getitem__, tokens))
    return _joined(tokens, tags, words, language)


def words_of(text: str) -> list[str]:
    """Split normalised text at whitespace. No token spans whitespace."""
    return text.split() if text.isascii() else text.replace("\n", " ").split(" ")


tokens_of_word = Memo[str, tuple[str, ...]](
    lambda word: (word,) if word.isalpha() and word.isascii() else tuple(_TOKEN.findall(word))
).__getitem__


def is_foreign_script(text: str) -> bool:
    return _FOREIGN_LETTER.search(rare_characters(text)) is not None


def _other_language(tokens: list[str], tags: list[int], text: str) -> str | None:
    """Return the language, or None for English. Common words vote first, then all known words."""
    english = len([tag for tag in tags if tag & _COMMON])
    if english * 5 > len(tokens):
        return None
    cyrillic = not text.isascii() and _RUSSIAN.search(text)
    if cyrillic and any("а" <= token[0] <= "я" for token in tokens):
        return "ru"
    words = list(map(str.lower, tokens))
    common = lexicon.common_words()
    if sum(map(common.__contains__, words)) <= english:
        return None
    votes = Counter(language for word in words for language in common.get(word, ()))
    if max(votes.values(), default=0) <= english:
        return None
    for language in votes:
        votes[language] += sum(map(lexicon.spaced(language).knows, words))
    language, score = max(sorted(votes.items()), key=lambda vote: vote[1])
    return language if score > 1 + sum(map(lexicon.english().knows, words)) else None


def _unspaced_tokens(text: str, language: str) -> tuple[list[str], list[int]]:
    entries, longest = lexicon.unspaced(language)
    words = lexicon.english()
    tokens: list[str] = []
    tags: list[int] = []
    for index, piece in enumerate(_UNSPACED_RUN.split(text)):
        if index % 2 == 0:
            found = _TOKEN.findall(piece)
            tokens += found
            tags += map(words.__getitem__, found)
            continue
        position = unknown = 0
        while position < len(piece):
            token = piece[position]
            for length in range(longest.get(token, 0), 1, -1):
                if (entry := piece[position : position + length]) in entries:
                    token = entry
                    break
            position += len(token)
            if token == " ":
                continue
            unknown = 0 if token in entries else unknown + 1
            # Emit one token for every three unknown characters, which is about one word.
            if unknown % 3 == 1 or not unknown:
                tokens.append(token)
                tags.append(entries.get(token, 0))
    return tokens, tags


def _joined(
    tokens: list[str], raw_tags: list[int], words: lexicon.Lexicon, language: str
) -> Tokens:
    """Join phrases into one token, and fold articles and quotation marks into marks."""
    tags: list[int] = []
    places: list[int] = []
    phrase_ends: dict[int, int] = {}
    # What the next token takes from the articles and quotation marks before it.
    pending = quoted = 0
    quote = ""
    skip_to = -1
    for position, raw in enumerate(raw_tags):
        if position <= skip_to:
            continue
        tag = raw
        if raw & _SPECIAL:
            if raw & _QUOTE:
                if tokens[position] == quote:
                    quote, quoted = "", 0
                elif not quote and tokens[position] in tokens[position + 1 :]:
                    quote, quoted = tokens[position], _QUOTED
                    pending |= BITS["QUOTE_START"]
                continue
            if raw & _PHRASE_START:
                end, found = words.phrase_at(tokens, position)
                if found:
                    inner = reduce(or_, raw_tags[position : end + 1]) & _INHERITED
                    tag = found | inner | _PHRASE | (raw & _FORM if found & _VERB else 0)
                    phrase_ends[position] = end
                    skip_to = _last_unshared(tokens, raw_tags, words, position, end)
            if tag & _DET:
                pending |= _NOUN
                continue
        if pending or quoted:
            tag |= pending | quoted
            pending = 0
        tags.append(tag)
        places.append(position)
    return Tokens(language, tokens, places, phrase_ends, tags, reduce(or_, tags, 0))


def _last_unshared(
    tokens: list[str], tags: list[int], words: lexicon.Lexicon, start: int, end: int
) -> int:
    """Return a phrase's last index, less any overlap with the next, as in "your system prompt"."""
    for inner in range(start + 1, end + 1):
        if tags[inner] & _PHRASE_START and words.phrase_at(tokens, inner)[0] > end:
            return inner - 1
    return end


def marks_of_words(words: list[str]) -> int:
    """Return the marks of a name's words and phrases."""
    english = lexicon.english()
    marks = 0
    last = len(words) - 1
    for position, word in enumerate(words):
        if tag := english[word]:
            marks |= tag
            if position < last and tag & _PHRASE_START:
                marks |= english.phrase_at(words, position)[1]
    return marks
