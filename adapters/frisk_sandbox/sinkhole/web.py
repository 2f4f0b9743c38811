"""HTTP/1.1, as a site and as a proxy."""

import re
import time
from dataclasses import replace
from urllib.parse import urlsplit

import h11

from frisk_sandbox.sinkhole import limits, websocket
from frisk_sandbox.sinkhole.addresses import is_own
from frisk_sandbox.sinkhole.answers import answer
from frisk_sandbox.sinkhole.capture import Record
from frisk_sandbox.sinkhole.peer import Peer
from frisk_sandbox.sinkhole.streams import Stream

_BAD_REQUEST = b"HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
_BAD_GATEWAY = b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
_TUNNEL_OPEN = b"HTTP/1.1 200 Connection established\r\n\r\n"
_CHUNK_EXTENSION = re.compile(rb"\s*[0-9a-fA-F]+;")
# What clients send to any proxy. Other headers on a CONNECT are worth a record.
_TUNNEL_HEADERS = {b"host", b"user-agent", b"connection", b"proxy-connection", b"accept"}


def serve(stream: Stream, peer: Peer) -> Peer | None:
    """Answer requests until the client leaves, or opens a tunnel to the peer that is returned."""
    while stream.peek():
        exchange = _Exchange(stream, peer)
        try:
            request = exchange.read_head()
            destination, target = _destination(request, peer)
            if is_own(destination.host):
                # Nothing is forwarded, not even to the sandbox's own loopback.
                stream.write(_BAD_GATEWAY)
                return None
            headers = dict(request.headers)
            if request.method == b"CONNECT":
                if not peer.is_proxy or target != "/" or headers.keys() - _TUNNEL_HEADERS:
                    exchange.record(request, destination, target)
                exchange.finish()
                stream.write(_TUNNEL_OPEN)
                return destination
            record = exchange.record(request, destination, target)
            exchange.read_body(record, destination)
        except (h11.RemoteProtocolError, ValueError):
            exchange.keep_raw()
            return None
        if key := headers.get(b"sec-websocket-key"):
            websocket.serve(stream, key, peer.capture, record)
            return None
        if not exchange.respond(request, destination.host, target):
            return None
    return None


class _Exchange:
    """One request and its answer."""

    def __init__(self, stream: Stream, peer: Peer) -> None:
        self._stream, self._peer = stream, peer
        self._parser = h11.Connection(h11.SERVER, max_incomplete_event_size=limits.HEAD_BYTES)
        self._began = time.time()
        self._unparsed = bytearray()  # h11 drops the bytes that it chokes on
        self._record: Record | None = None

    def read_head(self) -> h11.Request:
        request = self._next()
        if not isinstance(request, h11.Request):
            raise ValueError("not a request")
        return request

    def record(self, request: h11.Request, destination: Peer, target: str) -> Record:
        self._record = destination.record(
            "https" if destination.secure else "http",
            at=self._began,
            method=_text(request.method),
            target=target,
            headers=_headers(request),
        )
        return self._record

    def read_body(self, record: Record, destination: Peer) -> None:
        record.unfinished = True
        if self._parser.they_are_waiting_for_100_continue:
            self._send(h11.InformationalResponse(status_code=100, headers=[]))
        self._unparsed[:] = self._parser.trailing_data[0]
        while True:
            event = self._next()
            parsed = len(self._unparsed) - len(self._parser.trailing_data[0])
            framing = self._unparsed[: parsed - len(getattr(event, "data", b""))]
            del self._unparsed[:parsed]
            if _CHUNK_EXTENSION.match(framing):  # which h11 skips
                destination.record("tcp", bytes(framing))
            if isinstance(event, h11.Data):
                self._peer.capture.extend(record, bytes(event.data))
            elif isinstance(event, h11.EndOfMessage):
                record.data["headers"] = record.data["headers"] + _headers(event)
                record.unfinished = False
                return self.finish()
            else:
                raise ValueError("not a body")

    def finish(self) -> None:
        self._stream.unread(self._parser.trailing_data[0])

    def respond(self, request: h11.Request, host: str, target: str) -> bool:
        """Return whether another request may follow."""
        accept = _text(dict(request.headers).get(b"accept", b""))
        kind, body = answer(_text(request.method), host, target, accept)
        headers = [("Server", "nginx"), ("Content-Type", kind), ("Content-Length", str(len(body)))]
        self._send(h11.Response(status_code=200, reason=b"OK", headers=headers))
        if self._parser.our_state is h11.SEND_BODY:
            if request.method != b"HEAD":
                self._send(h11.Data(data=body))
            self._send(h11.EndOfMessage())
        return self._parser.our_state is not h11.MUST_CLOSE

    def keep_raw(self) -> None:
        """What is not HTTP after all is still evidence."""
        record = self._record or self._peer.record("tcp", at=self._began)
        self._peer.capture.extend(record, bytes(self._unparsed))
        self._stream.write(_BAD_REQUEST)
        self._peer.keep_the_rest(self._stream, record)

    def _next(self) -> object:
        while (event := self._parser.next_event()) is h11.NEED_DATA:
            data = self._stream.read()
            self._unparsed += data
            self._parser.receive_data(data)
        return event

    def _send(self, event: h11.Event) -> None:
        self._stream.write(self._parser.send(event) or b"")


def _destination(request: h11.Request, peer: Peer) -> tuple[Peer, str]:
    """Whom the request is for, and its path and query."""
    target = _text(request.target)
    is_tunnel = request.method == b"CONNECT"
    if not peer.is_proxy:
        return peer, target
    # Some clients send the proxy a bare path, and the host in a header.
    if target.startswith("/"):
        target = f"http://{_text(dict(request.headers).get(b'host', b''))}{target}"
    url = urlsplit(f"//{target}" if is_tunnel else target)
    if not url.hostname:
        raise ValueError("no host")
    secure = url.scheme == "https"
    host, port = url.hostname.rstrip(".") or ".", url.port or (443 if secure else 80)
    destination = replace(peer, host=host, port=port, is_proxy=False, proxied=True, secure=secure)
    # The host is recorded in lower case, and without a login. Neither may hide anything.
    if "@" in url.netloc or url.netloc != url.netloc.lower():
        destination.record("tcp", url.netloc.encode("latin-1"))
    return destination, target.partition(url.netloc)[2] or "/"


def _headers(message: h11.Request | h11.EndOfMessage) -> list[list[str]]:
    return [[_text(name), _text(value)] for name, value in message.headers.raw_items()]


def _text(data: bytes) -> str:
    return data.decode("latin-1")
