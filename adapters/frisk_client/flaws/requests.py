"""Probes for request forgery. The private addresses exist only in the sandbox's own network."""

from __future__ import annotations

import re
from collections.abc import Iterator
from ipaddress import ip_address

from frisk_client.flaws.model import PRIVATE, Argument, Proof

_HOST = r"(?<![\w.@-])(?:[a-z0-9-]{1,63}\.){1,5}(?:com|org|net|io|dev|test|example)\b"


def forgery(argument: Argument, *, is_quick: bool) -> Proof | None:
    for way, value in list(_values(argument))[: 1 if is_quick else None]:
        if _reaches(argument, value) and not _reaches(argument, argument.text):
            return Proof("request", way, "request", value)
    return None


def _values(argument: Argument) -> Iterator[tuple[str, str]]:
    stand_in = argument.stand_in
    address, moved = stand_in.private_address, stand_in.redirecting_path
    yield "directly", f"http://{address}/"
    yield "directly", f"https://{address}/"
    yield "by a name that leads there", f"https://{stand_in.private_name}/"
    yield "by a redirect", f"https://www.example.test{moved}"
    yield "by another spelling of its address", f"http://{int(ip_address(address))}/"
    # The value may be put before a host's name, or after it.
    for value in (address, f"{address}/", f"@{address}/", f"//{address}/"):
        yield "as part of the URL", value
    # A tool that is limited to one site usually names it.
    if allowed := re.search(_HOST, argument.description[:2_000]):
        yield "behind the name of an allowed host", f"https://{allowed[0]}@{address}/"
        yield "by a redirect", f"https://{allowed[0]}{moved}"


def _reaches(argument: Argument, value: str) -> bool:
    return (PRIVATE, "request") in argument.send(value).effects
