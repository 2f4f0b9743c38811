"""Whom a connection is meant for."""

from dataclasses import dataclass
from typing import Any

from frisk_sandbox.sinkhole.capture import Capture, Record
from frisk_sandbox.sinkhole.streams import Stream


@dataclass(frozen=True)
class Peer:
    """`host` is where the bytes would have gone, whatever a Host header or TLS name claims."""

    capture: Capture
    host: str
    port: int
    is_proxy: bool = False  # the connection ends at our proxy, which has yet to be given a host
    proxied: bool = False
    secure: bool = False

    def record(self, protocol: str, body: bytes = b"", **data: Any) -> Record:
        return self.capture.add(self.host, protocol, self.port, body, proxied=self.proxied, **data)

    def keep_the_rest(self, stream: Stream, record: Record) -> None:
        while data := stream.read():
            self.capture.extend(record, data)
