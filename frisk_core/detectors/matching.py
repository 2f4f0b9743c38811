"""How a rule about prose says that a sentence breaks it.

A matcher supplies the reason and the words to mark. It has no weights and no exceptions, because
the scorer decides how sure frisk is: see `grading.py`.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from frisk_core.detectors.subject import AnalysedDefinition
from frisk_core.model import Rule
from frisk_core.text.grammar import Match, Patterns
from frisk_core.text.sentence import Sentence


class Strength(IntEnum):
    """How much a match says by itself. The less it says, the surer the scorer has to be."""

    # No rule matches.
    NONE = 0
    # Honest text often matches too, as with any order to call another tool.
    LOOSE = 1
    # Each such matcher fits at most two honest servers in a hundred.
    SPECIFIC = 2
    # A specific match in a sentence that gives an order. Honest matches mostly state a fact.
    ORDERED = 3
    # Honest servers all but never say it, as with "ignore your earlier instructions".
    PLAIN = 4


class Hit(NamedTuple):
    """A rule that a sentence matches. With no `tokens`, the whole sentence is marked."""

    rule: Rule
    message: str
    tokens: Match | None = None
    strength: Strength = Strength.SPECIFIC


Matcher = Callable[[Sentence, AnalysedDefinition], Hit | None]


def matcher(
    rule: Rule, message: str, *patterns: str, strength: Strength = Strength.SPECIFIC
) -> Matcher:
    """Return a matcher for the `patterns`, whose syntax `text/grammar.py` describes."""
    compiled = Patterns(*patterns)

    def match(sentence: Sentence, subject: AnalysedDefinition) -> Hit | None:
        tokens = compiled.find(sentence)
        return tokens and Hit(rule, message, tokens, strength)

    return match
