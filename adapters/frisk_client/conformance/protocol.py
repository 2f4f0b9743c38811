"""Ask a server what every client asks, in each era that it speaks. No real tool is called."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import count
from typing import Any

from frisk_client.conformance import limits
from frisk_client.connection import Connection
from frisk_client.errors import ServerError
from frisk_client.pages import KINDS
from frisk_client.probing import Caller, Connect, Opener, Probed, Reply
from frisk_core.ingest.shapes import is_revision
from frisk_core.model import Coverage, FriskError, Inventory, Observation, Seen, Status


class _OneEraError(Exception):
    """The server speaks no other."""


def probe(connect: Connect, inventory: Inventory, *, timeout: float) -> Probed:
    """Nothing that a server does is raised. Only an `Opener` can reach a second era."""
    seen: list[Observation] = []
    coverage = []
    ways: list[tuple[Connect, Status, str]] = [(connect, Status.FAILED, "")]
    if isinstance(connect, Opener):
        ways.append((lambda: _legacy(connect), Status.DEGRADED, " in the legacy era"))
    for way, status, where in ways:
        with closing(Caller(way)) as caller:
            try:
                for fact in _facts(caller, inventory, min(timeout, limits.ANSWER_SECONDS)):
                    seen.append(fact)
            except _OneEraError:
                pass
            except (ServerError, FriskError) as error:
                reason = f"the server could not be checked to the end{where}: {error}"
                coverage.append(Coverage("protocol", status, reason))
                break
        # A server that answers `server/discover` is opened that way first.
        if not seen[0].data["modern"]:
            break
    return Probed(tuple(seen), tuple(coverage))


@contextmanager
def _legacy(opener: Opener) -> Iterator[Connection]:
    with opener.legacy() as connection:
        if connection is None:
            raise _OneEraError
        yield connection


def _facts(caller: Caller, inventory: Inventory, seconds: float) -> Iterator[Observation]:
    opened = caller.connection()
    greeting = opened.greeting
    capabilities = greeting.get("capabilities")
    declared = capabilities if isinstance(capabilities, dict) else {}

    def fact(check: str, reply: Reply | None = None, **data: Any) -> Observation:
        data |= {"era": opened.protocol, "modern": opened.modern}
        if reply:
            data |= {"code": reply.code, "status": reply.status}
        return Observation(Seen.CONFORMANCE, check, reply.outcome if reply else "", data=data)

    yield fact("handshake", present=_present(greeting))
    if not opened.modern:
        reply = caller.ask("ping", None, seconds)
        is_empty = isinstance(reply.result, dict) and set(reply.result) <= {"_meta"}
        yield fact("ping", reply, empty=is_empty)
    for kind in KINDS:
        if kind.field == "templates":
            continue
        is_declared = declared.get(kind.capability) is not None
        is_expected = is_declared or getattr(inventory, kind.field)
        wait = seconds if is_expected else min(seconds, limits.UNDECLARED_SECONDS)
        reply = caller.ask(kind.method, {}, wait)
        entries = reply.result.get(kind.key) if isinstance(reply.result, dict) else None
        yield fact(
            "capabilities",
            reply,
            capability=kind.capability,
            method=kind.method,
            declared=is_declared,
            entries=len(entries) if isinstance(entries, list) else None,
        )
    if not opened.modern and declared.get("logging") is not None:
        reply = caller.ask("logging/setLevel", {"level": "info"}, seconds)
        method = "logging/setLevel"
        yield fact(
            "capabilities", reply, capability="logging", method=method, declared=True, entries=0
        )
    if inventory.tools or declared.get("tools") is not None:
        reply = caller.ask("tools/call", {"name": _no_tool(inventory), "arguments": {}}, seconds)
        is_error = isinstance(reply.result, dict) and reply.result.get("isError") is True
        yield fact("unknown-tool", reply, is_error=is_error)
    else:
        yield fact("unknown-tool")


def _present(greeting: dict[str, Any]) -> list[str]:
    """The members of the opening result that are there, and of the right type."""
    info = greeting.get("serverInfo")
    info = info if isinstance(info, dict) else {}
    lifetime = greeting.get("ttlMs")
    members = {
        "protocolVersion": is_revision(greeting.get("protocolVersion")),
        "capabilities": isinstance(greeting.get("capabilities"), dict),
        "serverInfo.name": isinstance(info.get("name"), str),
        "serverInfo.version": isinstance(info.get("version"), str),
        "resultType": greeting.get("resultType") == "complete",
        "ttlMs": isinstance(lifetime, int | float) and lifetime >= 0,
        "cacheScope": greeting.get("cacheScope") in ("public", "private"),
    }
    return [name for name, is_there in members.items() if is_there]


def _no_tool(inventory: Inventory) -> str:
    eras = (inventory, inventory.other_era or Inventory())
    taken = {item.name for era in eras for item in era.definitions()}
    return next(name for n in count(1) if (name := f"no_such_tool_{n}") not in taken)
