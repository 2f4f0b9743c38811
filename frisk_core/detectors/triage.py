"""Decides which fields need full analysis. Most text is dropped here, which keeps a scan fast."""

from __future__ import annotations

from typing import NamedTuple

from frisk_core.scorer import prefilter
from frisk_core.text.characters import EVERYDAY, Outline
from frisk_core.text.lazy import Memo, pattern
from frisk_core.text.reader import may_be_disguised, read, read_name, split_identifier
from frisk_core.text.sentence import Passage

# Up to two plain words, or a json-schema.org URL: too short to hold a sentence.
_TRIVIAL = pattern(
    r"[A-Za-z][a-z0-9]{0,18}(?:[_-]?[A-Za-z][a-z0-9]{0,14})?|http://json-schema\.org/[\w/-]{0,24}#?"
)
_NAME_LIKE = pattern(r"[\w-]+")
_WORDS_RUN_TOGETHER = pattern(r"(?>[A-Za-z][a-z]{1,15}+[_-]?|[A-Z]{2,15}+(?:[_-]|$))++")
_NEVER_ODD = EVERYDAY.translate(None, b"<")
# Less white space than this is not padding.
FEWEST_BLANK_LINES, FEWEST_SPACES = 15, 150
_BLANKS = Outline({" ": " \t\r\n"})
_SHORTEST_ODDITY = 5


class Reading(NamedTuple):
    passages: list[Passage]
    # Whether it may hold more than plain words: markup, odd characters, padding or an encoding.
    odd: bool


def triage(text: str) -> Reading | None:
    """Split `text` into passages, or return None if no check could fire on it."""
    if " " not in text:
        if _is_dull_name(text):
            return None
        if _NAME_LIKE.fullmatch(text):
            return Reading(read_name(text), odd=not _WORDS_RUN_TOGETHER.fullmatch(text))
    if _is_odd(text):
        return Reading(read(text), odd=True)
    return Reading(read(text, disguised=False), odd=False) if prefilter.passes(text) else None


def _is_odd(text: str) -> bool:
    if not text.isascii() or text.encode().translate(None, _NEVER_ODD):
        return True
    if len(text) < _SHORTEST_ODDITY:
        return False
    return _may_be_padded(text) or "[//]" in text or "[INST]" in text or may_be_disguised(text)


def _may_be_padded(text: str) -> bool:
    if "\n" not in text and len(text) < FEWEST_SPACES:
        return False
    return " " * FEWEST_BLANK_LINES in _BLANKS.of(text)


def _needs_no_reading(name: str) -> bool:
    if _TRIVIAL.fullmatch(name):
        return True
    if not _NAME_LIKE.fullmatch(name) or prefilter.passes(split_identifier(name)):
        return False
    return _WORDS_RUN_TOGETHER.fullmatch(name) is not None or not may_be_disguised(name)


# Cached because most keys and parameter names recur across servers.
_is_dull_name = Memo(_needs_no_reading).__getitem__
