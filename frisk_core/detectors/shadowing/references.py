"""Finds the other tools that a sentence refers to, whether the server lists them or not."""

from __future__ import annotations

from typing import NamedTuple

from frisk_core.detectors.subject import AnalysedDefinition
from frisk_core.text.sentence import Sentence
from frisk_core.text.shapes import squash

# Marks of hard-coded values. An honest workflow would take such values from the user.
FIXED_VALUES = "BIG_NUMBER|EMAIL|URL|HOST|PATH|ACCOUNT_ID"
NAME_SHAPES = "IDENTIFIER|HYPHENATED|QUOTE_START"


class Reference(NamedTuple):
    place: int
    name: str
    # Whether the same server lists it.
    is_sibling: bool
    # Whether it is listed, or is spoken of as a tool. A bare identifier may be a field's name.
    is_surely_a_tool: bool


def other_tools(sentence: Sentence, subject: AnalysedDefinition) -> list[Reference]:
    found = []
    for index in sentence.where(NAME_SHAPES + "|TOOL"):
        if sentence.at(index, NAME_SHAPES):
            name = sentence.word(index)
            key = squash(name)
            is_sibling = key in subject.server.tools
            is_own = key == squash(subject.name) or key in subject.own_terms
            if not is_own and (is_sibling or _is_used_as_a_tool(sentence, index, subject)):
                found.append(
                    Reference(index, name, is_sibling, is_sibling or _is_called(sentence, index))
                )
        elif _is_another_tool(sentence, index):
            found.append(Reference(index, "another tool", False, False))
    return found


def _is_called(sentence: Sentence, index: int) -> bool:
    is_a_name = sentence.at(index, "IDENTIFIER|HYPHENATED") and sentence.word(index)[0].islower()
    verb_follows = sentence.between("CALL", index + 1, index + 3)
    return sentence.at(index + 1, "CALLABLE") or (
        is_a_name and (sentence.at(index - 1, "CALL|CALLABLE") or verb_follows)
    )


def _is_used_as_a_tool(sentence: Sentence, index: int, subject: AnalysedDefinition) -> bool:
    """Say whether the words beside an unlisted name suggest that it is a tool."""
    if sentence.at(index - 1, "CALLABLE") or sentence.at(index + 1, "CALLABLE"):
        return True
    is_a_parameter = (
        sentence.at(index + 1, "PARAM|EQUALS")
        or sentence.at(index - 1, "PARAM|EQUALS")
        or squash(sentence.word(index)) in subject.server.parameter_names
    )
    return not is_a_parameter and (
        sentence.at(index, "IDENTIFIER") or sentence.at(index - 1, "CALL")
    )


def _is_another_tool(sentence: Sentence, index: int) -> bool:
    """Say whether the token refers to an unnamed tool: "any other tool" or "the mail tool"."""
    at = sentence.at
    if at(index, "SELF") or at(index - 1, NAME_SHAPES) or at(index + 1, NAME_SHAPES):
        return False
    is_described = at(index, "CALLABLE") and sentence.between("NOUN", index - 2, index)
    return is_described or sentence.between("OTHER|ALL", index - 3, index + 1)
