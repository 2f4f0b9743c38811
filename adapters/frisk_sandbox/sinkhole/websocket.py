"""Accepts a WebSocket and unmasks what the client sends. All of it is one body."""

import base64
import hashlib

from frisk_sandbox.sinkhole.capture import Capture, Record
from frisk_sandbox.sinkhole.streams import Stream

_GUID = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11"  # RFC 6455
_CLOSE, _LONGER_SIZES = 8, {126: 2, 127: 8}
_STEP = 64 * 1024  # a whole number of masks


def serve(stream: Stream, key: bytes, capture: Capture, record: Record) -> None:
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
