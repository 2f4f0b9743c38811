"""Read and write a TCP or TLS connection, and work out which host it is meant for."""

import re
import socket
import ssl
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from frisk_sandbox.network.addresses import Names
from frisk_sandbox.sinkhole.ca import CertificateAuthority
from frisk_sandbox.sinkhole.capture import (
    CONNECTION_SECONDS,
    HEAD_BYTES,
    SILENT_SECONDS,
    Capture,
    CapturedRequest,
)

_CHUNK = 64 * 1024
_NAME_EXTENSION = re.compile(rb"(?=\0\0(..)(..)\0(..))", re.DOTALL)


class Stream(ABC):
    _unread = b""

    def read(self) -> bytes:
        """The next bytes to arrive; empty at the end."""
        data, self._unread = self._unread, b""
        return data or self._receive()

    def unread(self, data: bytes) -> None:
        self._unread = data + self._unread

    def take(self, size: int) -> bytes:
        """Exactly `size` bytes, unless the stream ends first."""
        taken = bytearray()
        while (wanted := size - len(taken)) and (data := self.read()):
            taken += data[:wanted]
            self.unread(data[wanted:])
        return bytes(taken)

    def peek(self) -> bytes:
        data = self.read()
        self.unread(data)
        return data

    @abstractmethod
    def write(self, data: bytes) -> None:
        """Send data, ignoring errors, so that what a departed client sent can still be read."""

    @abstractmethod
    def hang_up(self) -> None:
        """Close our sending side. Reading can continue."""

    @abstractmethod
    def _receive(self) -> bytes: ...


class TcpStream(Stream):
    def __init__(self, connection: socket.socket, capture: Capture) -> None:
        self._connection, self._capture = connection, capture
        self._deadline = time.monotonic() + CONNECTION_SECONDS
        self._ended = self._deaf = False
        connection.settimeout(SILENT_SECONDS)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def write(self, data: bytes) -> None:
        if data and not self._deaf:
            try:
                self._connection.sendall(data)
            except OSError:
                self._deaf = True
            self._capture.touch()

    def hang_up(self) -> None:
        with suppress(OSError):
            self._connection.shutdown(socket.SHUT_WR)

    def _receive(self) -> bytes:
        data = b""
        if not self._ended and time.monotonic() < self._deadline:
            with suppress(OSError):
                data = self._connection.recv(_CHUNK)
        self._ended = not data
        if data:
            self._capture.count(len(data))
        return data


class TlsStream(Stream):
    def __init__(self, outer: Stream, authority: CertificateAuthority, host: str) -> None:
        header = outer.take(5)
        # The start of what the client sent, which is all the evidence if the handshake fails.
        self.hello = header + outer.take(int.from_bytes(header[3:]))
        self.server_name = _server_name(self.hello)
        self._outer = outer
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._incoming.write(self.hello)
        context = authority.context(self.server_name.decode("latin-1").lower() or host)
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_side=True)

    def shake_hands(self) -> bool:
        while True:
            try:
                self._tls.do_handshake()
            except ssl.SSLWantReadError:
                data = self._exchange()
                self.hello += data[: HEAD_BYTES - len(self.hello)]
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

    def hang_up(self) -> None:
        # OpenSSL drops whatever it finds unread while it shuts down, so hold that back.
        held = self._incoming.read()
        with suppress(ssl.SSLError):
            self._tls.unwrap()
        self._incoming.write(held)
        self._flush()
        self._outer.hang_up()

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


def _server_name(hello: bytes) -> bytes:
    """Return a ClientHello's SNI name. `ssl`'s callback prints a traceback if it isn't ASCII."""
    for match in _NAME_EXTENSION.finditer(hello):
        whole, names, name = map(int.from_bytes, match.groups())
        if whole == names + 2 == name + 5:
            return hello[match.end(3) :][:name]
    return b""


@dataclass(frozen=True)
class Peer:
    """A connection's destination. `host` is the real one, whatever a Host header or SNI claims."""

    capture: Capture
    names: Names
    host: str
    port: int
    is_proxy: bool = False  # the connection ends at our proxy, which has yet to be given a host
    proxied: bool = False
    secure: bool = False

    def record(self, protocol: str, body: bytes = b"", **data: Any) -> CapturedRequest:
        return self.capture.add(self.host, protocol, self.port, body, proxied=self.proxied, **data)

    def keep_the_rest(self, stream: Stream, record: CapturedRequest) -> None:
        while data := stream.read():
            self.capture.extend(record, data)
