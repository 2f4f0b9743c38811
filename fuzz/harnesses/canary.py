"""The decoders that look for a planted value, and the masking that cuts it out."""

import base64
import gzip
import json
import zlib
from collections.abc import Callable, Iterator

from frisk_core import find_canaries
from frisk_core.secrets.masking import mask
from fuzz.samples import CANARY, tagged

TRACED = ("frisk_core.secrets", "frisk_core.secrets.masking", "frisk_core.secrets.credentials")
_ENCODERS: tuple[Callable[[bytes], bytes], ...] = (
    bytes,
    base64.b64encode,
    base64.b32encode,
    lambda data: data.hex().encode(),
    lambda data: b"".join(b"%%%02x" % byte for byte in data),
    lambda data: json.dumps(data.decode("latin-1")).encode(),
    lambda data: json.dumps(list(data)).encode(),
    lambda data: data[::-1],
    lambda data: gzip.compress(data, mtime=0),
    zlib.compress,
)


def seeds() -> Iterator[bytes]:
    secret = f"key = {CANARY}\n".encode()
    for turn, encode in enumerate(_ENCODERS):
        yield tagged(turn, encode(secret))
        yield tagged(turn, base64.b64encode(encode(secret)))
    yield tagged(0, CANARY.encode("utf-16"))
    yield tagged(0, rb"\u0058\x72\124\u{54}&#x71;&#57;%u004c https://me:pw@a.test/?token=abc12345")


def check(data: bytes) -> None:
    if not data:
        return
    noise, planted = data[1:], {"key": CANARY}
    find_canaries(noise, planted)
    # No text around a value hides it, unless the search owns up to having stopped early.
    encode, middle = _ENCODERS[data[0] % len(_ENCODERS)], len(noise) // 2
    assert find_canaries(encode(noise[:middle] + CANARY.encode() + noise[middle:]), planted)
    assert CANARY not in mask(noise.decode(errors="replace"), [CANARY])
