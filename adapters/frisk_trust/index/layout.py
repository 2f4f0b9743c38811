"""Where an index keeps each file. The folders are sigil's, so its indexes open too."""

from __future__ import annotations

import hashlib
import json
import re

from frisk_core.badge import Badge, Revocation
from frisk_core.model import FriskError
from frisk_core.visible import visible
from frisk_trust.index.limits import MAX_NAME_CHARS, MAX_VERSION_CHARS

FORMAT_VERSION = 1
MANIFEST = "frisk-index.json"
KEY_FILE = "keys/project.json"
BADGES = "badges"
REVOCATIONS = "revocations"
APPEND_ONLY = (BADGES, REVOCATIONS, KEY_FILE)

Signed = Badge | Revocation


def slug(server: str) -> str:
    """Several names can share a slug: only the signed name says whose a file is."""
    return re.sub(r"-+", "-", re.sub(r"[^a-z0-9._-]+", "-", server.lower())).strip("-.")


def pypi_name(server: str) -> str:
    return re.sub(r"[-_.]+", "-", server).lower()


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
    """A revocation that names no registry may be about PyPI, where names have many spellings."""
    ecosystem = ecosystem_of(signed)
    folds = ecosystem == "pypi" or (ecosystem is None and isinstance(signed, Revocation))
    return pypi_name(signed.server) if folds else signed.server


def written_name(signed: Signed) -> str:
    """In a sigil badge this is what the server calls itself, which need not be its package."""
    return str(signed.document["server"])


def check_place(signed: Signed, path: str) -> None:
    ours = places(signed)
    as_written = f"{ours[0].partition('/')[0]}/{slug(written_name(signed))}/{signed.version}.json"
    if path not in ours and not (is_sigils(signed) and path == as_written):
        raise FriskError(f"it is misplaced, and belongs at {ours[0]}")


def is_sigils(signed: Signed) -> bool:
    return not str(signed.document["type"]).startswith("frisk-")


def places(signed: Signed) -> tuple[str, str]:
    """The usual path, and the one to use if another signer or a namesake has taken that."""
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
