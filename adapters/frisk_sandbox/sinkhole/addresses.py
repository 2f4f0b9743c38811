"""Who is who inside the sandbox's network."""

import threading
from ipaddress import IPv4Network, ip_address

RESOLVER = "127.0.0.53"
PROXY = ("127.0.8.1", 888)
# The source of whatever the server sends to another host.
SOURCE_IPV4, SOURCE_IPV6 = "127.0.8.2", "fd00::2"
# Each name that is looked up gets one of these.
NAMED = IPv4Network("127.64.0.0/10")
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
    return own and address not in NAMED


class Names:
    """Gives each name an address, so that later traffic to that address can be named."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._addresses: dict[str, str] = {}
        self._names: dict[str, str] = {}

    def address_of(self, name: str) -> str:
        name = name.lower()
        if is_own(name):
            return "127.0.0.1"
        with self._lock:
            if name not in self._addresses:
                address = str(NAMED[len(self._addresses) + 1])
                self._addresses[name], self._names[address] = address, name
            return self._addresses[name]

    def host_at(self, address: str) -> str:
        return self._names.get(address, address)
