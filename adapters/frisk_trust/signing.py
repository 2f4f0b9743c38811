"""Sign documents, and open signed ones: Ed25519 over canonical JSON, less the signature."""

from __future__ import annotations

import base64
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from cryptography.exceptions import InvalidSignature

from frisk_core.badge import (
    BADGE_TYPE,
    REVOCATION_TYPE,
    SIGIL_BADGE_TYPES,
    SIGIL_REVOCATION_TYPES,
    Badge,
    Revocation,
    claims_of,
)
from frisk_core.ingest import load_edited, load_json, text_of
from frisk_core.json_text import canonical, write_json
from frisk_core.model import AmbiguousObject, FriskError
from frisk_trust import keys
from frisk_trust.keys import Key

MAX_SIGNED_BYTES = 1 << 20
_EXACT_INTEGERS = 2**53
_OUR_TYPES = (BADGE_TYPE, REVOCATION_TYPE)
_SIGIL_TYPES = (*SIGIL_BADGE_TYPES, *SIGIL_REVOCATION_TYPES)


class BadSignatureError(FriskError):
    """A signed document was altered, or its signature is malformed."""


def sign(body: Mapping[str, Any], key: Key) -> dict[str, Any]:
    signed = {**_unsigned(body), "key_id": key.id, "public_key": dict(key.public)}
    return {**signed, "signature": base64.b64encode(key.private.sign(canonical(signed))).decode()}


def issue(report: Any, key: Key) -> dict[str, Any]:
    """Return the signed badge for a JSON report, such as `Report.to_dict()`."""
    document = sign(claims_of(report, _now()), key)
    try:
        Badge.from_document(document)
    except FriskError:
        raise FriskError("this report is damaged, so it was not signed. Scan again.") from None
    return document


def load_report(data: bytes) -> Any:
    """Read a JSON report, to sign it or to check it against a badge."""
    try:
        return _as_signed(load_edited(data), is_sigils=False)
    except (FriskError, RecursionError) as error:
        raise FriskError(
            f"the report can't be read: {error}. Make one with `frisk scan --format json`."
        ) from None


def revoke(server: str, version: str, reason: str, key: Key) -> dict[str, Any]:
    body = {"server": server, "version": version, "reason": reason, "revoked_at": _now()}
    return sign({"type": REVOCATION_TYPE, **body}, key)


def dump(document: Mapping[str, Any]) -> str:
    return write_json(dict(document))


def open_badge(data: bytes) -> Badge:
    """Verify a badge. Raises `BadSignatureError` if altered, or `FriskError` if not a badge."""
    return Badge.from_document(_open(data, "badge", (BADGE_TYPE, *SIGIL_BADGE_TYPES)))


def open_revocation(data: bytes) -> Revocation:
    """Verify and parse a revocation. Raises the same errors as `open_badge`."""
    types = (REVOCATION_TYPE, *SIGIL_REVOCATION_TYPES)
    return Revocation.from_document(_open(data, "revocation", types))


def open_signed(data: bytes) -> Badge | Revocation:
    document = _open(data, "badge or revocation", (*_OUR_TYPES, *_SIGIL_TYPES))
    is_badge = document["type"] in (BADGE_TYPE, *SIGIL_BADGE_TYPES)
    return Badge.from_document(document) if is_badge else Revocation.from_document(document)


def _open(data: bytes, noun: str, types: tuple[str, ...]) -> dict[str, Any]:
    if len(data) > MAX_SIGNED_BYTES:
        raise FriskError(f"it is too large to be a {noun}. Check the path.")
    try:
        # Comments are rejected, because the signature would not cover them.
        document = load_json(text_of(data))
    except FriskError as error:
        raise FriskError(f"it is not a {noun}: {error}. Check the path.") from None
    if not isinstance(document, dict):
        raise FriskError(f"it is not a {noun}, but some other JSON. Check the path.")
    kind = document.get("type")
    is_ours = isinstance(kind, str) and kind.startswith(("frisk-badge/", "frisk-revocation/"))
    if is_ours and kind not in _OUR_TYPES:
        raise FriskError(
            f"its type is {str(kind)[:40]}, which this frisk can't read. Upgrade frisk."
        )
    # Verify before checking the type, so that an edited type is reported as tampering.
    has_key = "public_key" in document or "publicKey" in document
    if kind in types or (has_key and "signature" in document):
        is_sigils = kind in _SIGIL_TYPES or (not is_ours and "publicKey" in document)
        _verify(document, is_sigils=is_sigils)
    if kind not in types:
        raise FriskError(f'it is not a {noun}: its "type" is not {types[0]}. Check the path.')
    return document


def _verify(document: dict[str, Any], *, is_sigils: bool) -> None:
    public = document.get("publicKey" if is_sigils else "public_key")
    try:
        message = canonical(_unsigned(_as_signed(document, is_sigils)))
        verifier = keys.verifier(public)
        if keys.id_of(public or {}) != document.get("keyId" if is_sigils else "key_id"):
            raise BadSignatureError("its key id is not that of its key")
        verifier.verify(_signature(document.get("signature")), message)
    except BadSignatureError:
        raise
    except InvalidSignature:
        raise BadSignatureError("its signature does not match its contents") from None
    except ValueError:
        raise BadSignatureError("its key or its signature is missing or malformed") from None
    except (FriskError, OverflowError, RecursionError):
        raise BadSignatureError("it holds a value that no signer writes") from None


def _as_signed(value: Any, is_sigils: bool) -> Any:
    """Reject repeated keys, and read sigil's large integers as doubles, as JavaScript does."""
    if isinstance(value, AmbiguousObject):
        raise BadSignatureError("it repeats a key, so readers would disagree on what it says")
    if isinstance(value, dict):
        return {key: _as_signed(item, is_sigils) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_signed(item, is_sigils) for item in value]
    if is_sigils and isinstance(value, int) and abs(value) > _EXACT_INTEGERS:
        return float(value)
    return value


def _signature(text: Any) -> bytes:
    raw = base64.b64decode(text, validate=True) if isinstance(text, str) else b""
    if base64.b64encode(raw).decode() != text:
        raise ValueError("a signature has one spelling")
    return raw


def _unsigned(document: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in document.items() if name != "signature"}


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
