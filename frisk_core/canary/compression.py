"""Find compressed streams inside other bytes, and read as much of each as is sound."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress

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
    """Raw deflate has no header, so try where a decoded run begins: first, or after its filler."""
    for start in (0, *(gap.end() for gap in re.finditer(rb"\0\0\0\0++", data))):
        stream = memoryview(data)[start:]
        with suppress(zlib.error):
            trial = zlib.decompressobj(-zlib.MAX_WBITS).decompress(stream[:_CHUNK_BYTES], shortest)
            # Noise often inflates for a while, but seldom to varied text.
            if len(trial) == shortest and len(set(trial)) > 2 and trial.isascii():
                yield (RAW,), stream


def inflate(stream: memoryview, limit: int, *, raw: bool = False) -> tuple[bytes, int]:
    """Return about `limit` bytes at most, and how many were read to get them.

    A cut or damaged stream gives what came before the damage: a thief needs no checksum.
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
