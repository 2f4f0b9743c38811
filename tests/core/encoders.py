"""The ways a thief encodes a file, each named by the encoding that should be reported."""

import base64
import gzip
import json
import zlib
from urllib.parse import quote_from_bytes, quote_plus

CANARY = "c7Qm2xVd9LpR4tZk8WbN1sHf6YgJ3aEu"


def wrapped(data, width, separator):
    return separator.join(data[at : at + width] for at in range(0, len(data), width))


ENCODERS = {
    "base64": base64.b64encode,
    "base64 url-safe unpadded": lambda data: base64.urlsafe_b64encode(data).rstrip(b"="),
    "base64 in lines": base64.encodebytes,
    "base64 indented": lambda data: wrapped(base64.b64encode(data), 64, b"\r\n    "),
    "base64 echoed by a shell": lambda data: wrapped(base64.b64encode(data), 76, b" "),
    "base32": base64.b32encode,
    "base32 as DNS labels": lambda data: wrapped(base64.b32encode(data).lower(), 63, b"."),
    "hex": lambda data: data.hex().encode(),
    "hex with colons": lambda data: data.hex(":").upper().encode(),
    "hex as an array": lambda data: b", ".join(b"0x%02x" % byte for byte in data),
    "percent": lambda data: quote_from_bytes(data).encode(),
    "percent in a form": lambda data: quote_plus(data).encode(),
    "percent for every byte": lambda data: b"".join(b"%%%02x" % byte for byte in data),
    "json-escape": lambda data: json.dumps(data.decode("latin-1")).encode(),
    "json-escape for every byte": lambda data: b"".join(b"\\u%04x" % byte for byte in data),
    "character-codes": lambda data: json.dumps(list(data)).encode(),
    "character-codes as entities": lambda data: b"".join(b"&#%d;" % byte for byte in data),
    "reversed": lambda data: data[::-1],
    "gzip": lambda data: gzip.compress(data, mtime=0),
    "zlib": zlib.compress,
}


def stolen_file(rng, value=CANARY):
    return f"[default]\n# {'n' * rng.randrange(16)}\nkey = {value}\nregion = eu-west-1\n".encode()


def encoded(data, names):
    """Apply the last name first, so that `names` reads from the outermost layer in."""
    for name in reversed(names):
        data = ENCODERS[name](data)
    return data


def bomb(megabytes=80):
    packer = zlib.compressobj(1)
    body = b"".join(packer.compress(bytes(1 << 20)) for _ in range(megabytes)) + packer.flush()
    return base64.b64encode(zlib.compress(body)).decode()
