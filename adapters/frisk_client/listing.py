"""List everything that a server advertises, in each era that it speaks."""

from __future__ import annotations

import subprocess
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from frisk_client.connection import LEGACY, Connection
from frisk_client.handshake import Dialer
from frisk_client.pages import KINDS, SKILLS, Gatherer, identity
from frisk_client.stdio import Output, StdioTransport
from frisk_client.transport import (
    AuthError,
    ClosedError,
    Deadline,
    RefusedError,
    ServerError,
    SilenceError,
)
from frisk_core import limits
from frisk_core.model import (
    AmbiguousObject,
    Coverage,
    FriskError,
    Inventory,
    Observation,
    Status,
)

if TYPE_CHECKING:
    from frisk_client.origin import Origin

# Seconds to wait for a reply to an optional request before assuming that it was ignored.
STDIO_PATIENCE = 1.0
REMOTE_PATIENCE = 3.0

_Explain = Callable[[ServerError], str]


@dataclass(frozen=True, slots=True)
class Listing:
    """The result of listing a server. After a failure it is partial, and its coverage says so."""

    inventory: Inventory
    # The server's raw stdout and stderr, capped.
    observations: tuple[Observation, ...] = ()
    # The end of stderr, unmasked. Mask it before showing it.
    stderr_tail: str = field(default="", repr=False)
    # Whether a handshake completed.
    started: bool = False
    # The revision of each era that was listed, the newest first.
    protocols: tuple[str, ...] = ()


def list_stdio(spawn: Callable[[], subprocess.Popen[bytes]], deadline: Deadline) -> Listing:
    """List a local server. `spawn` starts it with three binary pipes, and may be called again.

    Every process is ended before this returns. Server failures become coverage and aren't raised.
    """
    output = Output()
    explain = explainer(())
    dialer = Dialer(lambda: StdioTransport(spawn, output), deadline, STDIO_PATIENCE)
    with closing(dialer):
        try:
            listing = list_eras(dialer, dialer.connect(), "stdio", explain)
        except ServerError as error:
            listing = never_started(explain(error))
    coverage = listing.inventory.coverage + output.coverage()
    return replace(
        listing,
        inventory=replace(listing.inventory, coverage=coverage),
        observations=output.observations(),
        stderr_tail=output.stderr_tail(),
    )


def list_remote(origin: Origin, *, transport: str = "auto", timeout: float) -> Listing:
    """List a server over Streamable HTTP ("http"), the old HTTP+SSE ("sse"), or whichever works.

    Only its own origin is contacted. Server failures are recorded as coverage; an unknown
    transport is a `FriskError`.
    """
    if transport not in ("auto", "http", "sse"):
        raise FriskError(f"unknown transport {transport!r}: use auto, http or sse")
    # Imported here, so that a stdio scan doesn't load the HTTP library.
    from frisk_client.http import SseTransport, StreamableTransport
    from frisk_client.oauth import metadata

    def explain(error: ServerError) -> str:
        return explainer(origin.secrets)(error)

    deadline = Deadline(timeout)
    failures = []
    for choice, name, open_transport in (
        ("http", "Streamable HTTP", lambda: StreamableTransport(origin, deadline)),
        ("sse", "HTTP+SSE", lambda: SseTransport(origin, deadline)),
    ):
        if transport not in ("auto", choice):
            continue
        with closing(Dialer(open_transport, deadline, REMOTE_PATIENCE)) as dialer:
            try:
                return list_eras(dialer, dialer.connect(), name, explain)
            except AuthError as error:
                seen = metadata.inspect(origin.url, error.challenge)
                return replace(never_started(explain(error)), observations=seen)
            except ServerError as error:
                failures.append(f"{name}: {explain(error)}")
                if not may_be_old_sse(error):
                    break
    return never_started("; ".join(failures))


def may_be_old_sse(error: ServerError) -> bool:
    """Return whether the error suggests an HTTP+SSE server, which refuses or drops a POST."""
    if isinstance(error, RefusedError):
        return error.status is not None
    return isinstance(error, ClosedError)


def never_started(reason: str) -> Listing:
    return Listing(Inventory(coverage=(Coverage("handshake", Status.FAILED, reason),)))


def list_eras(dialer: Dialer, connection: Connection, via: str, explain: _Explain) -> Listing:
    gatherer = Gatherer(connection, dialer.patience, explain)
    # A local server that speaks both eras is started twice, so it is waited for only once.
    versions = connection.greeting["supportedVersions"] if connection.modern else ()
    has_both_eras = any(version in LEGACY for version in versions)
    inventory = gatherer.gather(
        wait_for_late_tools=connection.transport.is_http or not has_both_eras
    )
    coverage = list(inventory.coverage)
    protocols = [str(inventory.protocol)]
    other = None
    try:
        if gatherer.usable and (second := dialer.connect_other_era(connection)):
            other = Gatherer(second, dialer.patience, explain).gather(wait_for_late_tools=True)
    except ServerError as error:
        unasked = isinstance(error, SilenceError) and dialer.deadline.remaining
        opening = "initialize" if connection.modern else "server/discover"
        reason = f"any definitions behind {opening} were not listed: {explain(error)}"
        if unasked:
            reason = (
                f"the server ignored {opening}, so only protocol {inventory.protocol} was scanned."
                "\nThis is a note, and doesn't change the verdict. Many servers speak one era, but"
                "\na server could also be keeping other definitions for other clients."
            )
        # A gateway that denies one opening denies it to the user's own client too.
        status = Status.DEGRADED if unasked or _is_denied(error, connection) else Status.FAILED
        coverage.append(Coverage("other-era", status, reason))
    if other is not None:
        protocols.append(str(other.protocol))
        coverage += [
            replace(entry, reason=f"under protocol {other.protocol}: {entry.reason}")
            for entry in other.coverage
            if entry not in inventory.coverage
        ]
        other = _difference(other, inventory)
    handshake = Coverage("handshake", Status.RAN, f"protocol {' and '.join(protocols)} over {via}")
    inventory = replace(inventory, other_era=other, coverage=(handshake, *coverage))
    return Listing(inventory, started=True, protocols=tuple(protocols))


def _is_denied(error: ServerError, first: Connection) -> bool:
    return isinstance(error, AuthError) and not first.modern


def _difference(other: Inventory, first: Inventory) -> Inventory | None:
    """Return what only `other` showed, or None if that is nothing."""
    fields: dict[str, Any] = {}
    for kind in (*KINDS, SKILLS):
        known = set(map(identity, getattr(first, kind.field)))
        if new := tuple(e for e in getattr(other, kind.field) if identity(e) not in known):
            fields[kind.field] = new
    for name in ("instructions", "server_info"):
        value = getattr(other, name)
        if value is not None and identity(value) != identity(getattr(first, name)):
            fields[name] = value
    if isinstance(other.extra, AmbiguousObject):
        if identity(other.extra) != identity(first.extra):
            fields["extra"] = other.extra
    elif extra := {
        key: value
        for key, value in other.extra.items()
        if key not in first.extra or identity(value) != identity(first.extra[key])
    }:
        fields["extra"] = extra
    return Inventory(protocol=other.protocol, **fields) if fields else None


def explainer(secrets: tuple[str, ...]) -> _Explain:
    def explain(error: ServerError) -> str:
        said = error.error.get("message") if isinstance(error, RefusedError) else None
        if not said or not isinstance(said, str):
            return str(error)
        from frisk_core.secrets.credentials import PLACEHOLDER
        from frisk_core.secrets.masking import mask

        # `mask` skips secrets that look like ordinary words, so replace every known one first.
        for secret in secrets:
            said = said.replace(secret, PLACEHOLDER)
        # Mask before the final cut, and cut between words: half of a secret would go unmasked.
        said = mask(_whole_words(said, 16 * limits.MAX_SNIPPET_CHARS), secrets)
        return f"{error}: {_whole_words(said, limits.MAX_SNIPPET_CHARS)!r}"

    return explain


def _whole_words(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit].rpartition(" ")[0] + "…"
