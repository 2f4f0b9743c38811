"""Undoing the encodings that a file applies to its own literals. Bytes are held as Latin-1."""

from __future__ import annotations

import base64
import zlib
from urllib.parse import unquote

from frisk_source.javascript import apis

_INFLATERS = {"zlib.inflateSync": 15, "zlib.inflateRawSync": -15}
_INFLATERS |= {"zlib.gunzipSync": 31, "zlib.unzipSync": 47}
BUFFERS = ("Buffer.from", "Buffer")
ENCODINGS = ("base64", "base64url", "hex")
DECODERS = frozenset({"atob", "unescape", "decodeURIComponent", *BUFFERS, *_INFLATERS})


def decode(decoder: str, text: str, encoding: str) -> str | None:
    try:
        if decoder in _INFLATERS:
            inflater = zlib.decompressobj(_INFLATERS[decoder])
            data = inflater.decompress(text.encode("latin-1"), apis.LONGEST_TEXT)
        elif decoder == "atob" or encoding.startswith("base64"):
            data = base64.urlsafe_b64decode(text + "==")
        elif encoding == "hex":
            data = bytes.fromhex(text)
        else:
            return text if decoder in BUFFERS else unquote(text)
    except (ValueError, zlib.error):
        return None
    return data.decode("latin-1")


def readable(text: str) -> str | None:
    """Return decoded data as text, or None if it is binary."""
    try:
        text = text.encode("latin-1").decode()
    except UnicodeError:
        return None
    return text if all(letter.isprintable() or letter in "\n\r\t" for letter in text) else None
