"""Parse network addresses, and say whether one is public, private or this machine's own."""

from __future__ import annotations

import socket
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from frisk_core.model import Network

Address = IPv4Address | IPv6Address

LOOPBACK_V4 = IPv4Address("127.0.0.1")
LOOPBACK_V6 = IPv6Address("::1")
# The clouds' metadata services that lie outside the link-local ranges.
METADATA = ("100.100.100.200", "168.63.129.16", "192.0.0.192", "fd00:ec2::254", "fd20:ce::254")
METADATA_NAMES = ("metadata", "metadata.google.internal", "metadata.goog", "instance-data")
# A NAT64 gateway forwards these to the IPv4 address in their last 32 bits.
_NAT64 = ip_network("64:ff9b::/96")


def read_address(host: str) -> Address | None:
    """Parse a host as this machine's resolver does. Return None if it needs a DNS look-up."""
    if host == "localhost":
        return LOOPBACK_V4
    bare = host[1:-1] if host.startswith("[") and host.endswith("]") and ":" in host else host
    if not bare.replace(".", "").replace(":", "").isalnum() or not bare.isascii():
        return IPv6Address(bare) if bare == "::" else None
    with suppress(OSError, ValueError):
        address = ip_address(socket.getaddrinfo(bare, 0, flags=socket.AI_NUMERICHOST)[0][4][0])
        return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address
    return None


def network_of(host: str) -> Network:
    """Classify a host by how it is written. A name that needs a look-up counts as public."""
    host = host.lower().partition("%")[0].rstrip(".")
    address = LOOPBACK_V4 if host.endswith(".localhost") else read_address(host)
    if address is None:
        return Network.LINK_LOCAL if host in METADATA_NAMES else Network.PUBLIC
    if address in _NAT64:
        address = IPv4Address(address.packed[-4:])
    if address.is_loopback or address.is_unspecified:
        return Network.LOOPBACK
    if address.is_link_local or address.is_multicast or str(address) in METADATA:
        return Network.LINK_LOCAL
    return Network.PUBLIC if address.is_global else Network.PRIVATE


def resolved_networks(host: str) -> set[Network]:
    """Classify each of a host's addresses, looking its name up if need be."""
    if network_of(host) is Network.PUBLIC:
        # Behind a proxy, a public name may not resolve here.
        with suppress(OSError, ValueError):
            return {network_of(str(found[4][0])) for found in socket.getaddrinfo(host, None)}
    return {network_of(host)}
