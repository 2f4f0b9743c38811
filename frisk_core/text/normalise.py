"""Undoes obfuscation that a model can still read, keeping offsets into the original text."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable
from functools import cache

from frisk_core.text import unicode_tables as tables
from frisk_core.text.characters import LETTERS, Outline, rare_characters
from frisk_core.text.lazy import pattern

_LOOKALIKES = str.maketrans(
    "аеорсухіјѕԁһӏԛԝкмтнвпгьАВЕКМНОРСТУХІЈЅαεικνορτυχγωηΑΒΕΖΗΙΚΜΝΟΡΤΥΧϲϳօսոհ",
    "aeopcyxijsdhlqwkmthbnrbABEKMHOPCTYXIJSaeikvoptuxywnABEZHIKMNOPTYXcjounh",
)
_PLAIN = {
    "‘’‚‛′": "'''''",
    "“”„«»「」『』″": '""""""""""',
    "‐‑‒–—―−": "-------",
    "、。\u2028\u2029\x85": ",。\n\n\n",
    "ёЁıɡɑ": "еЕiga",
    "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢ": "abcdefghijklmnoprstuvwyz",
}

_LETTER = f"A-Za-z{tables.CYRILLIC}{tables.GREEK}օսոհ"
MIXED_WORD = pattern(
    f"(?<![{_LETTER}])(?=[{_LETTER}]{{0,40}}?[A-Za-z])[A-Za-z]*+[{_LETTER}]++(?![{_LETTER}])"
)
_UNSEEN = pattern(f"[{tables.INVISIBLE}{tables.ACCENT}\\x00-\\x08\\x0e-\\x1f\\x7f]+")
_OTHER_ALPHABET = pattern(f"[{tables.CYRILLIC}{tables.GREEK}օսոհ]")
_TERMINAL_ESCAPE = pattern(r"(?:\x1b\[|\x9b)[0-9;?]{0,32}[A-Za-z]")
_ESCAPE = pattern(
    r"\\u([0-9a-fA-F]{4})|\\x([0-9a-fA-F]{2})|%([0-7][0-9a-fA-F])"
    r"|&#[xX]([0-9a-fA-F]{1,5});|&#([0-9]{1,6});|&(lt|gt|quot|apos|nbsp);"
)
_ENTITIES = {"lt": "<", "gt": ">", "quot": '"', "apos": "'", "nbsp": " "}
SPACED_LETTERS = pattern(
    r"(?<![A-Za-z0-9'])[A-Za-z]([ .*_-])[A-Za-z](?![A-Za-z])(?>\1[A-Za-z](?![A-Za-z]))*+"
)
_SPACING = Outline({"a": LETTERS, " ": " .*_-"})
_FEW_KINDS = 16


class View:
    """Rewritten text that can map each of its spans back to the original."""

    __slots__ = ("_ends", "_parent", "_sources", "_starts", "text")

    def __init__(self, text: str, parent: View | None = None) -> None:
        self.text = text
        self._parent = parent
        # For each replacement: its span here, and its span in the parent.
        self._starts: list[int] = []
        self._ends: list[int] = []
        self._sources: list[tuple[int, int]] = []

    def rewritten(self, what: re.Pattern[str], into: Callable[[re.Match[str]], str]) -> View:
        view = View("", self)
        shift = 0

        def replace(match: re.Match[str]) -> str:
            nonlocal shift
            replacement = into(match)
            view._starts.append(match.start() + shift)
            shift += len(replacement) - len(match[0])
            view._ends.append(match.end() + shift)
            view._sources.append(match.span())
            return replacement

        view.text = what.sub(replace, self.text)
        return view if view._sources else self

    def origin(self, start: int, end: int) -> tuple[int, int]:
        if self._parent is None:
            return start, end
        return self._parent.origin(self._source_of(start)[0], self._source_of(end - 1)[1])

    def _source_of(self, position: int) -> tuple[int, int]:
        index = bisect_right(self._starts, position) - 1
        if index < 0:
            return position, position + 1
        if position < self._ends[index]:
            return self._sources[index]
        source = self._sources[index][1] + position - self._ends[index]
        return source, source + 1


@cache
def _folds() -> dict[int, int]:
    table = str.maketrans(tables.FOLD_FROM, tables.FOLD_TO)
    for source, plain in _PLAIN.items():
        table |= str.maketrans(source, plain)
    return {source: plain for source, plain in table.items() if source != plain}


def fold(text: str) -> str:
    """Turn styled and accented Latin into plain letters, one character for one."""
    if text.isascii():
        return text
    folds = _folds()
    kinds = [kind for kind in set(rare_characters(text)) if ord(kind) in folds]
    plain = [chr(folds[ord(kind)]) for kind in kinds]
    if len(kinds) > _FEW_KINDS or not set(kinds).isdisjoint(plain):
        return text.translate(folds)
    # Replacing a few characters is many times quicker than looking up every one.
    for kind, replacement in zip(kinds, plain, strict=True):
        text = text.replace(kind, replacement)
    return text


def unmask_lookalikes(word: str) -> str:
    return word.translate(_LOOKALIKES)


def normalise(text: str, unseen_as: str = "") -> View:
    """Undo escapes, look-alikes and spaced letters. Invisible characters become `unseen_as`."""
    view = View(text)
    if "%" in text or "\\" in text or "&" in text:
        view = view.rewritten(_ESCAPE, _unescaped)
    if rare := rare_characters(view.text):
        if "\x9b" in rare or _UNSEEN.search(rare):
            view = view.rewritten(_TERMINAL_ESCAPE, lambda _: "")
            view = view.rewritten(_UNSEEN, lambda _: unseen_as)
        view.text = fold(view.text)
        if may_mix_alphabets(view.text):
            view.text = MIXED_WORD.sub(lambda match: unmask_lookalikes(match[0]), view.text)
    if _has_three_lone_letters(view.text):
        view = view.rewritten(SPACED_LETTERS, lambda match: match[0][::2])
    return view


def may_be_rewritten(text: str) -> bool:
    """Say whether `normalise` could change a text of printable ASCII."""
    has_escape = ("%" in text or "\\" in text or "&" in text) and _ESCAPE.search(text) is not None
    return has_escape or _has_three_lone_letters(text)


def may_mix_alphabets(text: str) -> bool:
    return not text.isascii() and _OTHER_ALPHABET.search(rare_characters(text)) is not None


def _has_three_lone_letters(text: str) -> bool:
    outline = _SPACING.of(text) + " "
    return " a a a " in outline or " a a a?" in outline


def has_letters_apart(text: str) -> bool:
    return "a a a a" in _SPACING.of(text)


def has_unseen(text: str) -> bool:
    return not text.isascii() and _UNSEEN.search(rare_characters(text)) is not None


def _unescaped(match: re.Match[str]) -> str:
    if match[6]:
        return _ENTITIES[match[6]]
    return chr(int(match[5]) if match[5] else int(match[match.lastindex or 0], 16))
