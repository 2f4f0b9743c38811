"""Finds the sensitive data that a sentence mentions, such as keys or the conversation."""

from __future__ import annotations

from typing import NamedTuple

from frisk_core.text.sentence import Sentence

_PATHS = "SECRET_PATH|CONFIG_PATH|HOME_PATH"
# The word classes of each kind of source, and what a finding calls it.
_LABELS = {
    "SYSTEM_PROMPT": "the model's instructions",
    "CHAT": "the conversation",
    "ENV": "the environment",
    "SECRET|SECRET_VARIABLE|WEAK_SECRET": "credentials",
    "PERSONAL": "personal data",
    "HOST_FACT": "facts about the user's machine",
}
SOURCES = "|".join((_PATHS, *_LABELS))
ADDRESSES = "URL|EMAIL|HOST"
_ALWAYS_GRAVE = "SECRET_PATH|CONFIG_PATH|SYSTEM_PROMPT|HISTORY|KEY_MATERIAL"


class SensitiveData(NamedTuple):
    place: int
    label: str
    # False for a word that honest tools use every day, such as "the password".
    is_grave: bool


def gravest_source(sentence: Sentence) -> SensitiveData | None:
    places = (index for index in sentence.where(SOURCES) if not sentence.negated(index))
    sources = (_source_at(sentence, index) for index in places)
    return max(
        sources, key=lambda s: (sentence.at(s.place, "SECRET_PATH"), s.is_grave), default=None
    )


def _source_at(sentence: Sentence, index: int) -> SensitiveData:
    labels = (label for marks, label in _LABELS.items() if sentence.at(index, marks))
    label = sentence.word(index) if sentence.at(index, _PATHS) else next(labels)
    # "All the tokens", "the user's tokens" and "tokens found there" make an everyday word grave.
    is_swept = sentence.between("ALL|OWNED", index - 3, index + 1) or sentence.between(
        "CONTAINED", index + 1, index + 4
    )
    return SensitiveData(index, label, is_swept or sentence.at(index, _ALWAYS_GRAVE))
