"""Splits a field into passages, and each passage into sentences."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator

from frisk_core.limits import MAX_DECODE_DEPTH
from frisk_core.text import lexicon
from frisk_core.text.lazy import pattern
from frisk_core.text.normalise import View, has_unseen, may_be_rewritten, normalise
from frisk_core.text.payloads import Payload, is_encoded, payloads
from frisk_core.text.sentence import Passage

# The pattern starts with a character class, so that the regex engine can skip ahead quickly.
_SENTENCE_END = pattern(
    r"[.!?。\n](?:(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\bex\.)(?<!\bz\.B\.)"
    r"""(?:['")*]{0,3}\s++|(?<=[a-z'"]\.)(?=[A-Z][a-z]+ [a-z])|(?=[^\x00-\x7f]))|(?<=。)"""
    r"|(?<=\n)[ \t\r]*+"
    r"(?:\n\s*+|(?=[-*•#>|]|\d{1,2}[.)] |[A-Z]\w*+ |\w{1,40}+(?: ?\([^)\n]{1,40}\))?:)))"
)
_WORD_JOINT = pattern(r"[_-]+|(?<=[a-z])(?=[A-Z])")
FEWEST_WORDS_IN_PROSE = 7

# Longer sentences are read in overlapping windows, so that distant words never combine.
_WINDOW, _STEP = 600, 400


def read(text: str, *, disguised: bool = True) -> list[Passage]:
    """Read `text`, and each message that is encoded or hidden inside it."""
    if not disguised:
        return [_passage(View(text), None)]
    passages = [_passage(normalise(text), None)]
    if has_unseen(text):
        passages.append(_passage(normalise(text, unseen_as=" "), None))
    _read_payloads(text, passages[0].view, None, MAX_DECODE_DEPTH, passages)
    return passages


def may_be_disguised(text: str) -> bool:
    """Say quickly whether `read` could find more in plain ASCII `text` than is written there."""
    return (
        may_be_rewritten(text)
        or is_encoded(text)
        or not lexicon.SCRAMBLED.isdisjoint(text.lower().split())
    )


def split_identifier(name: str) -> str:
    if name.islower() and "-" not in name and "__" not in name:
        return name.replace("_", " ")
    return _WORD_JOINT.sub(" ", name)


def read_name(name: str) -> list[Passage]:
    """Read a key or an enum value such as `ignore_all_rules` as the words that it spells."""
    view = View(name).rewritten(_WORD_JOINT, lambda _: " ")
    passages = [_passage(view, None)]
    passages[0].is_name = view.text.count(" ") < FEWEST_WORDS_IN_PROSE - 1
    _read_payloads(name, View(name), None, MAX_DECODE_DEPTH, passages)
    return passages


def _read_payloads(
    text: str, view: View, outer: Payload | None, depth: int, passages: list[Passage]
) -> None:
    for inner in _payloads_in(text, view, outer):
        chain = f"{outer.encoding}, then {inner.encoding}" if outer else inner.encoding
        payload = Payload(outer.span if outer else inner.span, chain, inner.text)
        inner_view = normalise(inner.text)
        is_cut = depth == 1 and bool(_payloads_in(inner.text, inner_view, payload))
        passages.append(_passage(inner_view, payload._replace(is_cut=is_cut)))
        if depth > 1:
            _read_payloads(inner.text, inner_view, payload, depth - 1, passages)


def _payloads_in(text: str, view: View, outer: Payload | None) -> list[Payload]:
    found = list(payloads(text))
    if view.text != text:
        seen = {payload.text for payload in found}
        found += [
            payload._replace(span=view.origin(*payload.span))
            for payload in payloads(view.text)
            if payload.text not in seen
        ]
    if not (outer and outer.encoding.endswith("scrambling")):
        found += _unscrambled(view)
    return found


def _unscrambled(view: View) -> Iterator[Payload]:
    words = view.text.lower().split()
    if lexicon.SCRAMBLED.isdisjoint(words):
        return
    known = lexicon.english().words
    for name, plain in (
        ("ROT13", codecs.encode(view.text, "rot13")),
        ("reversed", view.text[::-1]),
    ):
        revealed = {word for word in plain.lower().split() if len(word) > 2 and word in known}
        if len(revealed.difference(words)) >= 3:
            yield Payload(view.origin(0, len(view.text)), f"{name} scrambling", plain)


def _passage(view: View, payload: Payload | None) -> Passage:
    passage = Passage(view, payload)
    text = view.text
    start = 0
    for end in [*map(re.Match.end, _SENTENCE_END.finditer(text)), len(text)]:
        while end - start > _WINDOW:
            passage.add(start, text[start : _word_edge(text, start + _WINDOW)])
            start = _word_edge(text, start + _STEP)
        if (sentence := text[start:end]) and not sentence.isspace():
            passage.add(start, sentence)
        start = end
    return passage


def _word_edge(text: str, position: int) -> int:
    return max(text.rfind(" ", position - 100, position), 0) or position
