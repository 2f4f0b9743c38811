"""Undoes the standard encodings on a file's literals, within bounds."""

from __future__ import annotations

import base64
import bz2
import codecs
import lzma
import zlib
from collections.abc import Callable

from frisk_source.python import limits

_MEMORY = 1 << 27


def _inflate(data: bytes) -> bytes:
    return zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(data, limits.TEXT)


def _hex(data: bytes) -> bytes:
    return bytes.fromhex(data.decode("latin-1"))


DECODERS: dict[str, Callable[[bytes], bytes]] = {
    "base64.b64decode": base64.b64decode,
    "base64.standard_b64decode": base64.b64decode,
    "base64.decodebytes": base64.b64decode,
    "binascii.a2b_base64": base64.b64decode,
    "base64.urlsafe_b64decode": base64.urlsafe_b64decode,
    "base64.b32decode": base64.b32decode,
    "base64.b85decode": base64.b85decode,
    "base64.a85decode": base64.a85decode,
    "base64.b16decode": _hex,
    "binascii.unhexlify": _hex,
    "binascii.a2b_hex": _hex,
    "bytes.fromhex": _hex,
    "bytearray.fromhex": _hex,
    "zlib.decompress": _inflate,
    "gzip.decompress": _inflate,
    "bz2.decompress": lambda data: bz2.BZ2Decompressor().decompress(data, limits.TEXT),
    "lzma.decompress": lambda data: lzma.LZMADecompressor(memlimit=_MEMORY).decompress(
        data, limits.TEXT
    ),
    "rot13": lambda data: codecs.decode(data.decode("latin-1"), "rot13").encode("latin-1"),
}
_CODECS = {
    "rot13": "rot13",
    "base64": "base64.b64decode",
    "hex": "bytes.fromhex",
    "zlib": "zlib.decompress",
    "zip": "zlib.decompress",
    "bz2": "bz2.decompress",
}


def codec_decoder(codec: str) -> str | None:
    """Return the key in DECODERS for a name that `codecs.decode` takes."""
    return _CODECS.get(codec[:20].lower().replace("_", "").replace("-", "").removesuffix("codec"))


def decode(decoder: str, text: str) -> str | None:
    try:
        return DECODERS[decoder](text[: limits.TEXT].encode("latin-1")).decode("latin-1")
    except (ValueError, OSError, EOFError, zlib.error, lzma.LZMAError):
        return None


def readable(text: str) -> str | None:
    """Return the start of decoded bytes as text, or None if they are binary data."""
    text = text[:2000]
    if not text.isascii() and max(text) <= "\xff":
        try:
            text = codecs.getincrementaldecoder("utf-8")().decode(text.encode("latin-1"))
        except UnicodeDecodeError:
            return None
    return text if "".join(text.split()).isprintable() else None
