"""Where the watcher's config is, and the two settings that it may hold beside its servers."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

from frisk_core.ingest import miscased
from frisk_core.model import DriftClass, FriskError

CONFIG_VERSION = 1
DEFAULT_INTERVAL_MS = 300_000
DESCRIPTION, SCHEMA = "description_change", "schema_change"
TOOL_ADDED, TOOL_REMOVED = "tool_added", "tool_removed"
DOWN = "server_down"
DEFAULT_ALERTS = (DESCRIPTION, SCHEMA, TOOL_ADDED, TOOL_REMOVED)

_NO_CHANGE = (DriftClass.UNCHANGED, DriftClass.FIRST_SEEN)
_ALERTS = (*DEFAULT_ALERTS, DOWN, *(str(one) for one in DriftClass if one not in _NO_CHANGE))
_INTERVALS_MS = (1_000, 7 * 86_400_000)


class WatchSettings(NamedTuple):
    interval: float
    alert_on: frozenset[str]


def default_config() -> Path:
    from platformdirs import user_config_path

    if named := os.environ.get("MCP_WATCH_CONFIG"):
        return Path(named)
    ours = user_config_path("frisk", appauthor=False) / "watch.json"
    theirs = Path(os.path.expanduser("~/.opensyber/mcp-watch.config.json"))
    return theirs if os.path.exists(theirs) and not os.path.exists(ours) else ours


def read_settings(path: Path) -> WatchSettings:
    from frisk_mcp.configs import syntax

    data = syntax.read(path).data
    document = data if isinstance(data, dict) else {}
    if problem := miscased(document, ("frisk_watch", "interval_ms", "alert_on")):
        raise FriskError(f"{path}: the key {problem}.")
    version = document.get("frisk_watch", CONFIG_VERSION)
    if version != CONFIG_VERSION:
        raise FriskError(f"{path} is not of format version {CONFIG_VERSION}; upgrade frisk.")
    interval = document.get("interval_ms", DEFAULT_INTERVAL_MS)
    low, high = _INTERVALS_MS
    if not isinstance(interval, int | float) or not low <= interval <= high:
        raise FriskError(f"{path}: interval_ms must be a number from {low} to {high}.")
    alerts = document.get("alert_on", DEFAULT_ALERTS)
    if not isinstance(alerts, list | tuple) or not all(name in _ALERTS for name in alerts):
        raise FriskError(f"{path}: alert_on must be a list of these: {', '.join(_ALERTS)}.")
    return WatchSettings(interval / 1000, frozenset(alerts))
