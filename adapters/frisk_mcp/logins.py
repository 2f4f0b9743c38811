"""Log in to a remote server, log out, and find the credentials for a request to it."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from frisk_client.oauth import Login
from frisk_client.oauth.store import ClientSettings, Store
from frisk_client.origin import Origin
from frisk_core.model import FriskError

if TYPE_CHECKING:
    from frisk_mcp.servers import RemoteServer


def origin_for(server: RemoteServer) -> Origin:
    """Return the server's origin with its credentials. Those that were given beat a saved login."""
    headers = dict(server.headers)
    if server.token:
        headers = {name: text for name, text in headers.items() if name.lower() != "authorization"}
        headers["Authorization"] = f"Bearer {server.token}"
    origin = Origin(server.url, headers)
    # A Host header could lead the token to another site that shares the server's address.
    is_overridden = origin.url.userinfo or {"authorization", "host"} & set(map(str.lower, headers))
    if not is_overridden and (store := Store(server.url)).exists():
        origin.login = Login(store)
        origin.login.token()
    return origin


def log_in(
    url: str, settings: ClientSettings, open_browser: Callable[[str, str], object], timeout: float
) -> Path | None:
    """Return the file that holds the login, or None if the system keyring does."""
    from frisk_client.oauth import flows

    if Origin(url, {}).url.userinfo:
        raise FriskError("the URL holds a user name or a password. Log in without them.")
    record = flows.log_in(url, settings, open_browser, timeout)
    store = Store(url)
    with store.locked():
        return store.save(record)


def log_out(url: str) -> bool | None:
    """Delete the login. Return whether its tokens were revoked too, or None if there was none."""
    store = Store(str(Origin(url, {}).url))
    if not store.exists():
        return None
    from frisk_client.oauth import flows

    with store.locked():
        try:
            return flows.revoke(store)
        finally:
            store.delete()
