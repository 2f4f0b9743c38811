"""Runs the checks in each era that the server speaks."""

from __future__ import annotations

import re
import secrets
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, closing
from typing import NamedTuple

from frisk_client.http_checks.eras import STATEFUL, STATELESS, Era
from frisk_client.http_checks.fetching import FetchTool, probe_tool
from frisk_client.http_checks.listener import listening
from frisk_client.http_checks.wire import Wire
from frisk_client.origin import Origin
from frisk_core.model import Observation

# The checks that each of --skip's words leaves out.
SKIPPABLE = {
    "host": ("host-header",),
    "origin": ("origin-header",),
    "origin-null": ("origin-null",),
    "session": ("session-binding",),
    "ssrf": ("tool-wiring", "tool-url-ssrf", "tool-redirect"),
}
_FORGED = {
    "host": ("Host", "rebound.invalid"),
    "origin": ("Origin", "https://elsewhere.invalid"),
    "origin-null": ("Origin", "null"),
}


class Checked(NamedTuple):
    observations: tuple[Observation, ...]
    # The revision of each era that was checked.
    protocols: tuple[str, ...]


def check_http(
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    lifecycle: str = "auto",
    skip: Collection[str] = (),
    tool: FetchTool | None = None,
    timeout: float = 10.0,
    progress: Callable[[str], None] = lambda step: None,
) -> Checked:
    """Raises `FriskError`, before anything is sent, for a URL or address that can't be used."""
    origin = Origin(url, headers or {})
    seen: list[Observation] = []
    protocols = []
    with ExitStack() as stack:
        wire = stack.enter_context(closing(Wire(origin, timeout)))
        listener = None
        if tool and "ssrf" not in skip:
            listener = stack.enter_context(listening(tool.addresses))
        for name in (STATELESS, STATEFUL) if lifecycle == "auto" else (lifecycle,):
            progress(f"Checking the endpoint as a {name} client")
            era = stack.enter_context(closing(Era(wire, name)))
            opening = era.open()
            seen.append(era.saw("baseline", "open", opening))
            if not opening.has_result:
                continue
            protocols.append(era.version)
            seen += (era.saw(check, "skipped") for word in skip for check in SKIPPABLE[word])
            if tool and listener:
                seen += probe_tool(era, tool, listener, opening.is_local)
            # Late, as it ends the session. Before the forged openings, as a server that holds
            # one session at a time must be rid of ours.
            if "session" not in skip:
                seen += _probe_session(era)
            era.close()
            for word, (header, value) in _FORGED.items():
                if word not in skip:
                    seen.append(era.saw(SKIPPABLE[word][0], "forged", era.forge(header, value)))
    return Checked(tuple(seen), tuple(protocols))


def _probe_session(era: Era) -> Iterator[Observation]:
    check, issued = "session-binding", era.session
    if not issued:
        yield era.saw(check, "none")
        return
    yield era.saw(check, "genuine", era.request("tools/list", {}))
    yield era.saw(check, "fabricated", era.request("tools/list", {}, _lookalike(issued)))
    yield era.saw(check, "delete", era.end(issued))
    yield era.saw(check, "ended", era.request("tools/list", {}, issued))


def _lookalike(issued: str) -> str:
    """An id of the same form, so that a server which checks only the form is found out."""
    tail = re.search(r"[0-9a-f]{12}$", issued)
    # A short id may be a counter, whose neighbour is someone's real session.
    return issued[: tail.start()] + secrets.token_hex(6) if tail else secrets.token_hex(16)
