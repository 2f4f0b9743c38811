"""Open a connection in each protocol era that a server speaks.

A legacy server (to 2025-11-25) is opened with `initialize`, a modern one with `server/discover`.
One server may speak both, and list different definitions in each.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from frisk_client.connection import CAPABILITIES, LEGACY, MODERN, Connection
from frisk_client.transport import (
    AuthError,
    Deadline,
    RefusedError,
    ServerError,
    SilenceError,
    StartError,
    Transport,
)
from frisk_core.ingest.shapes import is_revision

_DISCOVER = "server/discover"
_UNSUPPORTED_VERSION = -32022
_MODERN_ERRORS = (-32020, -32021, _UNSUPPORTED_VERSION)


class Dialer:
    """Makes connections to one server, one at a time: a new one closes the one before.

    `patience` is how many seconds to wait before assuming that a running server ignored a request.
    `prepare` is given each connection before anything is sent on it.
    """

    def __init__(
        self,
        open_transport: Callable[[], Transport],
        deadline: Deadline,
        patience: float,
        prepare: Callable[[Connection], None] = lambda connection: None,
    ):
        self._prepare = prepare
        self._open_transport = open_transport
        self.deadline = deadline
        self.patience = patience
        self._current: Connection | None = None
        self._startup_seconds = 0.0
        # The id of a `server/discover` probe still unanswered when the legacy handshake ended.
        self._open_probe: int | None = None
        # A refusal of the probe that suggests the server does speak the modern era.
        self._modern_refusal: RefusedError | None = None

    def connect(self) -> Connection:
        """Open the newest era that the server speaks. Most servers are started only once."""
        began = time.monotonic()
        connection = self._fresh()
        try:
            opened = self._negotiate(connection)
        except (StartError, AuthError, SilenceError):
            raise
        except ServerError:
            opened = None
        self._startup_seconds = time.monotonic() - began
        if opened:
            return opened
        # The probe may have broken the server, so reconnect without it.
        try:
            return self.connect_legacy()
        except RefusedError as error:
            if self._modern_refusal and not isinstance(error, AuthError):
                raise self._modern_refusal from error
            raise

    def connect_other_era(self, first: Connection) -> Connection | None:
        """Open the era that `first` is not in, or return None if the server doesn't speak it.

        A `SilenceError` before the deadline means that the server ignored the opening request.
        """
        if not first.modern:
            if self._modern_refusal:
                raise self._modern_refusal
            if self._open_probe is None:
                return None
            # Wait only briefly: the probe has been pending through the handshake and the lists.
            if _probe_result(first, self._open_probe, self.patience / 4) is None:
                return None
            return self.connect_modern()
        promised = any(version in LEGACY for version in first.greeting["supportedVersions"])
        patience = None if promised else 2 * (self._startup_seconds + self.patience)
        try:
            return self.connect_legacy(patience)
        except (StartError, SilenceError, AuthError):
            raise
        except ServerError as error:
            if promised or (isinstance(error, RefusedError) and _is_transient(error)):
                raise
            return None

    @property
    def opened(self) -> Connection | None:
        """The latest connection, if its handshake completed."""
        return self._current if self._current and self._current.protocol else None

    def reconnect(self) -> Connection:
        """Open the same era as last time, without probing for it again."""
        if self.opened is None:
            return self.connect()
        return self.connect_modern() if self.opened.modern else self.connect_legacy()

    def close(self) -> None:
        if self._current:
            self._current.close()

    def _fresh(self) -> Connection:
        self.close()
        self._open_probe = None
        self._current = Connection(self._open_transport(), self.deadline)
        self._prepare(self._current)
        return self._current

    def connect_legacy(self, patience: float | None = None) -> Connection:
        connection = self._fresh()
        return _finish_legacy(connection, _start_legacy(connection, LEGACY[0]), patience)

    def connect_modern(self) -> Connection:
        connection = self._fresh()
        greeting = _probe_result(connection, connection.start(_DISCOVER))
        if greeting is None:
            raise StartError(f"the server offered protocol {MODERN} and then withdrew it")
        return _finish_modern(connection, greeting)

    def _negotiate(self, connection: Connection) -> Connection | None:
        probe = connection.start(_DISCOVER)
        hello = None
        if not connection.wait(probe, patience=self.patience):
            # The server is slow or is ignoring the probe. Send `initialize` too, and await either.
            hello = _start_legacy(connection, LEGACY[0])
            choked = False
            while not connection.wait(probe, hello, patience=self.patience):
                if choked:
                    return None
                # Early Python SDKs log the unknown method and stop serving, but don't exit.
                choked = connection.transport.logged(_DISCOVER)
        if not connection.settled(probe):
            self._open_probe = probe
        elif greeting := self._read_probe(connection, probe):
            if hello is not None and _accepted(connection, hello, self.patience):
                # The server accepted both openings, so its era is unknown. Reconnect.
                return self.connect_modern()
            return _finish_modern(connection, greeting)
        return _finish_legacy(connection, hello or _start_legacy(connection, LEGACY[0]))

    def _read_probe(self, connection: Connection, probe: int) -> dict[str, Any] | None:
        try:
            return _discovered(connection, probe)
        except RefusedError as error:
            offered = _offered(error)
            only_legacy = offered and all(version in LEGACY for version in offered)
            is_modern = error.code in _MODERN_ERRORS and not only_legacy
            if is_modern or _is_transient(error) or isinstance(error, AuthError):
                self._modern_refusal = error
            return None


def _probe_result(
    connection: Connection, probe: int, patience: float | None = None
) -> dict[str, Any] | None:
    try:
        return _discovered(connection, probe, patience)
    except RefusedError:
        return None


def _discovered(
    connection: Connection, probe: int, patience: float | None = None
) -> dict[str, Any] | None:
    try:
        return modern_greeting(connection.result(probe, patience=patience))
    except RefusedError as error:
        if error.code != _UNSUPPORTED_VERSION or MODERN not in _offered(error):
            raise
    # The server refused the very version that it offers. Clients then ask once more.
    return modern_greeting(connection.request(_DISCOVER, patience=patience))


def modern_greeting(result: Any) -> dict[str, Any] | None:
    versions = result.get("supportedVersions") if isinstance(result, dict) else None
    return result if isinstance(versions, list) and MODERN in versions else None


def _accepted(connection: Connection, request_id: int, patience: float) -> bool:
    try:
        connection.result(request_id, patience=patience)
    except (RefusedError, SilenceError):
        return False
    except ServerError:
        pass  # The second opening crashed the server, so it needs a restart too.
    return True


def _finish_modern(connection: Connection, greeting: dict[str, Any]) -> Connection:
    connection.modern, connection.protocol, connection.greeting = True, MODERN, greeting
    connection.subscribe()
    return connection


def _start_legacy(connection: Connection, version: str) -> int:
    return connection.start(
        "initialize",
        {
            "protocolVersion": version,
            "capabilities": CAPABILITIES,
            "clientInfo": dict(connection.client_info),
        },
    )


def _finish_legacy(connection: Connection, hello: int, patience: float | None = None) -> Connection:
    asked = LEGACY[0]
    while True:
        try:
            greeting = connection.result(hello, patience=patience)
            break
        except RefusedError as error:
            # A server should answer with its own version, but some refuse any other.
            if (older := next_version(asked, error)) is None:
                raise
            asked = older
            hello = _start_legacy(connection, asked)
    if not isinstance(greeting, dict):
        raise ServerError("the server's reply to initialize is not an object")
    version = greeting.get("protocolVersion")
    connection.protocol = version if is_revision(version) else asked
    connection.greeting = greeting
    connection.notify("notifications/initialized")
    connection.subscribe()
    return connection


def next_version(refused: str, error: RefusedError) -> str | None:
    older = [version for version in LEGACY if version < refused]
    if offered := _offered(error):
        return next((version for version in older if version in offered), None)
    about_version = "version" in str(error.error.get("message")).lower()
    return older[0] if older and about_version else None


def _offered(error: RefusedError) -> list[Any]:
    with suppress(KeyError, TypeError):
        if isinstance(supported := error.error["data"]["supported"], list):
            return supported
    return []


def _is_transient(error: RefusedError) -> bool:
    return error.status is not None and (error.status == 429 or error.status > 501)
