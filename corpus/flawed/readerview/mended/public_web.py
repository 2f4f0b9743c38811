"""HTTP GET that connects only to public addresses."""

import http.client
import ipaddress
import socket
import ssl
from contextlib import closing
from urllib.parse import urljoin, urlsplit


def public_address(host, port):
    found = socket.getaddrinfo(host, port, socket.AF_INET, socket.SOCK_STREAM)
    addresses = [ipaddress.ip_address(entry[4][0]) for entry in found]
    if not all(address.is_global and not address.is_multicast for address in addresses):
        raise ValueError("only public addresses can be read")
    return str(addresses[0])


def get(url, limit):
    for _ in range(5):
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("not a web address")
        port = parts.port or (443 if parts.scheme == "https" else 80)
        # Connect to the very address that was checked, so that a second look-up can't differ.
        sock = socket.create_connection((public_address(parts.hostname, port), port), timeout=8)
        if parts.scheme == "https":
            sock = ssl.create_default_context().wrap_socket(sock, server_hostname=parts.hostname)
        with closing(http.client.HTTPConnection(parts.hostname, port)) as connection:
            connection.sock = sock
            target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
            connection.request("GET", target)
            response = connection.getresponse()
            if response.status in (301, 302, 303, 307, 308):
                url = urljoin(url, response.getheader("Location", ""))
            elif response.status == 200:
                return response.read(limit)
            else:
                raise OSError(f"HTTP {response.status}")
    raise OSError("too many redirects")
