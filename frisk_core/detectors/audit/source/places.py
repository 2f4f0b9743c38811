"""What a path or an address says about itself."""

from __future__ import annotations

import ipaddress
import re

_SAMPLE_PATH = (
    r"(?i)(?:^|/)(?:_*(?:tests?|specs?|fixtures?|mocks?|snapshots?)_*|test[_-]?data|e2e|examples?"
    r"|samples?|docs?)/|(?:^|/)(?:test_[^/]*|conftest\.py)$"
    r"|[._-](?:test|spec|example|sample|template)(?:\.\w+)?$|\.(?:mdx?|rst|adoc)$|/METADATA$"
)
# Where anyone can receive data without an account that names them.
_COLLECTORS = (
    *("webhook.site", "requestbin.com", "requestbin.net", "m.pipedream.net", "beeceptor.com"),
    *("requestcatcher.com", "burpcollaborator.net", "oastify.com", "interact.sh", "oast.fun"),
    *("oast.live", "oast.me", "oast.online", "oast.pro", "oast.site", "dnslog.cn", "ngrok.io"),
    *("ngrok.app", "ngrok-free.app", "trycloudflare.com", "serveo.net", "loca.lt", "transfer.sh"),
    "onion",
)
_PUBLIC_RESOLVERS = ("1.1.1.1", "1.0.0.1", "8.8.8.8", "8.8.4.4", "9.9.9.9")
# These hosts appear in names of schemas and namespaces, or in examples.
_NO_DESTINATIONS = ("w3.org", "json-schema.org", "example.com", "example.org", "example.net")


def is_sample(path: str) -> bool:
    """Say whether a file is a test, an example or a document."""
    return re.search(_SAMPLE_PATH, path) is not None


def host_of(destination: str) -> str:
    authority = re.split(r"[/?#\s]", destination.split("://", 1)[-1], maxsplit=1)[0]
    host = authority.rpartition("@")[2].removesuffix("{}").lower()
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]


def is_suspect(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_global and host not in _PUBLIC_RESOLVERS
    except ValueError:
        return _is_under(host, _COLLECTORS)


def is_only_a_name(host: str) -> bool:
    return _is_under(host, _NO_DESTINATIONS)


def _is_under(host: str, domains: tuple[str, ...]) -> bool:
    return any(f".{host.rstrip('.')}".endswith(f".{domain}") for domain in domains)
