"""The history as JSON Lines, whose last line is an HMAC-SHA256 of every byte before it."""

from __future__ import annotations

import hmac
import io
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from frisk_core.ingest import encoding_of
from frisk_core.model import FriskError
from frisk_system import files

KEY_VARIABLE = "FRISK_HISTORY_KEY"
EXPORT_VERSION = 1
_SHORTEST_KEY = 16


def read_key() -> bytes:
    key = os.fsencode(os.environ.get(KEY_VARIABLE, ""))
    if len(key) < _SHORTEST_KEY:
        raise FriskError(f"set {KEY_VARIABLE} to a secret of at least {_SHORTEST_KEY} characters.")
    return key


def write(path: Path, key: bytes, header: dict[str, Any], rows: Iterable[dict[str, Any]]) -> int:
    lines = [json.dumps({"frisk_history": EXPORT_VERSION, **header}) + "\n"]
    lines += (json.dumps(row) + "\n" for row in rows)
    signer = hmac.new(key, digestmod="sha256")
    for line in lines:
        signer.update(line.encode())
    files.write(path, "".join([*lines, _seal(signer)]))
    return len(lines) - 1


def verify(path: Path, key: bytes) -> int | None:
    """Return how many observations the file holds, or None if the signature doesn't match.

    A later change of text encoding or line endings doesn't invalidate the signature.
    """
    signer = hmac.new(key, digestmod="sha256")
    try:
        with open(path, "rb") as file:
            text = io.TextIOWrapper(file, encoding_of(file.peek(4)[:4]), "replace")
            lines = (files.encode(line.removesuffix("\n") + "\n") for line in text if line.strip())
            last, count = next(lines, b""), -1
            _check_header(path, last)
            for line in lines:
                signer.update(last)
                last, count = line, count + 1
    except OSError as cause:
        raise FriskError(f"can't read {path}: {cause.strerror}. Check the path.") from cause
    return count if hmac.compare_digest(last, _seal(signer).encode()) else None


def _seal(signer: hmac.HMAC) -> str:
    return json.dumps({"hmac_sha256": signer.hexdigest()}) + "\n"


def _check_header(path: Path, line: bytes) -> None:
    try:
        version = json.loads(line)["frisk_history"]
    except (ValueError, TypeError, KeyError, RecursionError):
        version = None
    if type(version) is not int:
        raise FriskError(
            f"{path} is not an export of `frisk history`: its first line is not the header. "
            "Check the path, and that nothing has reformatted the file."
        )
    if version > EXPORT_VERSION:
        raise FriskError(
            f"{path} has format version {version}, and this frisk reads version "
            f"{EXPORT_VERSION}; upgrade frisk."
        )
