"""Move messages between the client and the server, as the guard decides."""

from __future__ import annotations

import os
import queue
import select
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Protocol

from frisk_core.guard import Decision, Guard, GuardEvent
from frisk_core.limits import MAX_MESSAGE_BYTES
from frisk_system.crashes import describe_crash

_CHUNK_BYTES = 1 << 18
_KEPT_END_BYTES = 200
# How often the client and the pinned files are checked while nothing is being sent.
_CHECK_SECONDS = 0.1
# How long a server may take to finish its replies and exit, once the client has left.
_GOODBYE_SECONDS = 3.0


class Peer(Protocol):
    """The server's end."""

    def send(self, line: bytes) -> None: ...

    def arrivals(self) -> Iterator[bytes | tuple[str | int, str]]:
        """Yield each message, or the id of a request that failed and the reason."""

    def end_input(self) -> None: ...

    def problem(self) -> str:
        """Return why the server must not be used any longer, or ""."""

    def ending(self) -> str:
        """Return why no more messages arrive."""


def lines(source: int) -> Iterator[bytes]:
    """Yield each line. Of one that is too long, only enough is kept to see that, and its end."""
    line = bytearray()
    with suppress(OSError):
        while chunk := os.read(source, _CHUNK_BYTES):
            *ends, rest = chunk.split(b"\n")
            for end in ends:
                whole, line = bytes(line + end) if line else end, bytearray()
                if whole and not whole.isspace():
                    yield whole
            line += rest
            del line[MAX_MESSAGE_BYTES + 1 : -_KEPT_END_BYTES]
    if line.strip():
        yield bytes(line)


def write_line(sink: int, line: bytes) -> None:
    unwritten = memoryview(line + b"\n")
    while unwritten:
        try:
            unwritten = unwritten[os.write(sink, unwritten) :]
        except BlockingIOError:
            select.select([], [sink], [])


class Relay:
    """Carries one connection's messages. `client` is a descriptor to read, and one to write."""

    def __init__(
        self,
        guard: Guard,
        server: Peer,
        client: tuple[int, int],
        record: Callable[[GuardEvent], None],
    ) -> None:
        self._guard = guard
        self._server = server
        self._input, self._output = client
        self._record = record
        self._deciding, self._writing, self._sending = (threading.Lock() for _ in range(3))
        # The thread that reads from the server must never wait for the server to read.
        self._replies: queue.Queue[bytes] = queue.Queue(100)
        self._client_left = threading.Event()
        self._endings: queue.SimpleQueue[str] = queue.SimpleQueue()

    def run(self) -> str:
        """Relay until either side ends. Return what went wrong, or "" if the client left."""
        for work in (self._from_client, self._from_server, self._send_replies):
            threading.Thread(target=self._guarded, args=(work,), daemon=True).start()
        waited = 0.0
        while waited < _GOODBYE_SECONDS:
            with suppress(queue.Empty):
                ending = self._endings.get(timeout=_CHECK_SECONDS)
                break
            if ending := self._server.problem():
                break
            waited += _CHECK_SECONDS * (self._client_left.is_set() or self._has_hung_up())
        else:
            ending = "the client has left"
        # A client that doesn't read must not keep the server alive.
        last_words = threading.Thread(target=self._fail, args=(ending, None), daemon=True)
        last_words.start()
        last_words.join(_GOODBYE_SECONDS)
        return "" if self._client_left.is_set() or waited else ending

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as crash:
            self._endings.put(describe_crash(crash))

    def _has_hung_up(self) -> bool:
        """Notice the client's end even while its thread is stuck on a server that doesn't read."""
        if not hasattr(select, "poll"):
            return False
        poller = select.poll()
        poller.register(self._input, getattr(select, "POLLRDHUP", 0))
        return bool(poller.poll(0))

    def _from_client(self) -> None:
        for line in lines(self._input):
            with self._deciding:
                decision = self._guard.from_client(line)
            if problem := self._server.problem():
                self._endings.put(problem)
                return
            self._deliver(decision)
            for message in decision.to_server:
                self._send(message)
        self._client_left.set()
        self._server.end_input()

    def _from_server(self) -> None:
        for arrival in self._server.arrivals():
            if isinstance(arrival, tuple):
                self._fail(arrival[1], arrival[0])
                continue
            with self._deciding:
                decision = self._guard.from_server(arrival)
            self._deliver(decision)
            for message in decision.to_server:
                with suppress(queue.Full):
                    self._replies.put_nowait(message)
        self._endings.put(self._server.ending())

    def _send_replies(self) -> None:
        while True:
            self._send(self._replies.get())

    def _send(self, line: bytes) -> None:
        # If the server has gone, the thread that reads from it finds out how.
        with self._sending, suppress(OSError, ValueError):
            self._server.send(line)

    def _fail(self, reason: str, request_id: str | int | None) -> None:
        with self._deciding:
            decision = self._guard.fail(reason, request_id)
        self._deliver(decision)

    def _deliver(self, decision: Decision) -> None:
        for event in decision.events:
            self._record(event)
        try:
            with self._writing:
                for message in decision.to_client:
                    write_line(self._output, message)
        except OSError:
            self._client_left.set()
