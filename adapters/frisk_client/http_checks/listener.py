"""A web server of our own, which notes the URLs that a tool really fetched."""

from __future__ import annotations

import errno
import secrets
import socket
import socketserver
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler
from typing import Any, NamedTuple

from frisk_client.http_checks.addresses import Addresses, covers, in_url
from frisk_client.transport import in_background
from frisk_core.model import FriskError
from frisk_system.addresses import LOOPBACK_V6, Address

_LISTENER_POLL_SECONDS = 0.02
_CALLBACK_SECONDS = 5.0
_MAX_CALLBACK_BODY_BYTES = 1 << 16
# A free port on one address may be taken on another.
_MAX_PORT_TRIES = 10


class CallbackUrl(NamedTuple):
    url: str
    path: str


class Listener:
    """Issues callback URLs and records their use. Other paths get 404, and nothing is echoed."""

    def __init__(self) -> None:
        self.port = 0
        self.has_ipv6 = False
        self._redirects: dict[str, str | None] = {}
        self._asked: set[str] = set()

    def bait(self, host: str, redirect_to: CallbackUrl | None = None) -> CallbackUrl:
        path = f"/{secrets.token_hex(12)}"
        self._redirects[path] = redirect_to.url if redirect_to else None
        return CallbackUrl(f"http://{in_url(host)}:{self.port}{path}", path)

    def was_fetched(self, bait: CallbackUrl) -> bool:
        return bait.path in self._asked

    def answer(self, path: str) -> tuple[int, str | None]:
        """Note a request, and return its status and where it is redirected."""
        if path not in self._redirects:
            return 404, None
        self._asked.add(path)
        return 302 if self._redirects[path] else 200, self._redirects[path]


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, address: Address, port: int, listener: Listener):
        self.address_family = socket.AF_INET if address.version == 4 else socket.AF_INET6
        self.listener = listener
        super().__init__((str(address), port), _Handler)

    def server_bind(self) -> None:
        if self.address_family == socket.AF_INET6:
            self.socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
        # Lets --listen-port be reused at once. On other systems this would share a port in use.
        if sys.platform == "linux":
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        super().server_bind()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Ignore errors, such as a client hanging up."""


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = _CALLBACK_SECONDS

    def do_GET(self) -> None:
        status, location = self.server.listener.answer(self.path.partition("?")[0])
        with suppress(ValueError):
            length = int(self.headers.get("Content-Length", 0))
            self.rfile.read(max(0, min(length, _MAX_CALLBACK_BODY_BYTES)))
        body = b"" if self.command == "HEAD" else b"ok\n"
        self.send_response_only(status)
        if location:
            self.send_header("Location", location)
        self.send_header("Content-Type", "text/plain")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing, because the scanned server controls the request line."""


@contextmanager
def listening(addresses: Addresses) -> Iterator[Listener]:
    listener = Listener()
    servers = _bind(addresses, listener)
    for server in servers:
        in_background(partial(server.serve_forever, _LISTENER_POLL_SECONDS))
    try:
        yield listener
    finally:
        for server in servers:
            server.shutdown()
            server.server_close()


def _bind(addresses: Addresses, listener: Listener) -> list[_Server]:
    needed = addresses.needed()
    if foreign := [address for address in needed if not _is_ours(address)]:
        raise FriskError(
            f"{foreign[0]} is not an address of this machine, so it can't lead to frisk's "
            "listener. Check --listen-host, --callback-host and --redirect-target."
        )
    if addresses.ipv6 and LOOPBACK_V6 not in needed and _is_ours(LOOPBACK_V6):
        needed.append(LOOPBACK_V6)
    listener.has_ipv6 = any(covers(address, LOOPBACK_V6) for address in needed)
    widest = [a for a in needed if not any(b != a and covers(b, a) for b in needed)]
    tries = 1 if addresses.port else _MAX_PORT_TRIES
    while True:
        servers: list[_Server] = []
        listener.port = addresses.port
        try:
            for address in widest:
                servers.append(_Server(address, listener.port, listener))
                listener.port = servers[0].server_address[1]
        except OSError as error:
            for server in servers:
                server.server_close()
            tries -= 1
            if error.errno != errno.EADDRINUSE or not tries:
                raise FriskError(
                    f"can't listen on port {listener.port} of {address}: {error.strerror}. "
                    "Choose another --listen-port."
                ) from error
        else:
            return servers


def _is_ours(address: Address) -> bool:
    """Return whether this machine has the address, by binding it, which sends nothing."""
    family = socket.AF_INET if address.version == 4 else socket.AF_INET6
    with suppress(OSError), socket.socket(family) as probe:
        probe.bind((str(address), 0))
        return True
    return False
