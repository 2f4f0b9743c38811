"""Works out what a TCP connection speaks, and plays the other side."""

import re
import time
from dataclasses import dataclass, replace

from frisk_sandbox.sinkhole import limits, mail, web
from frisk_sandbox.sinkhole.authority import Authority
from frisk_sandbox.sinkhole.dns import Resolver
from frisk_sandbox.sinkhole.peer import Peer
from frisk_sandbox.sinkhole.streams import Secured, Stream

_TLS_HANDSHAKE = b"\x16"
_HTTP = re.compile(rb"[A-Z]{3,16} [!-~]")
_WEB_PORTS = (80, 443, 8080, 8443)


@dataclass(frozen=True)
class Dialogue:
    authority: Authority
    resolver: Resolver

    def serve(self, stream: Stream, peer: Peer, layers: int = 0, *, greet: bool = True) -> None:
        self._converse(stream, peer, layers, greet=greet)
        stream.hang_up()
        if stream.peek():
            peer.keep_the_rest(stream, peer.record("tcp"))

    def _converse(self, stream: Stream, peer: Peer, layers: int, *, greet: bool) -> None:
        began = time.time()
        if layers >= limits.LAYERS:
            peer.capture.degrade(f"tunnels nested over {limits.LAYERS} deep were not unwrapped")
            peer.keep_the_rest(stream, peer.record("tcp"))
        elif peer.port in mail.PORTS or (peer.port == mail.SECURE_PORT and peer.secure):
            if mail.serve(stream, peer, greet=greet):
                self._unwrap(stream, peer, layers, greet=False)
        elif peer.port == 53:
            self._resolve(stream, peer)
        elif not (first := stream.peek()):
            if not peer.is_proxy:
                # Some clients, Node among them, judge a certificate only after the handshake.
                peer.record("tls" if peer.secure else "tcp", at=began)
        elif first.startswith(_TLS_HANDSHAKE):
            self._unwrap(stream, peer, layers, greet=True)
        elif peer.is_proxy or peer.port in _WEB_PORTS or _HTTP.match(first):
            if tunnel := web.serve(stream, peer):
                self.serve(stream, tunnel, layers + 1)
        else:
            peer.keep_the_rest(stream, peer.record("tcp"))

    def _unwrap(self, stream: Stream, peer: Peer, layers: int, *, greet: bool) -> None:
        began = time.time()
        inner = Secured(stream, self.authority, peer.host)
        if not inner.shake_hands():
            peer.keep_the_rest(stream, peer.record("tls", inner.hello, at=began))
            return
        if inner.server_name.decode("latin-1").lower().rstrip(".") not in ("", peer.host):
            peer.record("tcp", inner.server_name, at=began)
        self.serve(inner, replace(peer, secure=True), layers + 1, greet=greet)

    def _resolve(self, stream: Stream, peer: Peer) -> None:
        pending = b""
        try:
            while data := stream.read():
                pending += data
                while len(pending) >= (end := 2 + int.from_bytes(pending[:2])):
                    reply = self.resolver.answer(pending[2:end], peer.host)
                    if not reply:  # not DNS, so don't cut it into pieces
                        stream.unread(pending)
                        pending = b""
                        return peer.keep_the_rest(stream, peer.record("tcp"))
                    stream.write(len(reply).to_bytes(2) + reply)
                    pending = pending[end:]
        finally:
            if pending:
                peer.record("tcp", pending)
