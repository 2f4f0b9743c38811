"""What a connection needs from stdio or HTTP: bytes out, and a queue of what came back."""

from __future__ import annotations

import queue
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from frisk_client.errors import ServerError
from frisk_core.limits import MAX_MESSAGE_BYTES

TOO_LARGE = f"the server sent a message larger than the limit of {MAX_MESSAGE_BYTES >> 20} MiB"


class Deadline:
    """One moment that bounds every wait of a scan."""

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
    """A short queue, so that a flooding server is held back and not buffered."""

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

    def send(self, data: bytes, request_id: int | None, headers: Mapping[str, str]) -> None:
        """Send one message. `request_id` is None when no reply is due. Never outwaits the scan."""

    def logged(self, text: str) -> bool:
        """Say whether the server's log, if it has one, holds this text."""

    def close(self) -> None: ...


def in_background(work: Callable[[], object]) -> threading.Thread:
    """Blocking I/O runs on daemon threads, so that no server can hold the caller or its exit."""
    thread = threading.Thread(target=work, name="frisk-client", daemon=True)
    thread.start()
    return thread
