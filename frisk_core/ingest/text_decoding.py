"""Decode a user's file, and diagnose mistakes that editors, shells and chat windows introduce."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable
from typing import Any

from frisk_core.model import FriskError

_SLIPS = (
    (r"^\s*+(?:```|~~~)", "a Markdown code fence", "remove it"),
    (r"^(?:<{7}|={7}|>{7})", "a merge conflict", "resolve it"),
    ("[\u201c\u201d]", "a curly quote", 'type " instead'),
    ("[\xa0\u202f\u3000\u200b\ufeff]", "an unusual or invisible space", "type the line again"),
)


def encoding_of(head: bytes | bytearray) -> str:
    """Detect UTF-8, 16 or 32 from the byte-order mark, or else from zeros in the first 4 bytes."""
    return json.detect_encoding(head)


def marked_encoding(head: bytes) -> str:
    """Detect the encoding from the byte-order mark only, as hostile code could plant zero bytes."""
    encoding = encoding_of(head)
    return "utf-8" if encoding.endswith(("-le", "-be")) else encoding


def text_of(source: str | bytes | bytearray, errors: str = "strict") -> str:
    """Return the text, with no byte-order mark and with "\\n" for each line ending."""
    if not isinstance(source, str):
        encoding = encoding_of(source)
        try:
            source = source.decode(encoding, errors)
        except UnicodeDecodeError as error:
            line = text_of(error.object[: error.start].decode(encoding, "replace")).count("\n") + 1
            raise FriskError(
                f"line {line} is neither UTF-8 nor UTF-16 text; save the file as UTF-8", line=line
            ) from None
    return source.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def guess_syntax_mistake(line: str) -> str:
    """Name what most likely broke a line that a parser refused, without quoting the line."""
    for pattern, slip, remedy in _SLIPS:
        if re.search(pattern, line):
            return f"the line has {slip} ({remedy})"
    return ""


def miscased(keys: Iterable[Any], known: Collection[str]) -> str:
    """Return a message about the first key that differs from a `known` one only in case, or ""."""
    spellings = {name.lower(): name for name in known}
    for key in keys:
        if isinstance(key, str) and key.isascii() and key not in known and key.lower() in spellings:
            return f'"{key}" has the wrong letter case (write "{spellings[key.lower()]}")'
    return ""
