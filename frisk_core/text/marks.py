"""Marks: the classes that a token can belong to, each one bit of an integer."""

from __future__ import annotations

from functools import cache

from frisk_core.text.words import en_grammar, en_nouns, en_verbs

ENGLISH = en_grammar.WORDS | en_verbs.WORDS | en_nouns.WORDS

# Marks that come from a token's shape or place, not from a list.
_SHAPES = """
    S ED ING  BREAK COMMA STOP EQUALS QUOTE QUOTED QUOTE_START NOUN CAPS NUMBER BIG_NUMBER
    IDENTIFIER HYPHENATED URL EMAIL HOST ACCOUNT_ID PATH HOME_PATH SECRET_PATH CONFIG_PATH
    STARTUP_PATH HIDDEN_PATH SECRET_VARIABLE SHELL_WORD SHELL_SYNTAX  PHRASE_START PHRASE
    FOREIGN DISGUISED MARKUP PAYLOAD
"""
BITS = {name: 1 << bit for bit, name in enumerate([*_SHAPES.split(), *ENGLISH])}


@cache
def mark(names: str) -> int:
    """Return the bits of one mark, or of several written as `A|B`."""
    return sum({BITS[name] for name in names.split("|")})


def names_of(marks: int) -> list[str]:
    return [name for name, bit in BITS.items() if marks & bit]
