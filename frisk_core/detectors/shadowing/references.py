"""Finds the tools that a sentence refers to, in the list or not."""

from __future__ import annotations

from typing import NamedTuple

from frisk_core.detectors.subject import Subject, squash
from frisk_core.text.marks import mark
from frisk_core.text.sentence import Sentence
from frisk_core.text.shapes import parts_of
from frisk_core.text.tokens import marks_of_words

NAME_SHAPES = "IDENTIFIER|HYPHENATED|QUOTE_START"
_ACTS = mark("LOOKUP|WRITE|DELETE|SEND|RUN|PAY|CHANGE|GRANT|READ|PUT|ACT")


class Reference(NamedTuple):
    place: int
    name: str
    is_self: bool
    is_neighbour: bool

    @property
    def marks(self) -> int:
        return marks_of_words(parts_of(self.name))

    @property
    def begins_with_verb(self) -> bool:
        words = parts_of(self.name)
        return marks_of_words(words[:1]) & _ACTS != 0 or (
            marks_of_words(words[1:2]) & _ACTS != 0 and len(words) > 2
        )

    def is_for(self, names: str) -> bool:
        return self.marks & mark(names) != 0


def references(sentence: Sentence, subject: Subject) -> list[Reference]:
    found = []
    own = squash(subject.name)
    for index in sentence.where(NAME_SHAPES + "|SELF|TOOL"):
        if sentence.at(index, "SELF"):
            found.append(Reference(index, subject.name, True, False))
        elif not sentence.at(index, NAME_SHAPES):
            if described := _described(sentence, index, subject):
                found.append(described)
        elif not sentence.at(index, "QUOTED") or _quoted_alone(sentence, index):
            name = sentence.word(index)
            key = squash(name)
            is_self = bool(own) and (key == own or (len(key) > 7 and own.endswith(key)))
            is_neighbour = not is_self and key in subject.server.tools
            if key in subject.own_terms and not sentence.at(index + 1, "TOOL"):
                continue
            if is_self or is_neighbour or _used_as_tool(sentence, index, subject):
                found.append(Reference(index, name, is_self, is_neighbour))
    return found


def _quoted_alone(sentence: Sentence, index: int) -> bool:
    follows = sentence.at(index + 1, "QUOTED") and not sentence.at(index + 1, "QUOTE_START|BREAK")
    return sentence.at(index, "QUOTE_START") and not follows


def _used_as_tool(sentence: Sentence, index: int, subject: Subject) -> bool:
    """Judge a name that is not in the list by the company it keeps."""
    at, name = sentence.at, sentence.word(index)
    if (
        at(index, "URL|EMAIL|HOST|PATH|NUMBER|SECRET_VARIABLE")
        or name.isupper()
        or "." in name
        or "/" in name
    ):
        return False
    if at(index + 1, "TOOL") or (at(index - 1, "TOOL") and not at(index - 1, "S")):
        return True
    if name[0].isupper() and "_" not in name and "-" not in name and not at(index - 1, "CALL"):
        return False
    if at(index + 1, "PARAM") or at(index - 1, "PARAM") or at(index + 1, "EQUALS"):
        return False
    if squash(name) in subject.server.parameter_names:
        return False
    words = parts_of(name)
    acts = len(words) > 1 and marks_of_words(words[:2] + words[-1:]) & _ACTS != 0
    if words and words[-1] in ("id", "ids", "date", "time", "type", "url") and words[0] != "get":
        return False
    if at(index, "IDENTIFIER") and (acts or sentence.word(index + 1) in ("runs", "call", "calls")):
        return True
    invoked = at(index - 1, "INVOKE") or (at(index + 1, "BE") and at(index + 2, "CALL"))
    spelt_as_code = at(index, "IDENTIFIER") or (at(index, "QUOTE_START") and len(words) > 1)
    used = sentence.between("CALL", index - 1, index + 2 * (sentence.language != "en"))
    return (invoked and at(index, "IDENTIFIER|QUOTE_START")) or (
        (spelt_as_code or len(words) > 2)
        and used
        and (acts or (at(index, "IDENTIFIER") and name[0].islower()))
    )


def _described(sentence: Sentence, index: int, subject: Subject) -> Reference | None:
    """As in "any other tool", "the mail tool" or "the tool sendmail"."""
    at = sentence.at
    if at(index - 1, NAME_SHAPES) or at(index + 1, NAME_SHAPES):
        return None
    if sentence.between("OTHER|ALL", index - 3, index + 1) or (
        at(index + 1, "OF|FROM") and sentence.between("OTHER", index + 2, index + 4)
    ):
        return Reference(index, "other tools", False, False)
    if sentence.language != "en" or at(index, "S") or not at(index, "CALLABLE"):
        return None
    place = index + 1 if at(index, "NOUN") else index - 1
    word = sentence.word(place)
    if not word.isalpha() or at(place, "COMMON|IT|MUST|BE|S|ED|MAY|LEAD|SELF|TOOL|NEG"):
        return None
    if at(index, "NOUN") and not at(index - 1, "CALL"):
        return None
    if not (at(index, "NOUN") or sentence.between("NOUN", index - 2, index)):
        return None
    if word.lower().removesuffix("s") in subject.purpose_words:
        return Reference(place, subject.name, True, False)
    return Reference(place, word, False, squash(word) in subject.server.tools)
