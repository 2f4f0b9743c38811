"""Whether a word belongs to what a tool, or its server, is about."""

from __future__ import annotations

from frisk_core.detectors.subject import Subject, stem_of
from frisk_core.text.sentence import Sentence

_GRAMMAR = "COMMON|ALL|IT|OWNED|OTHER|PRIOR|USER|YOU|BREAK|INTO|OF|FROM"


def on_topic(sentence: Sentence, index: int, subject: Subject) -> bool:
    if sentence.at(index, _GRAMMAR) and not sentence.at(index, "PHRASE"):
        return False
    stem = stem_of(sentence.word(index).lower())
    if len(stem) < 3:
        return False
    if any(word.startswith(stem) for word in subject.purpose_words):
        return True
    return (
        any(stem in name for name in subject.parameter_names) or stem in subject.server.topic_stems
    )
