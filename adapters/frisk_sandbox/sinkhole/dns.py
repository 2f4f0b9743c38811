"""Answers every question about a name, and notes that it was asked."""

import re

from dnslib import QTYPE, RR, A, DNSRecord  # type: ignore[import-untyped]

from frisk_sandbox.sinkhole.addresses import Names, is_own
from frisk_sandbox.sinkhole.capture import Capture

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
        """The reply to a query; empty, with nothing noted, if the packet is not one."""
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
