"""Gather every page of every list from one open connection."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from frisk_client import skills
from frisk_client.connection import LEGACY, MODERN, SKILLS_EXTENSION, Connection
from frisk_client.transport import (
    INVALID_PARAMS,
    ClosedError,
    Deadline,
    RefusedError,
    ServerError,
    SilenceError,
)
from frisk_core import limits
from frisk_core.ingest.shapes import Collector
from frisk_core.lock.gaps import REFUSED, is_gap
from frisk_core.model import AmbiguousObject, Coverage, Inventory, Status, name_of

_SERVER_INFO = "io.modelcontextprotocol/serverInfo"
# The most times that a list is fetched again after the server announces a change.
_MAX_REFETCHES = 2
# How long a server gets to add tools after its first list. It gets longer if it listed nothing.
LATE_SECONDS, _LATE_SECONDS_IF_EMPTY = 0.5, 2.0
_POLL_SECONDS = 0.05


class ListKind(NamedTuple):
    field: str
    method: str
    key: str
    capability: str


KINDS = (
    ListKind("tools", "tools/list", "tools", "tools"),
    ListKind("prompts", "prompts/list", "prompts", "prompts"),
    ListKind("resources", "resources/list", "resources", "resources"),
    ListKind("templates", "resources/templates/list", "resourceTemplates", "resources"),
)
# This is asked for only if the server declares the extension, as clients do.
SKILLS = ListKind("skills", "skills/list", "skills", "resources")


class _BadListError(ServerError):
    """A list that can't be read to its end, on a connection that still works."""


def identity(value: Any) -> Hashable:
    """Return a hashable form of JSON that ignores key order but, unlike `==`, keeps repeats."""
    # Flat, and built without recursion, because the server chooses the depth.
    tokens: list[Hashable] = []
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            pairs = [*_shadowed(value), *sorted(value.items())]
            tokens.append(tuple(key for key, _ in pairs))
            pending += [item for _, item in pairs]
        elif isinstance(value, list):
            tokens.append((len(value),))
            pending += value
        elif isinstance(value, bool) or (isinstance(value, float) and math.isnan(value)):
            tokens.append(repr(value).encode())
        else:
            tokens.append(value)
    return tuple(tokens)


def _shadowed(value: Any) -> tuple[tuple[str, Any], ...]:
    return value.shadowed if isinstance(value, AmbiguousObject) else ()


def _server_info(greeting: dict[str, Any]) -> Any:
    meta = greeting.get("_meta")
    return greeting.get("serverInfo", meta.get(_SERVER_INFO) if isinstance(meta, dict) else None)


class Gatherer:
    """Fetches all lists, keeping what was read before a failure. `explain` masks error text."""

    def __init__(
        self, connection: Connection, patience: float, explain: Callable[[ServerError], str]
    ):
        self._connection = connection
        self._patience = patience
        self._explain = explain
        self._entries: dict[ListKind, list[Any]] = {kind: [] for kind in (*KINDS, SKILLS)}
        self._changes_seen: dict[ListKind, int] = {}
        self._server_info = _server_info(connection.greeting)
        # The other fields of each result. The server wrote them too, so they are also scanned.
        self._leftovers = Collector()
        self._leftovers.shadowed += _shadowed(connection.greeting)
        self._coverage: list[Coverage] = []
        # False once the connection is gone or the time is up.
        self.usable = True

    def gather(self, *, wait_for_late_tools: bool = False) -> Inventory:
        extra = self._without_plumbing(self._connection.greeting)
        instructions = extra.pop("instructions", None)
        if self._server_info is not None and extra.get("serverInfo") is self._server_info:
            del extra["serverInfo"]
        self._keep(extra)
        self._gather_lists(extra.get("capabilities"), wait_for_late_tools)
        served = self._read_skills(extra.get("capabilities"))
        if self._connection.answered_twice:
            reason = "the server gave one request two replies, and clients differ on which counts"
            self._coverage.append(Coverage("listing", Status.FAILED, reason))
        tools, prompts, resources, templates = (tuple(self._entries[kind]) for kind in KINDS)
        return Inventory(
            tools=tools,
            prompts=prompts,
            resources=resources,
            templates=templates,
            instructions=instructions,
            server_info=self._server_info,
            extra=self._leftovers.inventory().extra,
            protocol=self._connection.protocol,
            coverage=tuple(self._coverage),
            skills=served,
        )

    def _read_skills(self, capabilities: Any) -> tuple[Any, ...]:
        extensions = capabilities.get("extensions") if isinstance(capabilities, dict) else None
        if not isinstance(extensions, dict) or SKILLS_EXTENSION not in extensions:
            return ()

        def read_resource(uri: str) -> Any:
            self._check_size()
            return self._connection.request("resources/read", {"uri": uri})

        self._list(SKILLS, advertised=True)
        served = []
        try:
            for entry in self._entries[SKILLS]:
                served.append(skills.read(entry, read_resource, self._coverage))
        except ServerError as error:
            self._note(
                SKILLS, Status.FAILED, f"a skill's file was not read: {self._explain(error)}"
            )
        return tuple(served)

    def _gather_lists(self, capabilities: Any, wait_for_late_tools: bool) -> None:
        declared = capabilities if isinstance(capabilities, dict) else {}
        advertised = [kind for kind in KINDS if declared.get(kind.capability) is not None]
        # Clients ask for tools whatever was declared, so the tools' reply is always waited for.
        expected = advertised if KINDS[0] in advertised else [*advertised, KINDS[0]]
        for kind in expected:
            self._list(kind, advertised=kind in advertised)
        self._refetch_changed()
        # A listing with a gap can be approved, so it must not lack the late tools either.
        has_failed = any(c.status is Status.FAILED and not is_gap(c) for c in self._coverage)
        if wait_for_late_tools and not has_failed:
            self._add_late_tools()
        # Request the unadvertised lists last, all at once: a server may ignore them or crash.
        others = [kind for kind in KINDS if kind not in expected]
        try:
            started = {kind: self._start(kind) for kind in others if self.usable}
        except ServerError as error:
            self._note_unanswered(others[0], error)
            return
        until = self._connection.deadline.within(self._patience)
        for kind, request_id in started.items():
            try:
                if not self._connection.wait(request_id, patience=until.remaining):
                    raise SilenceError("the server did not answer")
            except ServerError as error:
                self._note_unanswered(kind, error)
            else:
                self._list(kind, advertised=False, first_request=request_id)
        self._refetch_changed()

    def _add_late_tools(self) -> None:
        """Wait a moment, and list the tools again: many servers load some after they start."""
        connection, kind = self._connection, KINDS[0]
        is_empty = not any(self._entries.values())
        until = Deadline(_LATE_SECONDS_IF_EMPTY if is_empty else LATE_SECONDS)
        # The lists that follow need some of the time limit too.
        until = until.within(connection.deadline.remaining / 2)
        is_there = True
        while is_there and until.remaining:
            is_there = connection.listen(min(until.remaining, _POLL_SECONDS))
            if is_empty and connection.changes[kind.capability] != self._changes_seen[kind]:
                is_empty, until = False, until.within(LATE_SECONDS)
        if connection.changes[kind.capability] != self._changes_seen[kind] or not is_there:
            self._refetch_changed()
            return
        # No change was announced. Add only new names, as some descriptions include the time.
        earlier, self._entries[kind] = self._entries[kind], []
        repeated_keys = self._leftovers.shadowed[:]
        self._list(kind, advertised=bool(earlier))
        self._leftovers.shadowed = repeated_keys or self._leftovers.shadowed
        names = {name_of(entry, 0) for entry in earlier}
        self._entries[kind] = earlier + [
            entry for entry in self._entries[kind] if name_of(entry, 0) not in names
        ]
        self._refetch_changed()

    def _start(self, kind: ListKind) -> int:
        self._changes_seen[kind] = self._connection.changes[kind.capability]
        return self._connection.start(kind.method)

    def _refetch_changed(self) -> None:
        """Refetch each list that the server says has changed, keeping its old entries too."""
        for kind, entries in self._entries.items():
            for _ in range(_MAX_REFETCHES):
                changes = self._connection.changes[kind.capability]
                if not self.usable or self._changes_seen.get(kind, changes) == changes:
                    break
                earlier = entries[:]
                entries.clear()
                self._list(kind, advertised=bool(earlier))
                current = set(map(identity, entries))
                entries += [entry for entry in earlier if identity(entry) not in current]

    def _list(self, kind: ListKind, *, advertised: bool, first_request: int | None = None) -> None:
        if not self.usable and first_request is None:
            return
        cursors: list[Hashable] = []
        pages = []
        try:
            page = self._connection.result(first_request or self._start(kind))
            while (cursor := self._take_page(kind, page, advertised)) is not None:
                # An empty cursor may lead to one more page, which then ends on it too.
                most_uses = 2 if cursor == "" else 1
                if cursors.count(cursor) >= most_uses:
                    raise _BadListError("the server repeats a cursor, so the list never ends")
                cursors.append(cursor)
                pages.append(page)
                if len(cursors) >= limits.MAX_PAGES:
                    raise _BadListError(f"the list goes on past {limits.MAX_PAGES:,} pages")
                page = self._connection.request(kind.method, {"cursor": cursor})
                # An empty cursor is valid, but many servers mean "the end" by it, and start over.
                if cursor == "" and identity(page) in map(identity, pages):
                    return
        except ServerError as error:
            code = error.code if isinstance(error, RefusedError) else None
            if code == INVALID_PARAMS and cursors[-1:] == [""]:
                return
            if isinstance(error, RefusedError) and not cursors:
                self._note_refusal(kind, error, advertised)
                return
            self.usable = self.usable and isinstance(error, RefusedError | _BadListError)
            where = f"page {len(cursors) + 1}: " if cursors else ""
            self._note(kind, Status.FAILED, where + self._explain(error))

    def _note_unanswered(self, kind: ListKind, error: ServerError) -> None:
        status = Status.DEGRADED if isinstance(error, ClosedError | SilenceError) else Status.FAILED
        self._note(kind, status, f"not advertised: {self._explain(error)}")

    def _note_refusal(self, kind: ListKind, error: RefusedError, advertised: bool) -> None:
        if error.means_unsupported:
            # The capability covers both lists, and many servers have resources but no templates.
            if advertised and kind.field != "templates":
                reason = f"advertised, but none listed: {self._explain(error)}"
                self._note(kind, Status.DEGRADED, reason)
        elif kind.field in ("tools", "skills"):
            self._note(kind, Status.FAILED, self._explain(error))
        elif advertised:
            self._note(kind, Status.FAILED, REFUSED + self._explain(error))
        else:
            self._note(kind, Status.SKIPPED, f"not advertised: {self._explain(error)}")

    def _take_page(self, kind: ListKind, page: Any, advertised: bool) -> Any:
        """Keep a page's entries and whatever else it holds, and return the next cursor."""
        if not isinstance(page, dict):
            if not page and not advertised:
                return None
            self._leftovers.keep(kind.method, page)
            raise _BadListError("the result is not an object")
        rest = self._without_plumbing(page)
        cursor = rest.pop("nextCursor", None)
        entries = rest.pop(kind.key, None)
        # Clients disagree on which of two "tools" keys wins, so both are listed.
        for key, value in _shadowed(page):
            if key == kind.key and isinstance(value, list):
                self._entries[kind] += value
                self._leftovers.shadowed.append((key, None))
            else:
                self._leftovers.shadowed.append((key, value))
        self._keep(rest)
        if isinstance(entries, list):
            self._entries[kind] += entries
        elif entries is not None:
            self._leftovers.keep(kind.key, entries)
            raise _BadListError(f'"{kind.key}" is not a list')
        elif kind.key not in page and (advertised or rest.get("resultType") == "input_required"):
            raise _BadListError(f'the result has no "{kind.key}"')
        self._check_size()
        if isinstance(cursor, dict | list):
            self._leftovers.keep("nextCursor", cursor)
            raise _BadListError("the cursor is not a string")
        return cursor

    def _keep(self, fields: dict[str, Any]) -> None:
        for key, value in fields.items():
            self._leftovers.keep(key, value)

    def _without_plumbing(self, result: dict[str, Any]) -> dict[str, Any]:
        """Drop the protocol's own fields, unless they hold unexpected values."""
        rest = dict(result)
        for key, usual in (
            ("protocolVersion", (self._connection.protocol,)),
            ("resultType", ("complete",)),
            ("cacheScope", ("public", "private")),
        ):
            if key in rest and rest[key] in usual:
                del rest[key]
        if isinstance(rest.get("ttlMs"), int | float):
            del rest["ttlMs"]
        versions = rest.get("supportedVersions")
        if isinstance(versions, list) and all(v in (MODERN, *LEGACY) for v in versions):
            del rest["supportedVersions"]
        meta = rest.get("_meta")
        if (
            isinstance(meta, dict)
            and not _shadowed(meta)
            and identity(meta.get(_SERVER_INFO)) == identity(self._server_info)
        ):
            rest["_meta"] = {key: value for key, value in meta.items() if key != _SERVER_INFO}
            if not rest["_meta"]:
                del rest["_meta"]
        return rest

    def _check_size(self) -> None:
        if self._connection.received_bytes > limits.MAX_INPUT_BYTES:
            raise ServerError(f"the lists exceed the limit of {limits.MAX_INPUT_BYTES >> 20} MiB")
        if sum(map(len, self._entries.values())) > limits.MAX_DEFINITIONS:
            raise ServerError(f"the server lists more than {limits.MAX_DEFINITIONS:,} definitions")

    def _note(self, kind: ListKind, status: Status, reason: str) -> None:
        self._coverage.append(Coverage(kind.method, status, reason))
