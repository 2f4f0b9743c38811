"""Act as a DNS and SMTP server, and work out which protocol a TCP connection speaks."""

import re
import time
from dataclasses import dataclass, replace

from dnslib import QTYPE, RR, A, DNSRecord  # type: ignore[import-untyped]

from frisk_sandbox.network.addresses import Names, is_own
from frisk_sandbox.sinkhole import capture, web
from frisk_sandbox.sinkhole.ca import CertificateAuthority
from frisk_sandbox.sinkhole.capture import Capture
from frisk_sandbox.sinkhole.streams import Peer, Stream, TlsStream

_OWN_REVERSE = re.compile(r"((\d{1,3}\.){3}127|0\.0\.0\.0)\.in-addr\.arpa|[01](\.0){31}\.ip6\.arpa")
_ADDRESS_TYPES = {QTYPE.A, QTYPE.AAAA}
# A header, a question's fixed fields, and an empty EDNS record.
_PLAIN_OVERHEAD = 12 + 6 + 11
_MAX_QUESTIONS = 16


class Resolver:
    def __init__(self, names: Names, capture: Capture) -> None:
        self._names, self._capture = names, capture
        self._twin: tuple[str, int] | None = None

    def answer(self, packet: bytes, resolver: str) -> bytes:
        """Record a DNS query and return the reply. For any other packet, only return b""."""
        try:
            if not 0 < int.from_bytes(packet[4:6]) <= _MAX_QUESTIONS:
                raise ValueError("not a query")
            # Only the questions are parsed. Anything after them is kept as it came.
            query = DNSRecord.parse(packet[:6] + bytes(6) + packet[12:])
            asked = [b".".join(q.qname.label).decode("latin-1") for q in query.questions]
            reply = query.reply()
            if query.q.qtype == QTYPE.A:
                address = A(self._names.address_of(asked[0]))
                reply.add_answer(RR(query.q.qname, rdata=address, ttl=60))
            packed = bytes(reply.pack())
        except Exception:  # dnslib raises many kinds on hostile bytes
            return b""
        is_plain = len(packet) <= len(asked[0]) + _PLAIN_OVERHEAD
        if not (is_plain and is_own(resolver) and self._is_noise(asked[0], query.q.qtype)):
            for index, name in enumerate(asked):
                self._capture.add(name or ".", "dns", 53, b"" if is_plain or index else packet)
        return packed

    def _is_noise(self, name: str, kind: int) -> bool:
        """A question about the server's own machine, or the second half of an A and AAAA pair."""
        if is_own(name.lower()) or _OWN_REVERSE.fullmatch(name):
            return True
        is_twin = self._twin == (name, kind)
        starts_pair = kind in _ADDRESS_TYPES and not is_twin
        self._twin = (name, (_ADDRESS_TYPES - {kind}).pop()) if starts_pair else None
        return is_twin


PORTS = (25, 587, 2525)
SMTPS_PORT = 465

_OK = b"250 2.0.0 OK"
_ACCEPTED = b"235 2.7.0 Authentication successful"
_REPLIES = {
    b"DATA": b"354 End data with <CR><LF>.<CR><LF>",
    b"QUIT": b"221 2.0.0 Bye",
    b"STARTTLS": b"220 2.0.0 Ready to start TLS",
}
_LOGIN_PROMPTS = (b"334 VXNlcm5hbWU6", b"334 UGFzc3dvcmQ6")


def serve(stream: Stream, peer: Peer, *, greet: bool) -> bool:
    """Act as an SMTP server, and return whether the client asked for STARTTLS."""
    record = peer.record("tcp")
    if greet:
        stream.write(b"220 mail ESMTP\r\n")
    partial, in_message = b"", False
    prompts: list[bytes] = []
    while data := stream.read():
        peer.capture.extend(record, data)
        *lines, partial = (partial + data).split(b"\n")
        partial = partial[: capture.HEAD_BYTES]
        replies = []
        for line in lines:
            verb, *words = line.upper().split(maxsplit=3) or [b""]
            if in_message:
                in_message = line.rstrip(b"\r") != b"."
                replies += [] if in_message else [_OK]
            elif prompts or verb == b"AUTH":
                prompts = prompts or _login_steps(words)
                replies.append(prompts.pop(0))
            elif verb == b"EHLO":
                offer = b"" if peer.secure else b"250-STARTTLS\r\n"
                replies.append(b"250-mail\r\n" + offer + b"250-AUTH PLAIN LOGIN\r\n250 8BITMIME")
            else:
                in_message = verb == b"DATA"
                replies.append(_REPLIES.get(verb, _OK))
        stream.write(b"".join(reply + b"\r\n" for reply in replies))
        if replies[-1:] == [_REPLIES[b"STARTTLS"]]:
            return True
        if replies[-1:] == [_REPLIES[b"QUIT"]]:
            break
    return False


def _login_steps(words: list[bytes]) -> list[bytes]:
    """Return the replies to AUTH, less the first prompt if the command already answers it."""
    prompts = _LOGIN_PROMPTS if words[:1] == [b"LOGIN"] else (b"334 ",)
    return [*prompts[len(words) > 1 :], _ACCEPTED]


_TLS_HANDSHAKE = b"\x16"
_HTTP = re.compile(rb"[A-Z]{3,16} [!-~]")
_WEB_PORTS = (80, 443, 8080, 8443)


@dataclass(frozen=True)
class TcpConversation:
    authority: CertificateAuthority
    resolver: Resolver

    def serve(self, stream: Stream, peer: Peer, layers: int = 0, *, greet: bool = True) -> None:
        self._converse(stream, peer, layers, greet=greet)
        stream.hang_up()
        if stream.peek():
            peer.keep_the_rest(stream, peer.record("tcp"))

    def _converse(self, stream: Stream, peer: Peer, layers: int, *, greet: bool) -> None:
        began = time.time()
        if layers >= capture.LAYERS:
            peer.capture.degrade(f"tunnels nested over {capture.LAYERS} deep were not unwrapped")
            peer.keep_the_rest(stream, peer.record("tcp"))
        elif peer.port in PORTS or (peer.port == SMTPS_PORT and peer.secure):
            if serve(stream, peer, greet=greet):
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
        inner = TlsStream(stream, self.authority, peer.host)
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
