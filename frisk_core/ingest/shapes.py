"""Collect JSON values into an `Inventory`. Anything that is not a definition goes in `extra`."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from frisk_core.ingest.reader import object_from
from frisk_core.ingest.text_decoding import miscased
from frisk_core.json_text import pairs_of
from frisk_core.model import AmbiguousObject, Coverage, Inventory, Status

LIST_KEYS = {
    "tools": "tools",
    "prompts": "prompts",
    "resources": "resources",
    "resourceTemplates": "templates",
    "resource_templates": "templates",
    "templates": "templates",
}
_SERVER_KEYS = {
    "instructions": "instructions",
    "serverInfo": "serverInfo",
    "server_info": "serverInfo",
}
_SCHEMA_KEYS = ("inputSchema", "input_schema", "parameters")
_PAGE_KEYS = frozenset((*LIST_KEYS, *_SERVER_KEYS, "jsonrpc", "result", "error", "capabilities"))
_MEANT_KEYS = (*LIST_KEYS, *_SERVER_KEYS, "result", "nextCursor")
_TOOL_KEYS = frozenset(("name", "description", "inputSchema"))
_MODERN_IDENTITY = "io.modelcontextprotocol/serverInfo"
_MAX_WRAPPERS = 8
_UNNAMED = "(other values)"


class Collector:
    """Gathers pages, envelopes and loose definitions into one inventory."""

    def __init__(self) -> None:
        self.lists: dict[str, list[Any]] = {}
        self.server: dict[str, Any] = {}
        self.extra: dict[str, Any] = {}
        self.shadowed: list[tuple[str, Any]] = []
        self.protocol: str | None = None
        self.coverage: dict[Coverage, None] = {}
        self._has_more: dict[str, bool] = {}
        self._copies: dict[str, int] = {}

    def add(self, value: Any, wrappers: int = 0) -> None:
        if wrappers > _MAX_WRAPPERS:
            self.fail("the listing is wrapped in too many arrays or envelopes")
            self.keep(_UNNAMED, value)
        elif isinstance(value, list):
            self._add_array(value, wrappers)
        elif not isinstance(value, dict):
            self.keep(_UNNAMED, value)
        elif kind := _kind_of(value):
            self._extend(kind, [value])
        else:
            self._add_page(value, wrappers)

    def keep(self, key: str, value: Any) -> None:
        """Store a value in `extra`. A different value for the same key goes under "KEY (2)"."""
        name = key
        while name in self.extra:
            if _same(self.extra[name], value):
                return
            self._copies[key] = self._copies.get(key, 1) + 1
            name = f"{key} ({self._copies[key]})"
        self.extra[name] = value

    def fail(self, reason: str) -> None:
        self.coverage[Coverage("input", Status.FAILED, reason)] = None

    def inventory(self) -> Inventory:
        for kind, has_more in self._has_more.items():
            if has_more:
                self.fail(f"the last page of {kind} has a nextCursor; add the pages that follow")
        extra = self.extra
        if self.shadowed:
            extra = AmbiguousObject(dict.fromkeys(key for key, _ in self.shadowed) | extra)
            extra.shadowed = tuple(self.shadowed)
        return Inventory(
            tools=tuple(self.lists.get("tools", ())),
            prompts=tuple(self.lists.get("prompts", ())),
            resources=tuple(self.lists.get("resources", ())),
            templates=tuple(self.lists.get("templates", ())),
            instructions=self.server.get("instructions"),
            server_info=self.server.get("serverInfo"),
            extra=extra,
            protocol=self.protocol,
            coverage=tuple(self.coverage),
        )

    def _add_array(self, values: list[Any], wrappers: int) -> None:
        kinds = [_kind_of(value) if isinstance(value, dict) else None for value in values]
        usual_kind = next(filter(None, kinds), None)
        for value, kind in zip(values, kinds, strict=True):
            is_page = isinstance(value, dict) and not _PAGE_KEYS.isdisjoint(value)
            if kind:
                self._extend(kind, [value])
            elif usual_kind and not is_page and not isinstance(value, list):
                # A malformed definition among good ones is still a definition.
                self._extend(usual_kind, [value])
            else:
                self.add(value, wrappers + 1)

    def _add_page(self, page: dict[str, Any], wrappers: int) -> None:
        self._check_case(page, _MEANT_KEYS)
        if _PAGE_KEYS.isdisjoint(page):
            self._check_case(page, _TOOL_KEYS)
        if isinstance(page, AmbiguousObject):
            for key, value in page.shadowed:
                is_read = self._add_member(page, key, value, wrappers)
                if key not in _SERVER_KEYS or _same(value, page[key]):
                    # If the value is scanned elsewhere, keep just the key, to report the repeat.
                    self.shadowed.append((key, None if is_read else value))
        for key, value in page.items():
            if not self._add_member(page, key, value, wrappers):
                self.keep(key, value)

    def _add_member(self, page: dict[str, Any], key: str, value: Any, wrappers: int) -> bool:
        """Handle a member that the protocol defines. Return False if it belongs in `extra`."""
        if key in LIST_KEYS:
            return self._add_list(page, key, value, wrappers)
        if key in _SERVER_KEYS:
            self._set_server(_SERVER_KEYS[key], value)
            return True
        if key == "result" and isinstance(value, dict | list):
            self.add(value, wrappers + 1)
            return True
        if key == "error" and value is not None:
            code = value.get("code") if isinstance(value, dict) else None
            named = f" {code}" if isinstance(code, int) and abs(code) < 1 << 32 else ""
            self.fail(f"a response is JSON-RPC error{named}, so part of the listing is missing")
        elif key == "_meta" and type(value) is dict and _MODERN_IDENTITY in value:
            rest = dict(value)
            self._set_server("serverInfo", rest.pop(_MODERN_IDENTITY))
            if rest:
                self.keep(key, rest)
            return True
        elif key == "protocolVersion" and is_revision(value):
            self.protocol = value
            return True
        return (key == "jsonrpc" and value == "2.0") or (key == "id" and isinstance(value, int))

    def _add_list(self, page: dict[str, Any], key: str, value: Any, wrappers: int) -> bool:
        if isinstance(value, list):
            self._extend(LIST_KEYS[key], value)
            cursor = page.get("nextCursor", page.get("next_cursor"))
            self._has_more[LIST_KEYS[key]] = cursor is not None
        elif isinstance(value, dict) and (key in value or "result" in value):
            self.add(value, wrappers + 1)
        elif value is not None:
            self.fail(f'"{key}" is not an array, so it was scanned only as text')
            return False
        return True

    def _extend(self, kind: str, entries: list[Any]) -> None:
        if kind == "tools":
            entries = [
                _as_mcp_tool(tool) if isinstance(tool, dict) and "inputSchema" not in tool else tool
                for tool in entries
            ]
        for entry in entries:
            if isinstance(entry, dict) and not entry.keys() >= _TOOL_KEYS:
                self._check_case(entry, _TOOL_KEYS)
        self.lists.setdefault(kind, []).extend(entries)

    def _check_case(self, members: dict[str, Any], known: Iterable[str]) -> None:
        """Record a failure for a known key in the wrong case, as it is scanned only as text."""
        if problem := miscased(members, [key for key in known if key not in members]):
            self.fail(f"the key {problem}")

    def _set_server(self, key: str, value: Any) -> None:
        if value is None:
            return
        if key in self.server and not _same(self.server[key], value):
            self.shadowed.append((key, self.server[key]))
        self.server[key] = value


def is_revision(value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", value))


def _same(first: Any, second: Any, depth: int = 8) -> bool:
    """Return whether two values are identical. `==` would overlook repeated keys."""
    if type(first) is not type(second) or isinstance(first, AmbiguousObject) or not depth:
        return False
    if isinstance(first, dict):
        return first.keys() == second.keys() and all(
            _same(value, second[key], depth - 1) for key, value in first.items()
        )
    if isinstance(first, list):
        return len(first) == len(second) and all(
            _same(value, second[at], depth - 1) for at, value in enumerate(first)
        )
    return bool(first == second)


def _kind_of(value: dict[str, Any]) -> str | None:
    """Name the list that a loose object belongs in, if it is a definition."""
    if "inputSchema" in value or "input_schema" in value:
        return "tools"
    if not _PAGE_KEYS.isdisjoint(value):
        return None
    if isinstance(value.get("function"), dict):
        return "tools"
    if "uriTemplate" in value:
        return "templates"
    if "name" not in value:
        return None
    if "uri" in value:
        return "resources"
    if isinstance(value.get("arguments"), list):
        return "prompts"
    # A package manifest has a name and a description too.
    is_tool = "parameters" in value or ("description" in value and "version" not in value)
    return "tools" if is_tool else None


def _as_mcp_tool(tool: dict[str, Any]) -> dict[str, Any]:
    """Convert a tool in Anthropic's or OpenAI's format to MCP's."""
    pairs: list[tuple[str, Any]] = []
    is_function = "function" in tool or "parameters" in tool
    for key, value in pairs_of(tool):
        if key == "function" and isinstance(value, dict) and "name" not in tool:
            pairs += pairs_of(value)
        elif not (is_function and key == "type" and value == "function"):
            pairs.append((key, value))
    keys = {key for key, _ in pairs}
    schema_key = next((key for key in _SCHEMA_KEYS if key in keys), None)
    return object_from([("inputSchema" if key == schema_key else key, item) for key, item in pairs])
