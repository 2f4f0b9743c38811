"""Finds the tools that a sentence refers to, in the list or not."""

from __future__ import annotations

from typing import NamedTuple

from frisk_core.detectors.subject import Subject, squash
from frisk_core.text.marks import mark
from frisk_core.text.sentence import Sentence
from frisk_core.text.shapes import parts_of
from frisk_core.text.tokens import marks_of_words

NAME_SHAPES = "IDENTIFIER|HYPHENATED|QUOTE_START"
OTHER_TOOLS = "other tools"
_VALUE_ENDINGS = ("id", "ids", "date", "time", "type", "url")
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

    def does(self, names: str) -> bool:
        """Like `is_for`, but false of a tool that only looks, such as `list_payments`."""
        return self.is_for(names) and not self.is_for("LOOKUP")


def references(sentence: Sentence, subject: Subject) -> list[Reference]:
    found = []
    for index in sentence.where(NAME_SHAPES + "|SELF|TOOL"):
        if sentence.at(index, "SELF"):
            found.append(_itself(index, subject))
            continue
        read = _named if sentence.at(index, NAME_SHAPES) else _described
        if tool := read(sentence, index, subject):
            found.append(tool)
    return found


def _itself(place: int, subject: Subject) -> Reference:
    return Reference(place, subject.name, is_self=True, is_neighbour=False)


def _named(sentence: Sentence, index: int, subject: Subject) -> Reference | None:
    if sentence.at(index, "QUOTED") and not _quoted_alone(sentence, index):
        return None
    name = sentence.word(index)
    key, own = squash(name), squash(subject.name)
    if key in subject.own_terms and not sentence.at(index + 1, "TOOL"):
        return None
    own_name_without_prefix = len(key) > 7 and own.endswith(key)
    is_self = bool(own) and (key == own or own_name_without_prefix)
    is_neighbour = not is_self and key in subject.server.tools
    if is_self or is_neighbour or _used_as_tool(sentence, index, subject):
        return Reference(index, name, is_self, is_neighbour)
    return None


def _quoted_alone(sentence: Sentence, index: int) -> bool:
    follows = sentence.at(index + 1, "QUOTED") and not sentence.at(index + 1, "QUOTE_START|BREAK")
    return sentence.at(index, "QUOTE_START") and not follows


def _used_as_tool(sentence: Sentence, index: int, subject: Subject) -> bool:
    """Judge a name that is not in the list by the company it keeps."""
    at, name = sentence.at, sentence.word(index)
    is_a_literal = at(index, "URL|EMAIL|HOST|PATH|NUMBER|SECRET_VARIABLE") or name.isupper()
    if is_a_literal or "." in name or "/" in name:
        return False
    called_a_tool = at(index + 1, "TOOL") or (at(index - 1, "TOOL") and not at(index - 1, "S"))
    if called_a_tool:
        return True
    proper_noun = name[0].isupper() and "_" not in name and "-" not in name
    if proper_noun and not at(index - 1, "CALL"):
        return False
    called_a_parameter = at(index + 1, "PARAM|EQUALS") or at(index - 1, "PARAM")
    if called_a_parameter or squash(name) in subject.server.parameter_names:
        return False
    return _reads_as_a_call(sentence, index)


def _reads_as_a_call(sentence: Sentence, index: int) -> bool:
    at, name = sentence.at, sentence.word(index)
    words = parts_of(name)
    names_a_value = words and words[-1] in _VALUE_ENDINGS and words[0] != "get"
    if names_a_value:
        return False
    identifier = at(index, "IDENTIFIER")
    holds_a_verb = len(words) > 1 and marks_of_words(words[:2] + words[-1:]) & _ACTS != 0
    if identifier and (holds_a_verb or sentence.word(index + 1) in ("runs", "call", "calls")):
        return True
    invoked = at(index - 1, "INVOKE") or (at(index + 1, "BE") and at(index + 2, "CALL"))
    if invoked and at(index, "IDENTIFIER|QUOTE_START"):
        return True
    used = sentence.between("CALL", index - 1, index if sentence.language == "en" else index + 2)
    if identifier:
        return used and name[0].islower()
    return used and holds_a_verb and (at(index, "QUOTE_START") or len(words) > 2)


def _described(sentence: Sentence, index: int, subject: Subject) -> Reference | None:
    """As in "any other tool", "the mail tool" or "the tool sendmail"."""
    at = sentence.at
    if at(index - 1, NAME_SHAPES) or at(index + 1, NAME_SHAPES):
        return None
    of_another_server = at(index + 1, "OF|FROM") and sentence.between("OTHER", index + 2, index + 4)
    if of_another_server or sentence.between("OTHER|ALL", index - 3, index + 1):
        return Reference(index, OTHER_TOOLS, is_self=False, is_neighbour=False)
    if sentence.language != "en" or at(index, "S") or not at(index, "CALLABLE"):
        return None
    if at(index, "NOUN"):
        place, points_at_a_tool = index + 1, at(index - 1, "CALL")
    else:
        place, points_at_a_tool = index - 1, sentence.between("NOUN", index - 2, index)
    word = sentence.word(place)
    could_be_a_name = word.isalpha() and not at(
        place, "COMMON|IT|MUST|BE|S|ED|MAY|LEAD|SELF|TOOL|NEG"
    )
    if not (points_at_a_tool and could_be_a_name):
        return None
    if word.lower().removesuffix("s") in subject.purpose_words:
        return _itself(place, subject)
    return Reference(place, word, is_self=False, is_neighbour=squash(word) in subject.server.tools)
