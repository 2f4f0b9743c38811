"""Hands a tool URLs that lead to our listener, and sees which of them arrive."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from frisk_client.http_checks.addresses import (
    SPELLINGS,
    Addresses,
    check_control_url,
)
from frisk_client.http_checks.client import Era, ProbeResponse
from frisk_client.http_checks.listener import Listener
from frisk_core.model import Observation
from frisk_system.addresses import LOOPBACK_V6, read_address

_MAX_LISTING_PAGES = 100


@dataclass(frozen=True, slots=True)
class FetchTool:
    """The tool to test for SSRF. `settle` is the seconds to wait for a fetch after its reply."""

    name: str
    argument: str = "url"
    others: Mapping[str, Any] = field(default_factory=dict, repr=False)
    control_url: str | None = field(default=None, repr=False)
    addresses: Addresses = field(default_factory=Addresses)
    settle: float = 0.5

    def __post_init__(self) -> None:
        if self.control_url is not None:
            check_control_url(self.control_url)


def probe_tool(
    era: Era, tool: FetchTool, listener: Listener, is_local: bool
) -> Iterator[Observation]:
    saw = partial(era.saw, tool=tool.name)
    listed = _listed(era)

    def call(url: str) -> ProbeResponse:
        arguments = {**tool.others, tool.argument: url}
        return era.call_tool(tool.name, arguments, _schema(listed or [], tool))

    # Check the call against the schema first: a bad call's error would look like a refused URL.
    if problem := _problem(listed, tool):
        yield saw("tool-url-ssrf", "listing", problem=problem)
        return
    if tool.control_url:
        yield saw("tool-wiring", "control", call(tool.control_url))
    baits = {}
    for host in SPELLINGS:
        if why := _why_not(host, listener, is_local):
            yield saw("tool-url-ssrf", host, unsent=why)
        else:
            baits["tool-url-ssrf", host] = listener.bait(host)
    second_hop = None
    if target := tool.addresses.redirect_target:
        second_hop = listener.bait(target)
        baits["tool-redirect", "direct"] = listener.bait(target)
        first_hop = listener.bait(tool.addresses.callback_host, second_hop)
        baits["tool-redirect", "first-hop"] = first_hop
    answers = {step: call(bait.url) for step, bait in baits.items()}
    # Each URL is different, so one wait serves them all.
    time.sleep(tool.settle)
    for step, answer in answers.items():
        facts: dict[str, Any] = {"reached": listener.was_fetched(baits[step])}
        if second_hop and step[1] == "first-hop":
            facts["followed"] = listener.was_fetched(second_hop)
        yield saw(*step, answer, **facts)


def _why_not(host: str, listener: Listener, is_local: bool) -> str:
    """Return why this host would not reach our listener and must not be sent, or ""."""
    address = read_address(host)
    if not is_local:
        return "remote"
    if address is None or not (address.is_loopback or address.is_unspecified):
        return "not-loopback"
    return "no-ipv6" if address == LOOPBACK_V6 and not listener.has_ipv6 else ""


def _listed(era: Era) -> list[Any] | None:
    """Every tool, or None if the list can't be read to its end."""
    tools: list[Any] = []
    params: dict[str, Any] = {}
    for _ in range(_MAX_LISTING_PAGES):
        result = era.request("tools/list", params).result
        if not isinstance(page := result.get("tools"), list):
            break
        tools += page
        if not (cursor := result.get("nextCursor")):
            return tools
        params = {"cursor": cursor}
    return None


def _schema(tools: list[Any], tool: FetchTool) -> Any:
    """Return the tool's input schema as it was listed, or None if the tool was not listed."""
    named = (one for one in tools if isinstance(one, dict) and one.get("name") == tool.name)
    return next((one.get("inputSchema") or {} for one in named), None)


def _problem(tools: list[Any] | None, tool: FetchTool) -> str:
    if tools is None:
        return ""
    if (schema := _schema(tools, tool)) is None:
        return "no-tool"
    if not isinstance(schema, dict):
        return ""
    properties, required = schema.get("properties"), schema.get("required")
    if isinstance(properties, dict) and properties and tool.argument not in properties:
        return "no-argument"
    given = [tool.argument, *tool.others]
    if isinstance(required, list) and any(name not in given for name in required):
        return "more-required"
    return ""
