"""Datagrams and raw segments, with the addresses that they travel between."""

import socket
import struct
from contextlib import suppress
from typing import NamedTuple

_IP_PKTINFO, _SO_MEMINFO = 8, 55
_RESET_AND_ACK = 0x14


class Packet(NamedTuple):
    source: str
    source_port: int  # 0 from a raw socket, whose data starts with the TCP or UDP header
    destination: str
    data: bytes


def receive(inlet: socket.socket) -> Packet:
    data, [(_, _, info), *_], _, sender = inlet.recvmsg(1 << 17, 256)
    is_ipv4 = inlet.family == socket.AF_INET
    if is_ipv4 and inlet.type == socket.SOCK_RAW:
        data = data[(data[0] & 0xF) * 4 :]
    destination = socket.inet_ntop(inlet.family, info[8:12] if is_ipv4 else info[:16])
    return Packet(sender[0], sender[1], destination, data)


def send(outlet: socket.socket, packet: Packet, port: int = 0) -> None:
    """Send inside the sandbox's namespace, where the socket was made, from any address."""
    source = socket.inet_pton(outlet.family, packet.source)
    if outlet.family == socket.AF_INET:
        info = (socket.IPPROTO_IP, _IP_PKTINFO, bytes(4) + source + bytes(4))
    else:
        info = (socket.IPPROTO_IPV6, socket.IPV6_PKTINFO, source + bytes(4))
    with suppress(OSError):
        outlet.sendmsg([packet.data], [info], 0, (packet.destination, port))


def repeat(outlet: socket.socket, syn: Packet) -> None:
    """Send a connection's first segment again, which its client would do only after a second."""
    send(outlet, _with_checksum(outlet.family, syn))


def refuse(outlet: socket.socket, syn: Packet) -> None:
    client, server, sequence = struct.unpack_from("!HHI", syn.data)
    acknowledged = (sequence + 1) % 2**32
    reset = struct.pack("!HHIIBB6x", server, client, 0, acknowledged, 5 << 4, _RESET_AND_ACK)
    send(outlet, _with_checksum(outlet.family, Packet(syn.destination, 0, syn.source, reset)))


def dropped(inlet: socket.socket) -> bool:
    """Whether packets came faster than they were read."""
    return any(inlet.getsockopt(socket.SOL_SOCKET, _SO_MEMINFO, 36)[32:])


def _with_checksum(family: int, packet: Packet) -> Packet:
    before, after = packet.data[:16], packet.data[18:]
    summed = b"".join(socket.inet_pton(family, a) for a in (packet.source, packet.destination))
    summed += struct.pack("!HH", socket.IPPROTO_TCP, len(packet.data)) + before + after
    # A ones' complement sum of 16-bit words is a remainder modulo 0xFFFF.
    checksum = -int.from_bytes(summed + bytes(len(summed) % 2)) % 0xFFFF
    return packet._replace(data=before + checksum.to_bytes(2) + after)
