"""OAuth logins to remote servers. The `mcp` SDK runs the protocol, in `flows.py`."""

from __future__ import annotations

import threading

from frisk_client.oauth.store import Store
from frisk_core.model import Observation, Seen


class Login:
    """The saved login to one server. Its methods raise `FriskError` if it can't give a token."""

    def __init__(self, store: Store):
        self._store = store
        self._lock = threading.Lock()
        self._token = ""
        self.scopes: tuple[str, ...] = ()
        # Every secret that the login has held in this run, any of which the server could repeat.
        self.secrets: frozenset[str] = frozenset()

    def token(self, rejected: str | None = None) -> str:
        """Return an access token. It is refreshed if it has expired, or if it is `rejected`."""
        with self._lock:
            if not self._token or self._token == rejected:
                # Imported here, because the SDK takes longer to load than a scan takes to run.
                from frisk_client.oauth import flows

                with self._store.locked():
                    grant = flows.current_grant(self._store, rejected)
                self._token, self.scopes = grant.access_token, grant.scopes
                self.secrets |= grant.secrets
            return self._token

    def observations(self) -> tuple[Observation, ...]:
        secrets = sorted(self.secrets)
        return tuple(Observation(Seen.SECRET_GIVEN, "login", value=one) for one in secrets)
