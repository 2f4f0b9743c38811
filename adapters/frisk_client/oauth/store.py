"""Keep each server's login in the system keyring, or else in a file that only the user can read.

A login always has a file, so that a scan can tell that there is none without asking the keyring.
"""

from __future__ import annotations

import hashlib
import json
import os
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import httpx2

from frisk_core.model import FriskError
from frisk_system import files

_VERSION = 1
_SERVICE = "frisk"


@dataclass(frozen=True, slots=True)
class ClientSettings:
    """Who frisk logs in as. Each is the option of `frisk login` with the same name."""

    client_id: str = ""
    client_secret: str = field(default="", repr=False)
    client_credentials: bool = False
    issuer: str = ""
    scopes: tuple[str, ...] = ()
    port: int = 0


@dataclass(slots=True)
class Record:
    url: str = field(repr=False)
    settings: ClientSettings
    # The SDK's own records, by its keys.
    values: dict[str, str] = field(default_factory=dict, repr=False)


class Store:
    """The place of one server's login. The URL may hold a secret, so only its digest names it."""

    def __init__(self, url: str):
        same_server = str(httpx2.URL(url).copy_with(fragment=None)).rstrip("/")
        self._name = hashlib.sha256(same_server.encode()).hexdigest()[:32]
        # The sandbox hides files that end in ".token" from every server.
        self.path = files.data_folder() / "logins" / f"{self._name}.token"

    def exists(self) -> bool:
        return os.path.isfile(self.path)

    def locked(self) -> AbstractContextManager[None]:
        """Hold off other runs, since a refresh token may work only once."""
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as cause:
            raise FriskError(
                f"can't make {self.path.parent}: {cause.strerror}. Check its permissions."
            ) from cause
        return files.exclusive(self.path)

    def load(self) -> Record:
        try:
            document = json.loads(files.read_text(self.path))
            if document["frisk_login"] != _VERSION:
                raise FriskError(f"{self.path} is from a newer frisk. Upgrade frisk.")
            login = document["login"] if "login" in document else json.loads(self._from_keyring())
            settings = {**login["settings"], "scopes": tuple(login["settings"]["scopes"])}
            return Record(login["url"], ClientSettings(**settings), dict(login["values"]))
        except (ValueError, LookupError, TypeError, RecursionError):
            raise FriskError(
                f"the saved login in {self.path} is damaged. Run `frisk login` on the URL again."
            ) from None

    def save(self, record: Record) -> Path | None:
        """Return the file that holds the secrets, or None if the keyring does."""
        login = asdict(record)
        is_in_keyring = self._to_keyring(json.dumps(login))
        document = {"frisk_login": _VERSION} | ({} if is_in_keyring else {"login": login})
        with files.replacing(self.path) as file:
            os.chmod(file.name, 0o600)
            file.write(json.dumps(document).encode() + b"\n")
        return None if is_in_keyring else self.path

    def delete(self) -> None:
        self._clear_keyring()
        self.path.unlink(missing_ok=True)

    # A keyring's back end may raise anything: they wrap D-Bus, the Keychain and Windows' vault.

    def _from_keyring(self) -> str:
        import keyring

        with suppress(Exception):
            if text := keyring.get_password(_SERVICE, self._name):
                return text
        raise FriskError(
            "the saved login is not in the system keyring, or the keyring is locked. "
            "Unlock it, or run `frisk login` on the URL again."
        )

    def _to_keyring(self, text: str) -> bool:
        import keyring

        with suppress(Exception):
            keyring.set_password(_SERVICE, self._name, text)
            # A keyring that is switched off accepts a secret, and drops it.
            if keyring.get_password(_SERVICE, self._name) == text:
                return True
        self._clear_keyring()
        return False

    def _clear_keyring(self) -> None:
        import keyring

        with suppress(Exception):
            keyring.delete_password(_SERVICE, self._name)
