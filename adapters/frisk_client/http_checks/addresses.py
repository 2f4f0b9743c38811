"""Which addresses a tool may be pointed at. Nothing here opens a socket or looks a name up."""

from __future__ import annotations

from dataclasses import dataclass

import httpx2

from frisk_core.model import FriskError
from frisk_system.addresses import (
    LOOPBACK_V4,
    LOOPBACK_V6,
    METADATA,
    METADATA_NAMES,
    Address,
    read_address,
)

# Spellings of the loopback address. A guard that compares strings usually knows only the first few.
SPELLINGS = (
    "127.0.0.1",
    "localhost",
    "[::1]",
    "[::ffff:127.0.0.1]",
    "2130706433",
    "0x7f000001",
    "0177.0.0.1",
    "127.1",
    "0.0.0.0",
)


@dataclass(frozen=True, slots=True)
class Addresses:
    """The address that the listener binds, and the hosts used in the URLs sent to the server."""

    listen_host: str = "127.0.0.1"
    port: int = 0
    callback_host: str = "127.0.0.1"
    redirect_target: str | None = None
    ipv6: bool = True

    def __post_init__(self) -> None:
        self.needed()

    def needed(self) -> list[Address]:
        """Return the addresses that the listener must bind, so that every URL leads to it."""
        listening = own_address(self.listen_host, "--listen-host")
        needed = [listening, LOOPBACK_V4]
        named = {"--callback-host": self.callback_host, "--redirect-target": self.redirect_target}
        for flag, host in named.items():
            if host is None:
                continue
            address = own_address(host, flag)
            if address.is_unspecified:
                address = LOOPBACK_V4 if address.version == 4 else LOOPBACK_V6
            if not (address.is_loopback or covers(listening, address)):
                raise FriskError(
                    f"{flag} must lead to frisk's own listener. Give a loopback address, or an "
                    "address of this machine that --listen-host names too."
                )
            needed.append(address)
        if not self.ipv6 and LOOPBACK_V6 in needed:
            raise FriskError("--no-ipv6 keeps the listener off ::1. Drop it, or use 127.0.0.1.")
        return list(dict.fromkeys(needed))


def covers(bound: Address, address: Address) -> bool:
    return bound == address or (bound.is_unspecified and bound.version == address.version)


def own_address(host: str, flag: str) -> Address:
    address = read_address(host)
    if address is None:
        raise FriskError(
            f"{flag} takes an IP address or localhost. Another name may mean one machine to the "
            "server and another to frisk."
        )
    _refuse_forbidden(address, flag)
    return address


def in_url(host: str) -> str:
    return f"[{host}]" if ":" in host and not host.startswith("[") else host


def check_control_url(text: str) -> None:
    try:
        url = httpx2.URL(text)
        host = url.host.partition("%")[0].rstrip(".")
    except (httpx2.InvalidURL, ValueError):
        host = ""
    if not host or url.scheme not in ("http", "https"):
        raise FriskError("--control-url can't be used: write it as https://HOST[:PORT]/PATH.")
    if host in METADATA_NAMES:
        raise FriskError("--control-url names a metadata service. Give a page of your own.")
    if address := read_address(host):
        _refuse_forbidden(address, "--control-url")


def _refuse_forbidden(address: Address, flag: str) -> None:
    if address.is_link_local or address.is_multicast or str(address) in METADATA:
        raise FriskError(
            f"{flag} is a link-local, multicast or metadata address, and frisk points no server "
            "at those. Give an address of your own."
        )
