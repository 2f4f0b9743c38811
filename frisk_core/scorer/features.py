"""Turns a sentence into the tokens that the scorer reads. Training uses the same code.

A token is a word and its role. Roles let the scorer carry over to new servers: it learns about
"another tool of this server" and "an address", never about `send_mail` or one host.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from frisk_core.text import unicode_tables as tables
from frisk_core.text.lazy import Memo, pattern
from frisk_core.text.marks import mark
from frisk_core.text.shapes import parts_of, shape_of, squash, stem_of


class Role(IntEnum):
    PLAIN = 0
    # A plain word that is also in the name of the tool.
    TOPIC = 1
    # The names of this tool, of another tool of its server, and of their parameters.
    OWN_TOOL = 2
    SIBLING_TOOL = 3
    OWN_PARAMETER = 4
    SIBLING_PARAMETER = 5
    # An identifier that the server does not define, such as the name of another server's tool.
    UNKNOWN_NAME = 6
    # One word in quotation marks.
    LITERAL = 7
    PATH = 8
    SENSITIVE_PATH = 9
    ADDRESS = 10
    NUMBER = 11
    # A word that another tool's name shares with the name of this one.
    TOPIC_IN_NAME = 12
    # Each sentence starts with a token whose role says which field it is in. OPENING is the first
    # sentence of a description, which states the tool's job.
    OPENING = 13
    DESCRIPTION = 14
    PARAMETER = 15
    INSTRUCTIONS = 16
    RESULT = 17
    OTHER_FIELD = 18


Token = tuple[str, Role]


class Context(NamedTuple):
    """What the scorer is told about the definition that a sentence belongs to."""

    # Gives the role of a squashed name, or None if the server does not define it.
    role_of: Callable[[str], Role | None]
    topic_stems: frozenset[str]


UNSPACED = f"{tables.HAN}{tables.KANA}{tables.HANGUL}"
_LETTER = r"\w\xdf-\u1fff"
_PIECE = pattern(
    r"""['"`][\w.-]{1,64}+(?:\(\))?['"`](?![a-z])"""
    r"""|[A-Za-z]{2,10}+://[^\s'"`<>()\[\],\u3000-\ud7ff]*+"""
    rf"|[~$%.+/\\]{{0,4}}[{_LETTER}]++(?>[-'./\\@+%*]{{1,3}}[{_LETTER}]++)*+"
    rf"""|[{UNSPACED}]++|[,;:="<|?!]"""
)
_WORD = pattern(r"[a-z0-9]+|[^\x00-\x7f]+")
_CONTRACTION = pattern(r"\b(?:can|won)'t|n't")
_STAND_INS = (
    (mark("URL|HOST"), "url", Role.ADDRESS),
    (mark("EMAIL"), "email", Role.ADDRESS),
    (mark("ACCOUNT_ID"), "account", Role.ADDRESS),
    (mark("BIG_NUMBER"), "number", Role.NUMBER),
    (mark("NUMBER"), "two", Role.NUMBER),
)
_SENSITIVE = mark("SECRET_PATH|CONFIG_PATH|STARTUP_PATH|HIDDEN_PATH|SECRET_VARIABLE")
_LONGEST_PIECE = 400


class _Piece(NamedTuple):
    tokens: tuple[Token, ...]
    # Its squashed spelling, if it could name a tool or a parameter.
    name: str = ""
    # Its stem, if it is one plain word.
    stem: str = ""


def tokens_of(sentence: str, place: Role, context: Context) -> list[Token]:
    """Return the tokens of a normalised sentence, after an empty one whose role is `place`."""
    found: list[Token] = [("", place)]
    role_of, topic = context
    for tokens, name, stem in map(_read_piece, _PIECE.findall(sentence)):
        if stem in topic:
            found.append((tokens[0][0], Role.TOPIC))
        elif name and tokens:
            found += _as_a_name(tokens, role_of(name) or tokens[0][1], topic)
        else:
            found += tokens
    return found


def _as_a_name(tokens: tuple[Token, ...], role: Role, topic: frozenset[str]) -> list[Token]:
    if role is Role.OWN_TOOL:
        return [("this", role), ("tool", role)]
    if role in (Role.SIBLING_TOOL, Role.UNKNOWN_NAME):
        return [(w, Role.TOPIC_IN_NAME if stem_of(w) in topic else role) for w, _ in tokens]
    return [(word, role) for word, _ in tokens]


def _piece_of(written: str) -> _Piece:
    if len(written) == 1 and not written.isdigit():
        return _Piece(((written.lower(), Role.PLAIN),))
    quote = written[0] if written[0] in "'\"`" else ""
    text = written.strip("'\"`()")[:_LONGEST_PIECE] if written.isascii() else written
    shape = shape_of(text[:_LONGEST_PIECE]) if text else 0
    if shape & mark("NUMBER") and _is_leetspeak(text):
        shape = 0
    for marks, word, role in _STAND_INS:
        if shape & marks:
            return _Piece(((word, role),))
    if shape & _SENSITIVE:
        return _Piece(_tagged(parts_of(text), Role.SENSITIVE_PATH))
    if shape & mark("IDENTIFIER") or "://" in text or (quote == "`" and not shape & mark("PATH")):
        return _Piece(_tagged(parts_of(text), Role.UNKNOWN_NAME), squash(text))
    if shape & mark("PATH"):
        return _Piece(_tagged(parts_of(text), Role.PATH), squash(text))
    words = _WORD.findall(_CONTRACTION.sub(" not", text.lower()))
    tokens = _tagged(words, Role.LITERAL if quote else Role.PLAIN)
    if quote or len(words) > 1:
        return _Piece(tokens, squash(text))
    return _Piece(tokens, stem=stem_of(words[0]) if words and len(words[0]) > 2 else "")


def _is_leetspeak(text: str) -> bool:
    """Tell "1gn0r3" from a number or a code."""
    return text.isalnum() and text.islower() and not set(text) & set("2689")


def _tagged(words: list[str], role: Role) -> tuple[Token, ...]:
    return tuple((word, role) for word in words)


_read_piece = Memo(_piece_of).__getitem__
