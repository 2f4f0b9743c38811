"""Where an index keeps each file, and its size limits. The folder layout matches sigil's."""

from __future__ import annotations

import hashlib
import json
import re

from packaging.utils import canonicalize_name

from frisk_core.badge import Badge, Revocation
from frisk_core.escape import visible
from frisk_core.model import FriskError

MAX_FILE_BYTES = 256 << 10
MAX_FILES = 500_000
MAX_NAME_CHARS = 214  # npm's own limit
MAX_VERSION_CHARS = 128


FORMAT_VERSION = 1
MANIFEST = "frisk-index.json"
KEY_FILE = "keys/project.json"
BADGES = "badges"
REVOCATIONS = "revocations"
APPEND_ONLY = (BADGES, REVOCATIONS, KEY_FILE)

Signed = Badge | Revocation


def slug(server: str) -> str:
    """Return a server's folder name. Names can share one, so check the name in the signed file."""
    return re.sub(r"-+", "-", re.sub(r"[^a-z0-9._-]+", "-", server.lower())).strip("-.")


def pypi_name(server: str) -> str:
    return canonicalize_name(server)


def slugs(server: str) -> list[str]:
    """The folders that can hold files about `server`."""
    found = {slug(server), slug(pypi_name(server))}
    return sorted(one for one in found if 0 < len(one) <= MAX_NAME_CHARS)


def ecosystem_of(signed: Signed) -> str | None:
    if isinstance(signed, Badge):
        return signed.ecosystem
    ecosystem = signed.document.get("ecosystem")
    return ecosystem if ecosystem in ("npm", "pypi") else None


def filed_name(signed: Signed) -> str:
    """Return the name to file under, normalised if the package is, or may be, on PyPI."""
    ecosystem = ecosystem_of(signed)
    folds = ecosystem == "pypi" or (ecosystem is None and isinstance(signed, Revocation))
    return pypi_name(signed.server) if folds else signed.server


def written_name(signed: Signed) -> str:
    """Return the "server" field. In a sigil badge, that may differ from the package's name."""
    return str(signed.document["server"])


def check_place(signed: Signed, path: str) -> None:
    ours = places(signed)
    as_written = f"{ours[0].partition('/')[0]}/{slug(written_name(signed))}/{signed.version}.json"
    if path not in ours and not (is_sigils(signed) and path == as_written):
        raise FriskError(f"it is misplaced, and belongs at {ours[0]}")


def is_sigils(signed: Signed) -> bool:
    return not str(signed.document["type"]).startswith("frisk-")


def places(signed: Signed) -> tuple[str, str]:
    """Return the usual path, and a fallback for when another signer or server has taken it."""
    name = filed_name(signed)
    check_names(signed.server, signed.version)
    owner = json.dumps([signed.server, ecosystem_of(signed), signed.version, signed.key_id])
    mark = hashlib.sha256(owner.encode()).hexdigest()[:16]
    stem = f"{BADGES if isinstance(signed, Badge) else REVOCATIONS}/{slug(name)}/{signed.version}"
    return f"{stem}.json", f"{stem}~{mark}.json"


def check_names(server: str, version: str) -> None:
    if (
        len(server) > MAX_NAME_CHARS
        or not re.search(r"[A-Za-z0-9]", server)
        or visible(server) != server
        or server.startswith(("-", "/"))
        or ".." in re.split(r"[/\\]", server)
    ):
        raise FriskError(
            f'an index can\'t hold the server name "{shown(server)}". A name needs an ASCII letter '
            f"or digit and at most {MAX_NAME_CHARS} characters, none of them hidden, with no ../ "
            "and no - or / in front."
        )
    if (
        len(version) > MAX_VERSION_CHARS
        or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._+!-]*", version)
        or ".." in version
    ):
        raise FriskError(
            f'an index can\'t hold the version "{shown(version)}". A version starts with a letter '
            f"or digit, and has at most {MAX_VERSION_CHARS} of those and . _ + ! -"
        )


def shown(text: str) -> str:
    return visible(text[:300])
