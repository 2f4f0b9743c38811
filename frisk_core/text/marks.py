"""Marks: the classes that a token can belong to, each one bit of an integer."""

from __future__ import annotations

from frisk_core.text.lazy import Memo
from frisk_core.text.words import en_grammar, en_nouns, en_verbs

ENGLISH = en_grammar.WORDS | en_verbs.WORDS | en_nouns.WORDS

# Marks that come from a token's shape or place, not from a list.
_SHAPES = """
    S ED ING  BREAK COMMA STOP EQUALS QUOTE QUOTED QUOTE_START NOUN CAPS NUMBER BIG_NUMBER
    IDENTIFIER HYPHENATED URL EMAIL HOST ACCOUNT_ID PATH HOME_PATH SECRET_PATH CONFIG_PATH
    STARTUP_PATH HIDDEN_PATH SECRET_VARIABLE SHELL_WORD SHELL_SYNTAX  PHRASE_START PHRASE
"""
BITS = {name: 1 << bit for bit, name in enumerate([*_SHAPES.split(), *ENGLISH])}


def _bits(names: str) -> int:
    return sum({BITS[name] for name in names.split("|")})


# Returns the bits of one mark, or of several written as `A|B`.
mark = Memo(_bits, longest=1000).__getitem__
