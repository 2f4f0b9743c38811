"""What an approved server may reach while it runs: hosts, and folders beyond its arguments."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Any

from frisk_core.escape import visible
from frisk_core.model import AmbiguousObject, FriskError

ANY_PUBLIC_HOST = "*"

_NAME = r"(?:\*\.(?=[^.]+\.))?(?:[a-z0-9_][a-z0-9_-]{0,62}\.){0,20}[a-z][a-z0-9_-]{0,62}"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def split_host(text: str) -> tuple[str, int | None]:
    """Read HOST[:PORT], and raise `FriskError` for anything else."""
    text = text.strip().lower()
    match = re.fullmatch(r"(?:\[(.+)\]|([^:]+))(?::([0-9]{1,5}))?", text)
    host = (match[1] or match[2]).removesuffix(".") if match else text
    port = int(match[3]) if match and match[3] else None
    try:
        host = str(ip_address(host))
    except ValueError:
        host = host if host == ANY_PUBLIC_HOST or re.fullmatch(_NAME, host) else ""
    if not host or not 0 < (1 if port is None else port) < 1 << 16:
        raise FriskError(
            f"{visible(text[:80])!r} is not a host. Write api.example.com, db.example.com:5432, "
            "'*.example.com', or '*' for any public host."
        )
    return host, port


def join_host(host: str, port: int | None) -> str:
    return host if port is None else f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


@dataclass(frozen=True, slots=True)
class Permissions:
    # Each is HOST or HOST:PORT. Without a port, any is allowed.
    hosts: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.hosts or self.folders)

    @classmethod
    def of(cls, hosts: Iterable[str] = (), folders: Iterable[str] = ()) -> Permissions:
        plain = {join_host(*split_host(host)) for host in hosts}
        return cls(tuple(sorted(plain)), tuple(sorted(set(folders))))

    @classmethod
    def from_dict(cls, document: Any) -> Permissions:
        is_plain = isinstance(document, dict) and not isinstance(document, AmbiguousObject)
        if not is_plain or not document.keys() <= {"hosts", "folders"}:
            raise FriskError('permissions must be an object with "hosts" and "folders"')
        for names in document.values():
            if not isinstance(names, list) or not all(isinstance(one, str) for one in names):
                raise FriskError("the hosts and the folders must be arrays of texts")
        return cls.of(**document)

    def to_dict(self) -> dict[str, list[str]]:
        return {"hosts": list(self.hosts), "folders": list(self.folders)}

    def plus(self, other: Permissions) -> Permissions:
        return Permissions.of((*self.hosts, *other.hosts), (*self.folders, *other.folders))

    def minus(self, other: Permissions) -> Permissions:
        return Permissions.of({*self.hosts} - {*other.hosts}, {*self.folders} - {*other.folders})

    def names(self, host: str, port: int | None) -> bool:
        """Whether this very host is allowed. A `port` of None asks about any port."""
        return any(
            _is_same(allowed, host) and (None in (port, only) or port == only)
            for allowed, only in map(split_host, self.hosts)
        )

    def allows_any_public(self, port: int | None) -> bool:
        return self.names(ANY_PUBLIC_HOST, port)

    def in_words(self) -> Iterator[str]:
        for host, port in map(split_host, self.hosts):
            place = "any public host" if host == ANY_PUBLIC_HOST else host
            yield f"connect to {place}{f', on port {port}' if port else ''}"
        for folder in self.folders:
            yield f"read and write in {'its working folder' if folder == '.' else visible(folder)}"


def _is_same(allowed: str, host: str) -> bool:
    if allowed.startswith("*."):
        return host.endswith(allowed[1:])
    return allowed == host or (allowed in _LOOPBACK and host in _LOOPBACK)
