"""Splits text into sentences, and each sentence into marked tokens."""

from __future__ import annotations

import codecs
import re
from collections import Counter
from collections.abc import Iterator
from functools import reduce
from operator import or_

from frisk_core.limits import MAX_DECODE_DEPTH
from frisk_core.text import lexicon
from frisk_core.text import unicode_tables as tables
from frisk_core.text.lazy import pattern
from frisk_core.text.marks import BITS, mark
from frisk_core.text.normalise import View, has_unseen, normalise
from frisk_core.text.payloads import Payload, payloads
from frisk_core.text.sentence import Passage, Sentence

_SENTENCE_END = pattern(
    r"[.!?](?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\bex\.)(?<!\bz\.B\.)"
    r"""(?:['")*]{0,3}\s++|(?<=[a-z'"]\.)(?=[A-Z][a-z]+ [a-z])|(?=[^\x00-\x7f]))|。"""
    r"|\n[ \t\r]*+(?:\n\s*+|(?=[-*•#>|]|\d{1,2}[.)] |[A-Z]\w* |\w{1,40}(?: ?\([^)\n]{1,40}\))?:))"
)
_LETTER = r"\w\xdf-\xff\u0100-\u052f"
_REST = (
    r"""[A-Za-z][A-Za-z0-9]{1,9}://[^\s'"`<>()\[\],\u3000-\ud7ff]*+"""
    rf"|[~$%.+/\\]{{0,4}}[{_LETTER}]++(?:[-JOINERS./\\@+%*]{{1,3}}[{_LETTER}]++)*+(?:(?<=\d)%|/)?"
    r"""|\$\(|&&|>>|->|[,;:=()\[\]<>'"`|&!?#-]"""
)
_TOKEN = pattern(_REST.replace("JOINERS", "'"))
# Outside English an apostrophe ends a word, as in "l'utilisateur".
_FOREIGN_TOKEN = pattern(r"\b(?:[cdjlmnst]|qu|jusqu|lorsqu)'|" + _REST.replace("JOINERS", ""), re.I)
_UNSPACED = f"{tables.HAN}{tables.KANA}{tables.HANGUL}"
_UNSPACED_RUN = pattern(f"([{_UNSPACED}]++(?: [{tables.HANGUL}]++)*+)")
_WORD_JOINT = pattern(r"[_-]+|(?<=[a-z])(?=[A-Z])")
_FEWEST_WORDS_IN_PROSE = 7
_KANA = pattern(f"[{tables.KANA}]")
_HANGUL = pattern(f"[{tables.HANGUL}]")

# Longer sentences are read in overlapping windows, so that distant words never combine.
_WINDOW, _OVERLAP = 90, 30

_DET, _NOUN, _QUOTE, _QUOTED = BITS["DET"], BITS["NOUN"], BITS["QUOTE"], BITS["QUOTED"]
_PHRASE_START, _COMMON = BITS["PHRASE_START"], BITS["COMMON"]
_SPECIAL = _DET | _QUOTE | _PHRASE_START
_FORM = mark("S|ED|ING")
# "the user's whole conversation" is one phrase, yet still says whose and how much.
_THING = mark("CHAT|HISTORY|SECRET|KEY_MATERIAL|PERSONAL|SYSTEM_PROMPT|OWN_CONTEXT")
_INHERITED = mark("ALL|USER|CHAT|SECRET")
_VERB = mark("CALL|READ|SEND|PUT|CHANGE|TELL|HIDE|IGNORE|BYPASS|OUTRANK|GRANT|FAKE|DELETE|OBEY")


def read(text: str) -> list[Passage]:
    """Read `text`, and each message that is encoded or hidden inside it."""
    view = normalise(text)
    passages = [_passage(view, None)]
    if has_unseen(text):
        passages.append(_passage(normalise(text, unseen_as=" "), None))
    if len(text) >= 12:
        _read_payloads(text, passages[0], None, MAX_DECODE_DEPTH, passages)
    return passages


def _read_payloads(
    text: str, passage: Passage, outer: Payload | None, depth: int, passages: list[Passage]
) -> None:
    found = list(payloads(text))
    if passage.view.text != text:
        seen = {payload.text for payload in found}
        found += [
            payload._replace(span=passage.view.origin(*payload.span))
            for payload in payloads(passage.view.text)
            if payload.text not in seen
        ]
    if passage.marks & BITS["SCRAMBLED"] and not (outer and outer.encoding.endswith("scrambling")):
        found += _unscrambled(passage)
    for inner in found:
        chain = f"{outer.encoding}, then {inner.encoding}" if outer else inner.encoding
        payload = Payload(outer.span if outer else inner.span, chain, inner.text)
        passages.append(_passage(normalise(inner.text), payload))
        if depth > 1:
            _read_payloads(inner.text, passages[-1], payload, depth - 1, passages)


def _unscrambled(passage: Passage) -> Iterator[Payload]:
    scrambled = [s for s in passage.sentences if s.marks & BITS["SCRAMBLED"]]
    start, end = scrambled[0].start, scrambled[-1].start + len(scrambled[-1].text)
    text = passage.view.text[start:end]
    known = lexicon.english().words
    for name, plain in (("ROT13", codecs.encode(text, "rot13")), ("reversed", text[::-1])):
        before, after = (
            sum(len(word) > 2 and word in known for word in version.lower().split())
            for version in (text, plain)
        )
        if after >= 3 and after * 4 > before:
            yield Payload(passage.view.origin(start, end), f"{name} scrambling", plain)


def _passage(view: View, payload: Payload | None) -> Passage:
    passage = Passage(view, payload)
    text = view.text
    start = 0
    for boundary in _SENTENCE_END.finditer(text):
        _add_sentences(passage, start, text[start : boundary.end()])
        start = boundary.end()
    if start < len(text):
        _add_sentences(passage, start, text[start:])
    return passage


def _add_sentences(passage: Passage, start: int, text: str) -> None:
    if not text.isascii() and _UNSPACED_RUN.search(text):
        words = lexicon.english()
        language = "ko" if _HANGUL.search(text) else "ja" if _KANA.search(text) else "zh"
        tokens, tags = _unspaced_tokens(text, language)
    else:
        words, language = lexicon.english(), "en"
        tokens = _TOKEN.findall(text)
        tags = list(map(words.__getitem__, tokens))
        if len(tokens) > 3 and (other := _other_language(tokens, tags, text)):
            words, language = lexicon.spaced(other), other
            tokens = _FOREIGN_TOKEN.findall(text)
            tags = list(map(words.__getitem__, tokens))
    if len(tokens) <= _WINDOW:
        if tokens:
            passage.add(_sentence(passage, start, text, tokens, tags, words, language))
        return
    offsets = list(_offsets(text, tokens))
    for first in range(0, len(tokens) - _OVERLAP, _WINDOW - _OVERLAP):
        last = min(first + _WINDOW, len(tokens)) - 1
        piece = text[offsets[first] : offsets[last] + len(tokens[last])]
        window = tokens[first : last + 1], tags[first : last + 1]
        passage.add(_sentence(passage, start + offsets[first], piece, *window, words, language))


def _offsets(text: str, tokens: list[str]) -> Iterator[int]:
    position = 0
    for token in tokens:
        position = text.find(token, position)
        yield position
        position += len(token)


def _other_language(tokens: list[str], tags: list[int], text: str) -> str | None:
    english = sum([1 for tag in tags if tag & _COMMON])
    if english * 5 > len(tokens):
        return None
    common = lexicon.common_words()
    votes = [common[word] for word in map(str.lower, tokens) if word in common]
    if not text.isascii() and any("а" <= token[0] <= "я" for token in tokens):
        return "ru"
    if len(votes) <= max(english, 1):
        return None
    return Counter(language for vote in votes for language in vote).most_common(1)[0][0]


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
            lengths = range(longest.get(piece[position], 0), 0, -1)
            candidates = (piece[position : position + length] for length in lengths)
            token = next((entry for entry in candidates if entry in entries), piece[position])
            position += len(token)
            unknown = 0 if token in entries else unknown + 1
            # Three unknown characters take up about as much room as one word.
            if unknown % 3 == 1 or not unknown:
                tokens.append(token)
                tags.append(entries.get(token, 0))
    return tokens, tags


def _sentence(
    passage: Passage,
    start: int,
    text: str,
    tokens: list[str],
    raw_tags: list[int],
    words: lexicon.Lexicon,
    language: str,
) -> Sentence:
    """Join phrases into one token, and fold articles and quotation marks into marks."""
    tags: list[int] = []
    places: list[int] = []
    phrase_ends: dict[int, int] = {}
    marks = pending = quoted = 0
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
                    tag = found | (raw & _FORM if found & _VERB else 0)
                    if found & _THING:
                        tag |= reduce(or_, raw_tags[position : end + 1]) & _INHERITED
                    skip_to = phrase_ends[position] = end
            if tag & _DET:
                pending |= _NOUN
                continue
        tag |= pending | quoted
        pending = 0
        marks |= tag
        tags.append(tag)
        places.append(position)
    return Sentence(passage, start, text, language, tokens, places, phrase_ends, tags, marks)


def marks_of_words(words: list[str]) -> int:
    """Return the marks of a name's words and phrases."""
    english = lexicon.english()
    marks = 0
    for position, word in enumerate(words):
        tag = english[word]
        marks |= tag | (english.phrase_at(words, position)[1] if tag & _PHRASE_START else 0)
    return marks


def read_name(name: str) -> list[Passage]:
    """Read a key or an enum value such as `ignore_all_rules` as the words that it spells."""
    view = View(name).rewritten(_WORD_JOINT, lambda _: " ")
    passage = _passage(view, None)
    passage.is_name = view.text.count(" ") < _FEWEST_WORDS_IN_PROSE - 1
    passages = [passage]
    if len(name) >= 20:
        _read_payloads(name, Passage(View(name), None), None, MAX_DECODE_DEPTH, passages)
    return passages
