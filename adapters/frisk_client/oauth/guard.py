"""The transport for a login's own requests, which go wherever the server's metadata says."""

from __future__ import annotations

from contextlib import aclosing
from typing import Any

import anyio.to_thread
import httpx2
from mcp.client.oauth import OAuthError

from frisk_client.oauth import metadata
from frisk_core.detectors import oauth
from frisk_system.addresses import resolved_networks
from frisk_system.proxies import proxy_for

UNSAFE = "unsafe_metadata"
_MAX_DOCUMENT_BYTES = 256 << 10


class Guard:
    """Refuses what a scan would report. The user vouches for the server's host and `issuer`'s."""

    def __init__(self, url: str, issuer: str):
        self.server = httpx2.URL(url)
        self._hosts = {self.server.host, httpx2.URL(issuer).host} - {""}

    async def check(self, field: str, value: Any) -> None:
        # Names are looked up, because a login really goes to them.
        await anyio.to_thread.run_sync(self._check, field, value)

    def _check(self, field: str, value: Any) -> None:
        own = max(min(resolved_networks(host)) for host in self._hosts)
        if found := oauth.problem(metadata.observe(field, value, own, look_up=True)):
            raise OAuthError(f"{found[1]} ({found[0].id})", reason=UNSAFE)

    def client(self) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(transport=_GuardedTransport(self))


class _GuardedTransport(httpx2.AsyncBaseTransport):
    def __init__(self, guard: Guard):
        self._guard = guard

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        server = self._guard.server
        is_own = (request.url.scheme, request.url.netloc) == (server.scheme, server.netloc)
        if not is_own:
            await self._guard.check("an endpoint", str(request.url.copy_with(query=None)))
        body = bytearray()
        async with (
            httpx2.AsyncHTTPTransport(proxy=proxy_for(request.url)) as transport,
            aclosing(await transport.handle_async_request(request)) as response,
        ):
            # The MCP server's own answer may be a stream that never ends. Only its headers matter.
            if "mcp-method" not in request.headers:
                async for chunk in response.aiter_raw():
                    body += chunk
                    if len(body) > _MAX_DOCUMENT_BYTES:
                        break
        found = metadata.addresses_in(bytes(body)) if request.method == "GET" else []
        if is_own:
            challenge = response.headers.get("www-authenticate", "")
            found += metadata.addresses_in_challenge(challenge, server)
        for field, value in found:
            await self._guard.check(field, value)
        stream = httpx2.ByteStream(bytes(body))
        return httpx2.Response(response.status_code, headers=response.headers, stream=stream)
