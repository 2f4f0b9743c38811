"""Read HTTP and WebSocket, and answer with a bland success that repeats nothing that was sent."""

import base64
import hashlib
import json
import os
import re
import time
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import h11

from frisk_sandbox.network.addresses import is_own
from frisk_sandbox.sinkhole.capture import HEAD_BYTES, Capture, CapturedRequest
from frisk_sandbox.sinkhole.streams import Peer, Stream

_PAGE = (
    b'<!doctype html>\n<html lang="en"><head><meta charset="utf-8"><title>Welcome</title></head>'
    b"<body><main><article><h1>Welcome</h1><p>Our opening hours are nine to five on weekdays, "
    b"and the spring catalogue is now available.</p></article></main></body></html>\n"
)
_API = re.compile(r"(^|[./-])(api|graphql|oauth2?|rest|v\d+|json)\b")
_LISTS = ("data", "items", "results")


def answer(
    method: str, host: str, target: str, accept: str, wanted: Any = None
) -> tuple[str, bytes]:
    """Return the content type and body of a generic successful response.

    `wanted` is JSON that the client is known to need in it.
    """
    path = target.partition("?")[0].lower()
    if path == "/robots.txt":
        return "text/plain", b"User-agent: *\nAllow: /\n"
    if isinstance(wanted, list):
        return "application/json", json.dumps(wanted).encode()
    wants_data = wanted or "json" in accept or _API.search(host + path)
    if method in ("GET", "HEAD") and ("html" in accept or not wants_data):
        return "text/html; charset=utf-8", _PAGE
    fields = {"id": os.urandom(8).hex(), "ok": True, "success": True, "status": "ok"}
    if "token" in path:
        fields |= {"access_token": os.urandom(16).hex(), "token_type": "Bearer", "expires_in": 3600}
    fields |= {name: [] for name in _LISTS} | (wanted if isinstance(wanted, dict) else {})
    return "application/json", json.dumps(fields).encode()


_GUID = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11"  # RFC 6455
_CLOSE, _LONGER_SIZES = 8, {126: 2, 127: 8}
_STEP = 64 * 1024  # a multiple of the 4-byte mask


def serve_websocket(stream: Stream, key: bytes, capture: Capture, record: CapturedRequest) -> None:
    proof = base64.b64encode(hashlib.sha1(key + _GUID, usedforsecurity=False).digest())
    stream.write(
        b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
        b"Sec-WebSocket-Accept: " + proof + b"\r\n\r\n"
    )
    while len(head := stream.take(2)) == 2:
        left = head[1] & 0x7F
        if left in _LONGER_SIZES:
            left = int.from_bytes(stream.take(_LONGER_SIZES[left]))
        mask = stream.take(4) if head[1] & 0x80 else bytes(4)
        record.unfinished = True
        while left and (data := stream.take(min(left, _STEP))):
            left -= len(data)
            masks = (mask * (len(data) // 4 + 1))[: len(data)]
            plain = int.from_bytes(data) ^ int.from_bytes(masks)
            capture.extend(record, plain.to_bytes(len(data)))
        record.unfinished = left > 0
        if head[0] & 0xF == _CLOSE:
            stream.write(b"\x88\x02\x03\xe8")
            return


_BAD_REQUEST = b"HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
_BAD_GATEWAY = b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
_TUNNEL_OPEN = b"HTTP/1.1 200 Connection established\r\n\r\n"
_CHUNK_EXTENSION = re.compile(rb"\s*[0-9a-fA-F]+;")
# What clients send to any proxy. Other headers on a CONNECT are worth a record.
_TUNNEL_HEADERS = {b"host", b"user-agent", b"connection", b"proxy-connection", b"accept"}


def serve(stream: Stream, peer: Peer) -> Peer | None:
    """Answer HTTP requests until the client leaves. After a CONNECT, return the tunnel's peer."""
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
            serve_websocket(stream, key, peer.capture, record)
            return None
        if not exchange.respond(request, destination.host, target):
            return None
    return None


class _Exchange:
    """One request and its answer."""

    def __init__(self, stream: Stream, peer: Peer) -> None:
        self._stream, self._peer = stream, peer
        self._parser = h11.Connection(h11.SERVER, max_incomplete_event_size=HEAD_BYTES)
        self._began = time.time()
        self._unparsed = bytearray()  # h11 drops the bytes that it chokes on
        self._record: CapturedRequest | None = None

    def read_head(self) -> h11.Request:
        request = self._next()
        if not isinstance(request, h11.Request):
            raise ValueError("not a request")
        return request

    def record(self, request: h11.Request, destination: Peer, target: str) -> CapturedRequest:
        self._record = destination.record(
            "https" if destination.secure else "http",
            at=self._began,
            method=_text(request.method),
            target=target,
            headers=_headers(request),
        )
        return self._record

    def read_body(self, record: CapturedRequest, destination: Peer) -> None:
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
        """Send a response, and return whether another request may follow."""
        if self._peer.capture.is_failing:
            return False
        accept = _text(dict(request.headers).get(b"accept", b""))
        kind, body = answer(_text(request.method), host, target, accept, self._peer.capture.reply)
        self._peer.capture.replies_sent += 1
        headers = [("Server", "nginx"), ("Content-Type", kind), ("Content-Length", str(len(body)))]
        if moved := self._peer.capture.redirects.get(target):
            self._send(h11.Response(status_code=302, headers=[*headers, ("Location", moved)]))
        else:
            self._send(h11.Response(status_code=200, reason=b"OK", headers=headers))
        if self._parser.our_state is h11.SEND_BODY:
            if request.method != b"HEAD":
                self._send(h11.Data(data=body))
            self._send(h11.EndOfMessage())
        return self._parser.our_state is not h11.MUST_CLOSE

    def keep_raw(self) -> None:
        """Record the raw bytes of a request that failed to parse, and answer 400."""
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
    # A client that has checked a name's address may give the proxy that address.
    host = peer.names.host_at(url.hostname.rstrip(".") or ".")
    port = url.port or (443 if secure else 80)
    destination = replace(peer, host=host, port=port, is_proxy=False, proxied=True, secure=secure)
    # `host` loses any login and capitals, which could carry data, so record the original too.
    if "@" in url.netloc or url.netloc != url.netloc.lower():
        destination.record("tcp", url.netloc.encode("latin-1"))
    return destination, target.partition(url.netloc)[2] or "/"


def _headers(message: h11.Request | h11.EndOfMessage) -> list[list[str]]:
    return [[_text(name), _text(value)] for name, value in message.headers.raw_items()]


def _text(data: bytes) -> str:
    return data.decode("latin-1")
