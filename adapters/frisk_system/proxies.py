"""Choose the proxy for each request from the usual variables.

Left to itself, httpx2 sets up every proxy at once. It then fails on an `ALL_PROXY` of a kind that
it doesn't know, such as the `socks://` that desktops set, even if `HTTPS_PROXY` would be used.
"""

from __future__ import annotations

from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.request import getproxies, proxy_bypass

import httpx2

from frisk_core.model import Network
from frisk_system.addresses import network_of


def proxy_for(url: httpx2.URL) -> str | None:
    # A proxy can't reach this machine's loopback, and must not be shown its token.
    if network_of(url.host) is Network.LOOPBACK or proxy_bypass(url.netloc.decode()):
        return None
    proxies = getproxies()
    for entry in proxies.get("no", "").split(","):
        with suppress(ValueError):
            if ip_address(url.host) in ip_network(entry.strip(), strict=False):
                return None
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if proxy and "://" not in proxy:
        return f"http://{proxy}"
    return proxy and proxy.replace("socks://", "socks5://", 1)


class ProxiedTransport(httpx2.BaseTransport):
    """Sends each request through its own proxy, as a redirect may lead to a host with another."""

    def __init__(self) -> None:
        self._transports: list[httpx2.HTTPTransport] = []

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        try:
            self._transports.append(httpx2.HTTPTransport(proxy=proxy_for(request.url)))
        except ValueError as error:
            raise httpx2.ProxyError("HTTPS_PROXY or ALL_PROXY can't be used") from error
        return self._transports[-1].handle_request(request)

    def close(self) -> None:
        for transport in self._transports:
            transport.close()
