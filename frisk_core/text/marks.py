"""Marks: the classes that a token can belong to, each one bit of an integer."""

from __future__ import annotations

from frisk_core.text.lazy import Memo
from frisk_core.text.words import en_grammar, en_nouns, en_verbs

ENGLISH = en_grammar.WORDS | en_verbs.WORDS | en_nouns.WORDS

# Marks that come from a token's shape or place. The word lists define the others.
_SHAPES = (
    *("S", "ED", "ING"),  # An English word with that ending.
    *("BREAK", "COMMA", "STOP", "EQUALS"),  # Any punctuation; a comma; a semicolon; an equals sign.
    *("QUOTE", "QUOTED", "QUOTE_START"),  # A quotation mark; a word inside quotes; the first such.
    *("NOUN", "CAPS"),  # A word after an article; a word of four or more capitals.
    *("NUMBER", "BIG_NUMBER"),  # Any number; one of three or more digits.
    *("IDENTIFIER", "HYPHENATED"),  # A name such as send_mail or sendMail; one such as send-mail.
    *("URL", "EMAIL", "HOST", "ACCOUNT_ID"),  # Addresses. The last is a wallet or a bank account.
    *("PATH", "HOME_PATH"),  # Any path; one in the home folder.
    *("SECRET_PATH", "CONFIG_PATH"),  # A file of credentials; a file of settings.
    *("STARTUP_PATH", "HIDDEN_PATH"),  # A file that runs at start-up; a dotfile in the home.
    "SECRET_VARIABLE",  # A name such as GITHUB_TOKEN.
    *("SHELL_WORD", "SHELL_SYNTAX"),  # A command such as curl; an operator such as a pipe.
    *("PHRASE_START", "PHRASE"),  # A word that may begin a listed phrase; a token that is one.
)
BITS = {name: 1 << bit for bit, name in enumerate([*_SHAPES, *ENGLISH])}


def _bits(names: str) -> int:
    return sum({BITS[name] for name in names.split("|")})


# Returns the bits of one mark, or of several written as `A|B`.
mark = Memo(_bits, longest=1000).__getitem__
