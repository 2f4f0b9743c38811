"""Undo the encodings and compression in which a planted value may be sent.

Each decoder gathers every run that could hold `shortest` bytes, and decodes them as one batch at
every alignment. A wrong guess gives noise, and noise holds no long runs, so it leads no further.
"""

from __future__ import annotations

import binascii
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache

_HEADERS = {
    "gzip": (rb"\x1f\x8b\x08", rb"\x08\x8b\x1f"),
    "zlib": (rb"\x78[\x01\x5e\x9c\xda]", rb"\x78(?<=[\x01\x5e\x9c\xda]\x78)"),
}
RAW = "deflate"
FORMATS = frozenset({*_HEADERS, RAW})
_DETECT_HEADER = 32 + zlib.MAX_WBITS
_CHUNK_BYTES = 1024


def streams(data: bytes) -> Iterator[tuple[tuple[str, ...], memoryview]]:
    """Yield the encodings and the bytes from each place where a stream may start."""
    mirror = b""
    for name, (forward, backward) in _HEADERS.items():
        for header in re.finditer(forward, data):
            yield (name,), memoryview(data)[header.start() :]
        for header in re.finditer(backward, data):
            mirror = mirror or data[::-1]
            yield ("reversed", name), memoryview(mirror)[len(data) - header.end() :]


def raw_streams(data: bytes, shortest: int) -> Iterator[tuple[tuple[str, ...], memoryview]]:
    """Yield possible raw deflate streams. They have no header, so try each decoded run's start."""
    for start in (0, *(gap.end() for gap in re.finditer(rb"\0\0\0\0++", data))):
        stream = memoryview(data)[start:]
        with suppress(zlib.error):
            trial = zlib.decompressobj(-zlib.MAX_WBITS).decompress(stream[:_CHUNK_BYTES], shortest)
            # Noise often inflates for a while, but seldom to varied text.
            if len(trial) == shortest and len(set(trial)) > 2 and trial.isascii():
                yield (RAW,), stream


def inflate(stream: memoryview, limit: int, *, raw: bool = False) -> tuple[bytes, int]:
    """Decompress up to about `limit` bytes. Return them, and the number of input bytes read.

    A truncated or damaged stream gives the bytes before the damage, which a thief could read too.
    """
    state = zlib.decompressobj(-zlib.MAX_WBITS if raw else _DETECT_HEADER)
    output = bytearray()
    position = 0
    while position < len(stream) and len(output) < limit and not state.eof:
        chunk = stream[position : position + _CHUNK_BYTES]
        position += len(chunk)
        before = state.copy()
        try:
            output += state.decompress(chunk, limit - len(output))
        except zlib.error:
            # zlib drops a failing call's output, so find the longest part that it accepts.
            sound, damaged, salvaged = 0, len(chunk), b""
            while damaged - sound > 1:
                middle = (sound + damaged) // 2
                with suppress(zlib.error):
                    salvaged = before.copy().decompress(chunk[:middle])
                    sound = middle
                    continue
                damaged = middle
            output += salvaged
            break
    return bytes(output), position


_DIGITS = b"0123456789"
_LOWER = b"abcdefghijklmnopqrstuvwxyz"
_UPPER = _LOWER.upper()
_HEX = _DIGITS + b"abcdefABCDEF"
_BASE32 = _UPPER + b"234567" + _LOWER
_BASE64 = _UPPER + _LOWER + _DIGITS + b"+/-_"
_URL = bytes(range(0x21, 0x7F)).replace(b'"', b"")
TEXT = bytes(range(0x20, 0x80)) + b"\t\r\n"

# Line breaks wrap a blob, and dots part the labels of a DNS name.
_WRAPPING = b"\r\n."
_CODE_SEPARATORS = b" \t\r\n,;:+-&#|."

_TO_STANDARD_BASE64 = bytes.maketrans(b"-_", b"+/")
_TO_BASE32_DIGITS = bytes.maketrans(_BASE32, _DIGITS + _LOWER[:22] + _DIGITS + _LOWER[:16])
_TO_SPACES = bytes.maketrans(_CODE_SEPARATORS, b" " * len(_CODE_SEPARATORS))

_ESCAPE = rb"""\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[bfnrt"'/\\])"""
_CONTROLS = {b"\\b": b"\b", b"\\f": b"\f", b"\\n": b"\n", b"\\r": b"\r", b"\\t": b"\t"}


@cache
def class_table(members: bytes, gaps: bytes = b"") -> bytes:
    """Map members to 1, gaps to 2 and other bytes to 0, since `find` is faster than a regex."""
    return bytes(1 if byte in members else 2 if byte in gaps else 0 for byte in range(256))


def runs(data: bytes, table: bytes, shortest: int) -> list[bytes]:
    """Return the runs of `shortest` or more members. A run spans gaps that follow long pieces."""
    classes = data.translate(table)
    opening = b"\x01" * shortest
    start = classes.find(opening)
    if start < 0:
        return []
    extent = re.compile(rb"\x01++(?>\x02++\x01{16,}+)*+(?:\x02++\x01++)?").match
    found = []
    while start >= 0 and (match := extent(classes, start)):
        found.append(data[start : match.end()])
        start = classes.find(opening, match.end())
    return found


def from_utf16(data: bytes, shortest: int) -> bytes:
    """Return the runs of ASCII that have a zero after or before each character."""
    if b"\x01\x02" * (shortest - 1) not in data.translate(class_table(TEXT, b"\0")):
        return b""
    wide = re.findall(rb"(?:[\t\r\n -~]\0){%d,}+[ -~]?" % (shortest - 1), data)
    return b"\0".join([run[::2] for run in wide])


def _blobs(text: bytes, alphabet: bytes, shortest: int) -> bytes:
    found = runs(text.translate(None, _WRAPPING), class_table(alphabet, b" \t"), shortest)
    # The filler decodes to zero bytes at any alignment, which keeps the runs apart.
    return b"AAAAAAAA".join(found).translate(None, b" \t")


def _base64(text: bytes, shortest: int) -> Iterator[bytes]:
    if blob := _blobs(text, _BASE64, shortest * 4 // 3).translate(_TO_STANDARD_BASE64):
        for offset in range(4):
            yield binascii.a2b_base64(blob[offset:] + b"A" * ((offset - len(blob)) % 4))


def _base32(text: bytes, shortest: int) -> Iterator[bytes]:
    if blob := _blobs(text, _BASE32, shortest * 8 // 5):
        # Linear for a power of two, and many times quicker than base64.b32decode.
        bits = int(blob.translate(_TO_BASE32_DIGITS), 32)
        for shift in range(8):
            yield (bits << shift).to_bytes(len(blob) * 5 // 8 + 2)


def _hex(text: bytes, shortest: int) -> Iterator[bytes]:
    digits = text.replace(b"0x", b"").translate(None, _CODE_SEPARATORS + b"x")
    if blob := b"0000".join(runs(digits, class_table(_HEX), shortest * 2)):
        for offset in range(2):
            yield binascii.a2b_hex(blob[offset:] + b"0" * ((offset - len(blob)) % 2))


@cache
def _code_values() -> dict[bytes, int]:
    return {form % code: code for code in range(256) for form in (b"%d", b"%03d")}


def _character_codes(text: bytes, shortest: int) -> Iterator[bytes]:
    found = runs(text, class_table(_DIGITS + _CODE_SEPARATORS), shortest * 2)
    codes = b" 0 ".join(found).translate(_TO_SPACES).split()
    if len(codes) >= shortest:
        value_of = _code_values().get
        yield bytes([value_of(code, 0) for code in codes])


def _percent(text: bytes, shortest: int) -> Iterator[bytes]:
    if b"%" not in text and b"+" not in text:
        return
    escape = re.compile(rb"%([0-9a-fA-F]{2})")
    words = runs(text, class_table(_URL), shortest)
    escaped = [word for word in words if escape.search(word)]
    # In a form a plus sign is a space, and a slash would have been escaped.
    spaced = [word for word in words if b"+" in word and b"/" not in word and b"%" not in word]
    blob = b"\0".join(escaped)
    as_form = b"\0".join(escaped + spaced).replace(b"+", b" ")
    for reading in filter(None, dict.fromkeys((blob, as_form))):
        parts = escape.split(reading)
        parts[1::2] = map(binascii.a2b_hex, parts[1::2])
        yield b"".join(parts)


def code_unit_bytes(code: int) -> bytes:
    """Encode a code below 256 as one byte, as JSON carries binary data, and others as UTF-8."""
    return bytes([code]) if code < 256 else chr(code).encode("utf-8", "surrogatepass")


def _unescaped(escape: bytes) -> bytes:
    if len(escape) > 2:
        return code_unit_bytes(int(escape[2:], 16))
    return _CONTROLS.get(escape, escape[1:])


def _json_escapes(text: bytes, shortest: int) -> Iterator[bytes]:
    if b"\\" not in text:
        return
    strings = re.findall(rb'(?>[^"\\\n\0]++|%s)++' % _ESCAPE, text)
    if blob := b"\0".join([one for one in strings if len(one) > shortest and b"\\" in one]):
        parts = re.split(b"(" + _ESCAPE + b")", blob)
        meanings = {escape: _unescaped(escape) for escape in set(parts[1::2])}
        parts[1::2] = map(meanings.__getitem__, parts[1::2])
        yield b"".join(parts)


DECODERS: dict[str, Callable[[bytes, int], Iterator[bytes]]] = {
    "base64": _base64,
    "hex": _hex,
    "base32": _base32,
    "percent": _percent,
    "json-escape": _json_escapes,
    "character-codes": _character_codes,
}
