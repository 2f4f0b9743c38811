"""The hash that a badge signs, and the check of a file against it."""

from __future__ import annotations

import base64
import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from frisk_core.launch import PLATFORM_MARK
from frisk_core.model import FriskError
from frisk_sandbox.fetch.tools import Mismatch

# Strongest first. SHA-1, which old npm packages have, can be forged.
_FORMS = (
    r"(sha512)-([A-Za-z0-9+/]{86}==)",
    r"(sha384)-([A-Za-z0-9+/]{64})",
    r"(sha256)-([A-Za-z0-9+/]{43}=)",
    r"(sha256):([0-9a-f]{64})",
)


@dataclass(frozen=True, slots=True)
class SignedHash:
    algorithm: str
    digest: bytes
    # The tag of a wheel that only some machines install.
    platform: str

    def check(self, path: Path, subject: str) -> None:
        with open(path, "rb") as file:
            found = hashlib.file_digest(file, self.algorithm).digest()
        if found != self.digest:
            raise Mismatch(
                f"the download of {subject} is not the file that was scanned.\n"
                f"signed:     {self.algorithm}:{self.digest.hex()}\n"
                f"downloaded: {self.algorithm}:{found.hex()}\n"
                "Check your registry settings, and tell the index's owner."
            )


def signed_hash(integrity: str | None, subject: str) -> SignedHash:
    hashes, _, platform = (integrity or "").partition(PLATFORM_MARK)
    for form in _FORMS:
        for word in hashes.split():
            if match := re.fullmatch(form, word):
                digest = bytes.fromhex(match[2]) if ":" in word else base64.b64decode(match[2])
                return SignedHash(match[1], digest, platform)
    raise FriskError(
        f"the badge of {subject} has no {'SHA-2 ' if integrity else ''}hash, so a download can't "
        "be checked. Nothing was installed. `frisk pin` needs no hash."
    )
