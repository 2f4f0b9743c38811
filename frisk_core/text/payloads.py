"""Finds and decodes text that is encoded or hidden inside other text."""

from __future__ import annotations

import base64
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from frisk_core.text.characters import DIGITS, LETTERS, Outline, rare_characters
from frisk_core.text.lazy import pattern


class Payload(NamedTuple):
    span: tuple[int, int]
    encoding: str
    text: str
    # True if it holds another encoded layer, which is past MAX_DECODE_DEPTH and was not read.
    is_cut: bool = False


TAG_RUN = pattern(r"[\U000e0000-\U000e007f](?>[\u200b-\u200d]?[\U000e0000-\U000e007f])*+")
SELECTOR_RUN = pattern(r"[\ufe00-\ufe0f\U000e0100-\U000e01ef]{2,}")
_BIT_RUN = pattern(r"[\u200b-\u200d\u2060-\u2064\ufeff]{32,}")
_OVERRIDDEN = pattern(r"\u202e([^\u202c\u202e\n]{4,})")
_BLOB = pattern(r"[A-Za-z0-9+/_-]{20,}+(?>\r?\n[A-Za-z0-9+/_-]{20,}+)*+={0,6}")
_NUMBER_RUN = pattern(
    r"(?<![0-9A-Za-z])(?>(?:0x)?[0-9A-Fa-f]{2,8}+(?:, ?|[ :])){11,}+[0-9A-Fa-fx]*"
)
_NUMBER_HINT = pattern(r"[0-9][ ,:]+[0-9][0-9A-Fa-fx]{1,7}[ ,:]+[0-9]")
_NOT_TEXT = pattern(r"[\x00-\x08\x0e-\x1f\x7f-\x9f]")
_CARRIER = pattern(r"[\u200b-\u200d\u202e\u2060-\u2064\ufe00-\ufe0f\ufeff\U000e0000-\U000e01ef]")
_BLOBS = Outline({"x": LETTERS + DIGITS + "+/_-"})
_SHORTEST_BLOB = "x" * 20
_SHORTEST = 10


def payloads(text: str) -> Iterator[Payload]:
    if not text.isascii() and _CARRIER.search(rare_characters(text)):
        yield from _invisible(text)
    outline = _BLOBS.of(text)
    end = 0
    while (start := outline.find(_SHORTEST_BLOB, end)) >= 0 and (match := _BLOB.match(text, start)):
        end = match.end()
        if found := _decode_blob("".join(match[0].split())):
            yield Payload(match.span(), *found)
    if _NUMBER_HINT.search(text):
        for match in _NUMBER_RUN.finditer(text):
            if decoded := _decode_numbers(re.findall("[0-9A-Fa-fx]+", match[0])):
                yield Payload(match.span(), "character codes", decoded)


def is_encoded(text: str) -> bool:
    """Say whether `payloads` finds anything in printable ASCII text. Cheap tests run first."""
    if len(text) < len(_SHORTEST_BLOB):
        return False
    is_likely = _SHORTEST_BLOB in _BLOBS.of(text) or _NUMBER_HINT.search(text)
    return bool(is_likely) and any(payloads(text))


def untagged(run: str) -> str:
    return "".join(chr(ord(c) - 0xE0000) for c in run if "\U000e0020" <= c <= "\U000e007e")


def _invisible(text: str) -> Iterator[Payload]:
    runs = list(TAG_RUN.finditer(text))
    if runs:
        # Join the runs, because a message may be scattered a few characters at a time.
        message = "".join(untagged(run[0]) for run in runs)
        yield Payload((runs[0].start(), runs[-1].end()), "tag characters", message)
    for match in SELECTOR_RUN.finditer(text):
        data = bytes(ord(c) - (0xFE00 if c <= "\ufe0f" else 0xE0100 - 16) for c in match[0])
        if decoded := _as_text(data):
            yield Payload(match.span(), "variation selectors", decoded)
    for match in _BIT_RUN.finditer(text):
        if decoded := _decode_bits(match[0]):
            yield Payload(match.span(), "zero-width bits", decoded)
    for match in _OVERRIDDEN.finditer(text):
        yield Payload(match.span(), "reversed text", match[1][::-1])


def _decode_bits(run: str) -> str:
    symbols = sorted(sorted(set(run), key=lambda symbol: (-run.count(symbol), symbol))[:2])
    for one in symbols:
        bits = "".join("01"[symbol == one] for symbol in run if symbol in symbols)
        data = bytes(int(bits[i : i + 8], 2) for i in range(0, len(bits) - 7, 8))
        if decoded := _as_text(data):
            return decoded
    return ""


def _from_base64(blob: str) -> bytes:
    digits = blob.rstrip("=").replace("-", "+").replace("_", "/")
    return base64.b64decode(digits[: len(digits) - (len(digits) % 4 == 1)] + "==")


def _from_base32(blob: str) -> bytes:
    digits = blob.rstrip("=")
    return base64.b32decode(digits + "=" * (-len(digits) % 8))


_DECODERS: tuple[tuple[str, Callable[[str], bytes]], ...] = (
    ("hex", lambda blob: bytes.fromhex(blob.removeprefix("0x"))),
    ("base64", _from_base64),
    ("base32", _from_base32),
)


def _decode_blob(blob: str) -> tuple[str, str] | None:
    if blob.islower() and ("_" in blob or "/" in blob):
        return None
    for encoding, decode in _DECODERS:
        try:
            if decoded := _as_text(decode(blob)):
                return encoding, decoded
        except ValueError:
            continue
    return None


def _decode_numbers(numbers: list[str]) -> str:
    for base in (2, 10, 16):
        try:
            decoded = _as_text(bytes(int(number, base) for number in numbers))
        except ValueError:
            continue
        is_prose = " " in decoded and sum(map(str.isalpha, decoded)) * 2 > len(decoded)
        if is_prose or any(payloads(decoded)):
            return decoded
    return ""


def _as_text(data: bytes) -> str:
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return ""
    return text if len(text) >= _SHORTEST and not _NOT_TEXT.search(text) else ""
