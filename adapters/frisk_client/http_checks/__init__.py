"""Send a server the requests that it should refuse, in each era, and record how it answers."""

from __future__ import annotations

import re
import secrets
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing
from typing import NamedTuple

from frisk_client.http_checks.client import STATEFUL, STATELESS, Era, ProbeHttpClient
from frisk_client.http_checks.listener import listening
from frisk_client.http_checks.ssrf import FetchTool, probe_tool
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
    origin: Origin,
    *,
    lifecycle: str = "auto",
    skip: Collection[str] = (),
    tool: FetchTool | None = None,
    timeout: float = 10.0,
    progress: Callable[[str], None] = lambda step: None,
) -> Checked:
    """Run the HTTP checks. A bad address raises `FriskError` before anything is sent."""
    seen: list[Observation] = []
    protocols = []
    with ExitStack() as stack:
        wire = stack.enter_context(closing(ProbeHttpClient(origin, timeout)))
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
            # This ends the session, so it follows the tool probes. It precedes the forged
            # openings, because a server that allows only one session needs ours closed first.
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
    """Return a fake session id of the same form, to catch a server that checks only the form."""
    tail = re.search(r"[0-9a-f]{12}$", issued)
    # A short id may be a counter, whose neighbour is someone's real session.
    return issued[: tail.start()] + secrets.token_hex(6) if tail else secrets.token_hex(16)
