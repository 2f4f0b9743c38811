"""Turn a paste, a file or parsed JSON into an `Inventory`, dropping nothing."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from frisk_core import skills
from frisk_core.ingest.listing import LISTING_KEY, TOO_DEEP, dump_listing, read_listing
from frisk_core.ingest.reader import (
    has_comments,
    load_edited,
    load_json,
    object_from,
    read,
    read_objects,
)
from frisk_core.ingest.shapes import Collector
from frisk_core.ingest.text_decoding import encoding_of, guess_syntax_mistake, miscased, text_of
from frisk_core.limits import MAX_DEFINITIONS, MAX_DEPTH
from frisk_core.model import Coverage, FriskError, Inventory, Status

__all__ = [
    "dump_listing",
    "encoding_of",
    "guess_syntax_mistake",
    "has_comments",
    "load_edited",
    "load_json",
    "miscased",
    "object_from",
    "parse",
    "text_of",
]

_CONFIG_KEYS = ("mcpServers", "servers", "mcp_servers", "context_servers", "mcp", "projects")
_CLIENT_CONFIG = (
    "this is a client config, which only says how to start servers; "
    "scan it with `frisk scan --config FILE`"
)
# Allows for the envelopes around a definition. The scan checks the definition's own depth.
_OBJECT_DEPTH = MAX_DEPTH + 8


def parse(source: Any) -> Inventory:
    """Read definitions from JSON text, bytes, or parsed lists and dicts.

    Raises `FriskError` if the input can't be read or holds no definitions. Input that is
    readable but incomplete gives an inventory with failed coverage.
    """
    if isinstance(source, Inventory):
        return source
    if isinstance(source, str | bytes | bytearray):
        if skill := _as_skill(source):
            return skill
        reading = read(source)
    else:
        reading = read_objects(source, _OBJECT_DEPTH)
    collector = Collector()
    if reading.asides:
        collector.keep("(surrounding text)", reading.asides)
    if reading.was_cut:
        collector.fail(TOO_DEEP)
    if reading.misread:
        collector.fail(reading.misread)

    if any(isinstance(value, dict) and LISTING_KEY in value for value in reading.values):
        if len(reading.values) > 1:
            raise FriskError("a saved listing is joined to other JSON; scan each on its own")
        inventory = read_listing(reading.values[0], collector)
        if _has_content(inventory) or any(c.status is Status.FAILED for c in inventory.coverage):
            return inventory
        raise _no_definitions(inventory)

    for value in reading.values:
        collector.add(value)
    inventory = collector.inventory()
    if not _has_content(inventory):
        raise _no_definitions(inventory)
    if _declares_servers(inventory):
        gap = Coverage("input", Status.FAILED, _CLIENT_CONFIG)
        return replace(inventory, coverage=(*inventory.coverage, gap))
    if not collector.lists:
        reason = "the input holds the server's instructions but no list; add its tools/list result"
        missing = Coverage("input", Status.FAILED, reason)
        return replace(inventory, coverage=(*inventory.coverage, missing))
    return inventory


def _as_skill(source: str | bytes | bytearray) -> Inventory | None:
    """Read a pasted SKILL.md, which starts with its front matter."""
    head = source[:200]
    if not skills.looks_like_a_skill(
        head if isinstance(head, str) else head.decode(encoding_of(bytes(head)), "replace")
    ):
        return None
    text = skills.plain(text_of(source))
    name = (skills.front_matter(text) or {}).get("name") or "skill"
    return Inventory(skills=(skills.skill_of(name[:200], {skills.MAIN_FILE: text}),))


def _has_content(inventory: Inventory) -> bool:
    lists = (inventory.tools, inventory.prompts, inventory.resources, inventory.templates)
    count = sum(map(len, (*lists, inventory.skills)))
    if count > MAX_DEFINITIONS:
        raise FriskError(
            f"the input holds {count:,} definitions, over the limit of {MAX_DEFINITIONS:,}; "
            "split it and scan each part"
        )
    other = inventory.other_era
    return bool((other and _has_content(other)) or count or inventory.instructions)


def _declares_servers(inventory: Inventory) -> bool:
    sections = (inventory.extra.get(key) for key in _CONFIG_KEYS)
    return any(
        isinstance(server, dict) and not server.keys().isdisjoint(("command", "url"))
        for section in sections
        if isinstance(section, dict | list)
        for server in (section.values() if isinstance(section, dict) else section)
    )


def _no_definitions(inventory: Inventory) -> FriskError:
    if "frisk_lock" in inventory.extra:
        advice = "it is a frisk lock; pass it with --lock and name a server or a listing to check"
    elif any(isinstance(inventory.extra.get(key), dict) for key in _CONFIG_KEYS):
        advice = _CLIENT_CONFIG
    elif failed := [entry for entry in inventory.coverage if entry.status is Status.FAILED]:
        advice = failed[0].reason
    else:
        advice = 'give the result of a tools/list request, such as {"tools": [{"name": ...}]}'
    return FriskError(f"the input holds no definitions: {advice}")
