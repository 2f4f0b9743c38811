"""Read the addresses in a server's OAuth metadata, for the core to judge. It is untrusted text."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import httpx2

from frisk_client.http import read_body
from frisk_client.origin import Origin, OriginHttpClient
from frisk_client.transport import Deadline, ServerError, in_background
from frisk_core.model import Network, Observation, Seen
from frisk_system.addresses import network_of, resolved_networks

_RESOURCE_METADATA, _SERVERS = "resource_metadata", "authorization_servers"
_REQUIRED = ("issuer", "token_endpoint")
_OPTIONAL = ("authorization_endpoint", "registration_endpoint", "revocation_endpoint")
_MAX_SERVERS = 16
# Seconds that a scan spends on the metadata.
_PATIENCE = 5.0


def observe(field: str, value: Any, server: Network, *, look_up: bool = False) -> Observation:
    url = value if isinstance(value, str) else ""
    data = {"server": server}
    with suppress(ValueError):
        if host := urlsplit(url).hostname:
            data["network"] = max(resolved_networks(host)) if look_up else network_of(host)
    return Observation(Seen.OAUTH_METADATA, field, value=url, data=data)


def addresses_in(body: bytes) -> list[tuple[str, Any]]:
    """Return the fields that clients fetch or open, from either kind of metadata document."""
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        return []
    if not isinstance(document, dict):
        return []
    found = [(field, document[field]) for field in _OPTIONAL if document.get(field)]
    if found or "token_endpoint" in document:
        found += ((field, document.get(field)) for field in _REQUIRED)
    if _SERVERS in document:
        servers = document[_SERVERS] if isinstance(document[_SERVERS], list) else [None]
        found += ((_SERVERS, one) for one in servers[:_MAX_SERVERS])
    return found


def addresses_in_challenge(header: str, server: httpx2.URL) -> list[tuple[str, Any]]:
    match = re.search(
        rf'(?i)\b{_RESOURCE_METADATA}\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]+))', header
    )
    if not match:
        return []
    url = re.sub(r"\\(.)", r"\1", match[1] or match[2] or "")
    # A server behind a TLS proxy may not know its own scheme, or its own host.
    if url.startswith(f"http://{server.netloc.decode()}/"):
        url = server.scheme + url.removeprefix("http")
    elif re.match(r"/(?!/)", url):
        url = f"{server.scheme}://{server.netloc.decode()}{url}"
    return [(_RESOURCE_METADATA, url)]


def inspect(url: httpx2.URL, challenge: str) -> tuple[Observation, ...]:
    """Observe the metadata that a server publishes on its own origin. No secret is sent."""
    origin = Origin(str(url.copy_with(userinfo=b"", query=None)), {})
    client = OriginHttpClient(origin, Deadline(_PATIENCE))
    seen: list[Observation] = []

    def run() -> None:
        server = min(resolved_networks(origin.url.host))
        for field, value in _published(client, origin, challenge):
            # Names are not looked up, so a scan sends no query for a host of the server's choice.
            seen.append(observe(field, value, server))

    # httpx2's time-out is per read, so a slow trickle of bytes would never trigger it.
    in_background(run).join(_PATIENCE)
    client.close()
    return tuple({(one.subject, one.value): one for one in tuple(seen)}.values())


def _published(
    client: OriginHttpClient, origin: Origin, challenge: str
) -> Iterator[tuple[str, Any]]:
    def fetch(reference: Any) -> list[tuple[str, Any]] | None:
        with suppress(ServerError):
            url = origin.resolve(str(reference), origin.url, "metadata")
            with client.exchange("GET", url, {"Accept": "application/json"}) as response:
                if response.is_success:
                    return addresses_in(read_body(response))
        return None

    named = addresses_in_challenge(challenge, origin.url)
    yield from named
    root = "/.well-known/oauth-protected-resource"
    resource = fetch(named[0][1]) if named else None
    if resource == []:
        yield _SERVERS, None
    resource = resource or fetch(root + origin.url.path.rstrip("/")) or fetch(root) or []
    yield from resource
    # An older server is its own authorization server, and does not say so.
    paths = {""}
    for _, issuer in resource:
        with suppress(ServerError):
            paths.add(origin.resolve(str(issuer), origin.url, "issuer").path.rstrip("/"))
    for path in sorted(paths):
        yield from fetch(f"/.well-known/oauth-authorization-server{path}") or ()
        yield from fetch(f"/.well-known/openid-configuration{path}") or ()
        if path:
            yield from fetch(f"{path}/.well-known/openid-configuration") or ()
