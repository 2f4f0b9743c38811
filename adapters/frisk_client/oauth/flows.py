"""Log in, refresh and log out, through the `mcp` SDK."""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp.client import oauth

from frisk_client.oauth.guard import UNSAFE, Guard
from frisk_client.oauth.store import ClientSettings, Record, Store
from frisk_client.origin import connect_cause
from frisk_core.escape import visible
from frisk_core.model import FriskError
from frisk_core.secrets.masking import mask

# With no handler, Python prints the SDK's warnings, and they quote the server unescaped.
logging.getLogger("mcp").addHandler(logging.NullHandler())

_T = TypeVar("_T")
# This is given the address to show, and a short one on loopback that leads a browser there.
OpenBrowser = Callable[[str, str], object]


class Grant(NamedTuple):
    access_token: str
    scopes: tuple[str, ...]
    secrets: frozenset[str]


def log_in(url: str, settings: ClientSettings, open_browser: OpenBrowser, timeout: float) -> Record:
    """Get a new login. Nothing is saved here, so a failure leaves the old one as it was."""
    record = Record(url, settings)

    async def run() -> None:
        if settings.client_id and not settings.issuer and not _is_document(settings):
            record.settings = replace(settings, issuer=await _own_issuer(url, settings))
        steps = _Steps(Guard(url, settings.issuer))
        auth = _auth(record, steps)

        async def open_url(start_url: str) -> None:
            open_browser(steps.authorization_url, start_url)

        if settings.client_credentials:
            await auth.get_access_token()
        else:
            await oauth.authorize_in_browser(auth, open_url=open_url, timeout=timeout)

    _run(run, record, "can't log in")
    return record


async def _own_issuer(url: str, settings: ClientSettings) -> str:
    """Ask the server for its issuer. A secret goes there only if that is the server itself."""
    found = await _auth(Record(url, ClientSettings())).discover()
    issuer = found.authorization_server.issuer
    if settings.client_secret and httpx2.URL(issuer).netloc != httpx2.URL(url).netloc:
        raise FriskError(
            f"the server would have the client secret sent to {visible(issuer[:200])}. "
            "If the client is registered there, name that address with --issuer."
        )
    return issuer


def current_grant(store: Store, rejected: str | None) -> Grant:
    record = store.load()
    before = dict(record.values)

    async def run() -> Grant:
        auth = _auth(record)
        old = await auth.get_tokens()
        token = await auth.get_access_token(rejected_token=rejected)
        new = await auth.get_tokens()
        secrets = {token, record.settings.client_secret}
        for tokens in filter(None, (old, new)):
            secrets |= {tokens.access_token, tokens.refresh_token or ""}
            secrets.add((tokens.client and tokens.client.client_secret) or "")
        return Grant(token, new.scopes if new else (), frozenset(secrets - {""}))

    try:
        return _run(run, record, "the saved login no longer works")
    finally:
        if record.values != before:
            store.save(record)


def revoke(store: Store) -> bool:
    """Ask the authorization server to revoke the tokens, and return whether it did."""
    with suppress(FriskError):
        record = store.load()
        return _run(lambda: _auth(record).delete_tokens(), record, "")
    return False


class _Values:
    """The SDK's store. The caller holds the login's file lock, so a dictionary will do."""

    def __init__(self, values: dict[str, str]):
        self._values = values

    async def get(self, key: oauth.StoreKey, /) -> str | None:
        return self._values.get(str(key))

    async def compare_and_set(
        self, key: oauth.StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        if self._values.get(str(key)) != expected:
            return False
        if value is None:
            del self._values[str(key)]
        else:
            self._values[str(key)] = value
        return True


class _Steps(oauth.OAuthSteps):
    def __init__(self, guard: Guard):
        self.guard = guard
        self.authorization_url = ""

    async def start_authorization(self, *arguments: Any, **params: Any) -> Any:
        pending = await super().start_authorization(*arguments, **params)
        await self.guard.check("authorization_endpoint", pending.url)
        self.authorization_url = pending.url
        return pending


def _is_document(settings: ClientSettings) -> bool:
    """Whether the client's id is the address of a Client ID Metadata Document."""
    return settings.client_id.startswith("https://") and not settings.client_secret


def _auth(record: Record, steps: _Steps | None = None) -> oauth.UserAuth:
    settings = record.settings
    steps = steps or _Steps(Guard(record.url, settings.issuer))
    client = None
    if settings.client_id and not _is_document(settings):
        secret = settings.client_secret or None
        client = oauth.RegisteredClient(
            issuer=settings.issuer, client_id=settings.client_id, client_secret=secret
        )
    # A client that was registered by hand has one redirect address, and its issuer is fixed.
    path = "callback" if client else "{issuer_hash}/callback"
    server_settings = oauth.ServerSettings(
        client=client,
        issuer=settings.issuer or None,
        grant=oauth.client_credentials if settings.client_credentials else None,
        scopes=settings.scopes if settings.scopes or settings.client_credentials else None,
        redirect_uri=f"http://127.0.0.1:{settings.port}/{path}",
        allow_fixed_redirect_uri=client is not None,
    )
    app = oauth.OAuthApp(
        "frisk",
        store=_Values(record.values),
        client_metadata_url=settings.client_id if _is_document(settings) else None,
        server_settings={record.url: server_settings},
        steps=steps,
        http_client_factory=steps.guard.client,
    )
    return app.auth(record.url, user_id="user")


def _run(work: Callable[[], Awaitable[_T]], record: Record, failure: str) -> _T:
    try:
        # The portal has a thread of its own, so this also works inside a caller's event loop.
        with start_blocking_portal() as portal:
            return portal.call(work)
    except oauth.OAuthError as error:
        said = mask(_explain(error), (record.settings.client_secret,))
        raise FriskError(f"{failure}: {visible(said)}") from None
    except (ValueError, OSError, httpx2.InvalidURL) as error:
        raise FriskError(
            f"{failure}: a setting can't be used ({type(error).__name__}). Check --issuer, "
            "--client-id and --scope, and the proxy and certificate variables."
        ) from None


def _explain(error: oauth.OAuthError) -> str:
    # The SDK's later sentences name its own settings, which frisk's users can't change.
    said = str(error).partition(". ")[0].rstrip(".")
    if error.reason in (UNSAFE, "unsafe_url", "invalid_url"):
        return (
            f"the server's OAuth metadata was refused: {said}. Tell the server's operator. "
            "If it is your own identity provider, name it with --issuer."
        )
    if isinstance(error, oauth.PreRegistrationRequiredError):
        return (
            "its authorization server takes only clients that are registered beforehand. Register "
            "one for http://127.0.0.1:PORT/callback, and give --client-id and --port."
        )
    if error.reason == "network_error":
        return f"{said}: {connect_cause(error)}."
    if isinstance(error, oauth.OAuthUnavailableError):
        return f"{said}. Try again later."
    if isinstance(error, oauth.AuthorizationRequiredError | oauth.AuthorizationFailedError):
        return f"{said}. Run `frisk login` on the URL again."
    if error.reason == "insecure_server_url":
        return f"{said}. Give the server's https:// URL."
    return f"{said}. Check the URL and the options of `frisk login`."
