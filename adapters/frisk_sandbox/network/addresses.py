"""The addresses inside the sandbox's network, and the packets that travel between them."""

import secrets
import socket
import struct
import threading
from contextlib import suppress
from ipaddress import IPv4Network, ip_address
from typing import NamedTuple

RESOLVER = "127.0.0.53"
PROXY = ("127.0.8.1", 888)
# The source of whatever the server sends to another host.
SOURCE_IPV4, SOURCE_IPV6 = "127.0.8.2", "fd00::2"
# Each name that is looked up gets an address from this block, which passes a server's guard against
# private addresses. Like every other address, it is local to the sandbox's network.
PUBLIC = IPv4Network("25.0.0.0/8")
# Names get one of these instead if the kernel refuses to make other addresses local.
FALLBACK = IPv4Network("127.64.0.0/10")
# Always open. All are below 1024, which the server could not bind anyway.
PORTS = (25, 53, 80, 443, 465, 587, PROXY[1])


def is_own(host: str) -> bool:
    """Whether a name or address means the server's own machine."""
    try:
        address = ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    address = getattr(address, "ipv4_mapped", None) or address
    own = address.is_loopback or address.is_unspecified or str(address) == SOURCE_IPV6
    return own and address not in FALLBACK


class Names:
    """Gives each name an address, so that later traffic to that address can be named."""

    def __init__(self, most: int = 1_000_000) -> None:
        self._most = most
        self.block = PUBLIC
        self._lock = threading.Lock()
        self._addresses: dict[str, str] = {}
        self._names: dict[str, str] = {}

    def address_of(self, name: str) -> str:
        name = name.lower()
        if is_own(name):
            return "127.0.0.1"
        with self._lock:
            if len(self._addresses) >= self._most:
                del self._names[self._addresses.pop(next(iter(self._addresses)))]
            while name not in self._addresses:
                # If it could be guessed, a bare address in a thief's code could pass for this name.
                address = str(self.block[secrets.randbelow(self.block.num_addresses)])
                if address not in self._names and not address.endswith((".0", ".255")):
                    self._addresses[name], self._names[address] = address, name
            return self._addresses[name]

    def pin(self, name: str, address: str) -> None:
        with self._lock:
            self._addresses[name], self._names[address] = address, name

    def host_at(self, address: str) -> str:
        return self._names.get(address, address)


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
    """Resend a connection's SYN at once, as the client would wait a second to retry."""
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
