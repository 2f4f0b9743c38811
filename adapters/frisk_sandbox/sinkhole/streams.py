"""A connection's bytes, plain or inside TLS. A broken connection simply ends."""

import socket
import ssl
import time
from abc import ABC, abstractmethod
from contextlib import suppress

from frisk_sandbox.sinkhole import limits
from frisk_sandbox.sinkhole.authority import Authority
from frisk_sandbox.sinkhole.capture import Capture

_CHUNK = 64 * 1024


class Stream(ABC):
    _unread = b""

    def read(self) -> bytes:
        """The next bytes to arrive; empty at the end."""
        data, self._unread = self._unread, b""
        return data or self._receive()

    def unread(self, data: bytes) -> None:
        self._unread = data + self._unread

    def has_unread(self) -> bool:
        return bool(self._unread)

    def peek(self) -> bytes:
        data = self.read()
        self.unread(data)
        return data

    @abstractmethod
    def write(self, data: bytes) -> None:
        """Never fails: what a client sent before it left must still be read."""

    @abstractmethod
    def _receive(self) -> bytes: ...


class Plain(Stream):
    def __init__(self, connection: socket.socket, capture: Capture) -> None:
        self._connection, self._capture = connection, capture
        self._deadline = time.monotonic() + limits.CONNECTION_SECONDS
        self._ended = self._deaf = False
        connection.settimeout(limits.SILENT_SECONDS)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def write(self, data: bytes) -> None:
        if data and not self._deaf:
            try:
                self._connection.sendall(data)
            except OSError:
                self._deaf = True
            self._capture.touch()

    def _receive(self) -> bytes:
        data = b""
        if not self._ended and time.monotonic() < self._deadline:
            with suppress(OSError):
                data = self._connection.recv(_CHUNK)
        self._ended = not data
        if data:
            self._capture.count(len(data))
        return data


class Secured(Stream):
    def __init__(self, outer: Stream, authority: Authority, host: str) -> None:
        self.server_name = ""
        self.hello = b""  # the start of what the client sent, for when it is not TLS after all
        self._outer, self._authority = outer, authority
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        context = authority.context(host)
        context.sni_callback = _choose_certificate
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_side=True)
        self._tls.stream = self  # type: ignore[attr-defined]

    def shake_hands(self) -> bool:
        while True:
            try:
                self._tls.do_handshake()
            except ssl.SSLWantReadError:
                data = self._exchange()
                self.hello += data[: limits.HEAD_BYTES - len(self.hello)]
                if not data:
                    return False
            except ssl.SSLError:
                self._flush()
                return False
            else:
                self._flush()
                return True

    def write(self, data: bytes) -> None:
        with suppress(ssl.SSLError):
            self._tls.write(data)
        self._flush()

    def close(self) -> None:
        with suppress(ssl.SSLError):
            self._tls.unwrap()
        self._flush()

    def _receive(self) -> bytes:
        while True:
            try:
                return self._tls.read(_CHUNK)
            except ssl.SSLWantReadError:
                if not self._exchange():
                    return b""
            except ssl.SSLError:
                return b""

    def _exchange(self) -> bytes:
        self._flush()
        data = self._outer.read()
        self._incoming.write(data)
        return data

    def _flush(self) -> None:
        self._outer.write(self._outgoing.read())


def _choose_certificate(tls: ssl.SSLObject | ssl.SSLSocket, name: str | None, _: object) -> None:
    stream: Secured = tls.stream  # type: ignore[union-attr]
    if name:
        stream.server_name = name
        tls.context = stream._authority.context(name.lower())
