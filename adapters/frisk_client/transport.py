"""The interface of the stdio and HTTP transports, and the errors that they raise.

An error's message never holds the server's text.
"""

from __future__ import annotations

import queue
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

from frisk_core.limits import MAX_MESSAGE_BYTES

METHOD_NOT_FOUND, INVALID_PARAMS = -32601, -32602
# Seconds to wait for a server to open the stream on which it announces changes.
STREAM_WAIT = 0.25


class ServerError(Exception):
    """The server, or the connection to it, failed."""


class StartError(ServerError):
    """The server could not be started or reached, so no fallback is worth trying."""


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
    """The server refused the credentials. `challenge` is its WWW-Authenticate header, as sent."""

    def __init__(self, status: int, advice: str, challenge: str = ""):
        super().__init__(f"authentication required (HTTP {status}): {advice}", status=status)
        self.challenge = challenge


TOO_LARGE = f"the server sent a message larger than the limit of {MAX_MESSAGE_BYTES >> 20} MiB"


class Deadline:
    """A time limit that all of a scan's waits share."""

    def __init__(self, seconds: float):
        self.seconds = seconds
        self._end = time.monotonic() + seconds

    @property
    def remaining(self) -> float:
        return min(max(0.0, self._end - time.monotonic()), threading.TIMEOUT_MAX / 2)

    def within(self, seconds: float | None) -> Deadline:
        """Return a deadline that is at most `seconds` away, and never later than this one."""
        return self if seconds is None or seconds >= self.remaining else Deadline(seconds)


@dataclass(frozen=True, slots=True)
class ExchangeEnded:
    """The HTTP exchange that carried a request is over, whether or not it held the reply."""

    request_id: int
    error: ServerError
    body: bytes = b""
    resume: Callable[[], None] | None = None


# A message, the end of one exchange, or the end of the whole connection.
Arrival = bytes | ExchangeEnded | ServerError


class Inbox:
    """A queue of at most 8 arrivals, so that a flooding server blocks and can't fill memory."""

    def __init__(self) -> None:
        self._queue: queue.Queue[Arrival] = queue.Queue(maxsize=8)
        self.closed = False

    def put(self, arrival: Arrival) -> None:
        while not self.closed:
            with suppress(queue.Full):
                self._queue.put(arrival, timeout=0.05)
                return

    def get(self, timeout: float) -> Arrival | None:
        try:
            return self._queue.get(timeout=timeout)
        except queue.Empty:
            return None


class Transport(Protocol):
    inbox: Inbox
    is_http: bool

    def send(self, data: bytes, request_id: int | None, headers: Mapping[str, str]) -> None:
        """Send a message, never blocking past the deadline. No `request_id` means no reply."""

    def open_stream(self, headers: Mapping[str, str]) -> None:
        """Open the stream that carries a legacy server's notifications, if it is a separate one."""

    def logged(self, text: str) -> bool:
        """Say whether the server's log, if it has one, holds this text."""

    def close(self) -> None: ...


def in_background(work: Callable[[], object]) -> threading.Thread:
    """Run blocking I/O on a daemon thread, so that a server can't block the caller or exit."""
    thread = threading.Thread(target=work, name="frisk-client", daemon=True)
    thread.start()
    return thread
