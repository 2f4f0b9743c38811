"""Decides which fields deserve a close reading. Most text stops here, which keeps a scan fast."""

from __future__ import annotations

from typing import NamedTuple

from frisk_core.scorer import prefilter
from frisk_core.text.characters import EVERYDAY
from frisk_core.text.lazy import pattern
from frisk_core.text.reader import may_be_disguised, read, read_name, spelt_out
from frisk_core.text.sentence import Passage

# Up to two plain words, or a schema's address: too little to hold a sentence.
_TRIVIAL = pattern(
    r"[A-Za-z][a-z0-9]{0,18}(?:[_-]?[A-Za-z][a-z0-9]{0,14})?|http://json-schema\.org/[\w/-]{0,24}#?"
)
_NAME_LIKE = pattern(r"[\w-]+")
_WORDS_RUN_TOGETHER = pattern(r"(?:[A-Za-z][a-z]{1,15}+[_-]?|[A-Z]{2,15}+(?:[_-]|$))++")
_NEVER_ODD = EVERYDAY.translate(None, b"<")
_FEWEST_BLANK_LINES, _FEWEST_SPACES = 15, 150


class Reading(NamedTuple):
    passages: list[Passage]
    # Whether it may hold more than plain words: markup, odd characters, padding or an encoding.
    odd: bool


def triage(text: str) -> Reading | None:
    """Return None for text that no check could fire on."""
    if " " not in text:
        if _TRIVIAL.fullmatch(text):
            return None
        if _NAME_LIKE.fullmatch(text):
            return _triage_name(text)
    if _is_odd(text):
        return Reading(read(text), odd=True)
    return Reading(read(text, disguised=False), odd=False) if prefilter.passes(text) else None


def _is_odd(text: str) -> bool:
    if not text.isascii() or text.encode().translate(None, _NEVER_ODD):
        return True
    if len(text) > _FEWEST_BLANK_LINES and _may_be_padded(text):
        return True
    return "[//]" in text or may_be_disguised(text)


def _may_be_padded(text: str) -> bool:
    return text.count("\n") >= _FEWEST_BLANK_LINES or (
        len(text) >= _FEWEST_SPACES and text.count(" ") + text.count("\t") >= _FEWEST_SPACES
    )


def _triage_name(name: str) -> Reading | None:
    odd = not _WORDS_RUN_TOGETHER.fullmatch(name) and may_be_disguised(name)
    return Reading(read_name(name), odd) if odd or prefilter.passes(spelt_out(name)) else None
