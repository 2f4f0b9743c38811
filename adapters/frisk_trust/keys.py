"""Generate and load Ed25519 keys, and read the list of trusted signers."""

from __future__ import annotations

import base64
import json
import os
import re
import shlex
import stat
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from frisk_core.ingest import load_edited, text_of
from frisk_core.json_text import fingerprint
from frisk_core.model import FriskError

KEY_TYPE = "frisk-key/v1"
MAX_KEY_FILE_BYTES = 1 << 20
_CURVE = {"kty": "OKP", "crv": "Ed25519"}


@dataclass(frozen=True, slots=True)
class Key:
    id: str
    public: Mapping[str, str]
    private: Ed25519PrivateKey = field(repr=False, compare=False)

    def public_document(self) -> dict[str, Any]:
        """Return the public key document, which others can add to their trusted keys."""
        return {"type": KEY_TYPE, "key_id": self.id, "public_key": dict(self.public)}


def own_path() -> Path:
    from platformdirs import user_config_path

    return user_config_path("frisk", appauthor=False) / "key.priv.json"


def public_path(private: Path) -> Path:
    return private.with_name(private.name.removesuffix(".json").removesuffix(".priv") + ".pub.json")


def id_of(public: Mapping[str, Any]) -> str:
    return fingerprint(public)[:16]


def verifier(public: Any) -> Ed25519PublicKey:
    """Raises `ValueError` unless `public` is an Ed25519 JWK."""
    return Ed25519PublicKey.from_public_bytes(_member(public, "x"))


def generate(path: Path | None) -> Key:
    """Write a new private key, and its public half beside it. Neither replaces a file."""
    path = Path(path or own_path())
    key = _key(Ed25519PrivateKey.generate())
    private = {**key.public, "d": _encode(key.private.private_bytes_raw())}
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as cause:
        raise _unwritable(path, cause) from cause
    _create(path, {"type": KEY_TYPE, "key_id": key.id, "private_key": private}, 0o600)
    try:
        _create(public_path(path), key.public_document(), 0o644)
    except FriskError:
        path.unlink()
        raise
    return key


def load(path: Path | None) -> Key:
    """Read a private key of frisk's or sigil's. None means the user's own."""
    if path is None and not os.path.lexists(own_path()):
        raise FriskError("you have no signing key. Run `frisk badge keygen`, or give --key FILE.")
    path = Path(path or own_path())
    data, mode = _read(path)
    try:
        document = load_edited(data)
    except FriskError as error:
        raise FriskError(
            f"{path} holds no usable private key: {error}. "
            "Give the key.priv.json of `frisk badge keygen`."
        ) from None
    try:
        _refuse_newer(document, path)
        private = document.get("private_key") or document["privateKey"]
        key = _key(Ed25519PrivateKey.from_private_bytes(_member(private, "d")))
        if key.public["x"] != private["x"]:
            raise ValueError("the halves don't match")
    except _NewerKey:
        raise
    except (FriskError, AttributeError, KeyError, ValueError):
        raise FriskError(
            f"{path} holds no usable private key. Give the key.priv.json of `frisk badge keygen`."
        ) from None
    if sys.platform != "win32" and stat.S_ISREG(mode) and mode & 0o077:
        raise FriskError(
            f"others have access to the private key {path} (mode {stat.S_IMODE(mode):04o}). Run "
            f"`chmod 600 {shlex.quote(str(path))}`, or make a new key if they may have read it."
        )
    return key


def trusted_ids(trusted_keys_file: Path | None) -> frozenset[str]:
    """The ids in the file, and that of the user's own key."""
    ids = _listed_ids(Path(trusted_keys_file)) if trusted_keys_file else []
    if os.path.exists(own_path()):
        ids.append(load(None).id)
    return frozenset(ids)


def _listed_ids(path: Path) -> list[str]:
    data = _read(path)[0]
    try:
        text = text_of(data)
        bare = re.sub(r"(?s)(?:#|//)[^\n]*+|/\*.*?(?:\*/|\Z)", " ", text)
        is_json = bare.lstrip().startswith(("[", "{", "```"))
        listed = load_edited(text) if is_json else re.findall(r"[^\s,]+", bare)
    except FriskError as error:
        raise FriskError(f"{path}: {error}. Correct it and try again.") from None
    ids = []
    for number, entry in enumerate(listed if isinstance(listed, list) else [listed], 1):
        try:
            ids.append(_entry_id(entry))
        except (FriskError, ValueError):
            raise FriskError(
                f"entry {number} of {path} is neither a key id (16 hex digits) nor a public key. "
                "List ids, or the contents of key.pub.json files."
            ) from None
    return ids


def _entry_id(entry: Any) -> str:
    """Return an entry's key id. If it has a public key, compute the id and ignore a stated one."""
    if isinstance(entry, dict):
        if "private_key" in entry or "privateKey" in entry or "d" in entry:
            raise ValueError("a private key")
        public = entry if "kty" in entry else entry.get("public_key", entry.get("publicKey"))
        if public is not None:
            verifier(public)
            return id_of(public)
        entry = entry.get("key_id", entry.get("keyId"))
    if not isinstance(entry, str) or not re.fullmatch(r"[0-9a-fA-F]{16}", entry):
        raise ValueError("not an id")
    return entry.lower()


class _NewerKey(FriskError):
    pass


def _refuse_newer(document: Any, path: Path) -> None:
    kind = str(document.get("type"))
    if kind.startswith("frisk-key/") and kind != KEY_TYPE:
        raise _NewerKey(f"{path} was written by a newer frisk. Upgrade frisk.")


def _key(private: Ed25519PrivateKey) -> Key:
    public = {**_CURVE, "x": _encode(private.public_key().public_bytes_raw())}
    return Key(id_of(public), public, private)


def _encode(raw: bytes) -> str:
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")


def _member(jwk: Any, name: str) -> bytes:
    if not isinstance(jwk, dict) or any(jwk.get(key) != value for key, value in _CURVE.items()):
        raise ValueError("not an Ed25519 key")
    text = jwk.get(name)
    if not isinstance(text, str) or not re.fullmatch(r"[A-Za-z0-9_-]{43}", text):
        raise ValueError("not 32 bytes in base64url")
    return base64.urlsafe_b64decode(text + "=")


def _read(path: Path) -> tuple[bytes, int]:
    try:
        with open(path, "rb") as file:
            data, mode = file.read(MAX_KEY_FILE_BYTES + 1), os.fstat(file.fileno()).st_mode
    except OSError as cause:
        raise FriskError(f"can't read {path}: {cause.strerror}. Check the path.") from cause
    if len(data) > MAX_KEY_FILE_BYTES:
        raise FriskError(f"{path} is too large to be a file of keys. Check the path.")
    return data, mode


def _create(path: Path, document: Mapping[str, Any], mode: int) -> None:
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    except FileExistsError:
        raise FriskError(
            f"{path} exists, and a key is never overwritten. Move it aside, or choose another path."
        ) from None
    except OSError as cause:
        raise _unwritable(path, cause) from cause
    try:
        with open(descriptor, "w", encoding="ascii") as file:
            file.write(json.dumps(document, indent=2) + "\n")
            file.flush()
            os.fsync(descriptor)
    except OSError as cause:
        path.unlink()
        raise _unwritable(path, cause) from cause


def _unwritable(path: Path, cause: OSError) -> FriskError:
    return FriskError(f"can't write {path}: {cause.strerror}. Choose another path.")
