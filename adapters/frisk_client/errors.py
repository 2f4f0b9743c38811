"""What can go wrong with a server. A message never holds the server's text, a header or a URL."""

from __future__ import annotations

from typing import Any

METHOD_NOT_FOUND = -32601


class ServerError(Exception):
    """The server, or the way to it, failed."""


class StartError(ServerError):
    """The server could not be started or reached, so trying another way is pointless."""


class ClosedError(ServerError):
    """The server exited or hung up."""


class SilenceError(ServerError):
    """No reply came in time."""


class RefusedError(ServerError):
    """One request failed, and the connection can still be used.

    `error` is the JSON-RPC error as sent, if there was one; `status` is the HTTP status.
    """

    def __init__(self, message: str, *, error: Any = None, status: int | None = None):
        super().__init__(message)
        self.error: dict[str, Any] = error if isinstance(error, dict) else {"message": error}
        self.status = status

    @property
    def code(self) -> Any:
        return self.error.get("code")

    @property
    def means_unsupported(self) -> bool:
        return self.code == METHOD_NOT_FOUND or self.status in (404, 405, 501)


class AuthError(RefusedError):
    def __init__(self, status: int):
        super().__init__(
            f"authentication required (HTTP {status}): put a valid token in FRISK_AUTH_TOKEN, "
            "or name the variable that holds one with --auth-env",
            status=status,
        )
