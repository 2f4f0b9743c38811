"""Where in its file each client keeps its servers, and how it switches one off."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import Any

from frisk_cli.configs.syntax import Document, Keys
from frisk_core.ingest import miscased
from frisk_core.model import FriskError

_SECTIONS: tuple[Keys, ...] = (
    ("mcpServers",),
    ("servers",),
    ("mcp", "servers"),
    ("settings", "mcp", "servers"),
    ("mcp_servers",),
    ("context_servers",),
)
# These hold a client's other settings too.
_MIXED_SECTIONS: tuple[Keys, ...] = (("mcp",), ("extensions",))
_SERVER_KEYS = frozenset({"type", "command", "cmd", "url", "uri"})
_BUILT_IN = ("builtin", "platform", "frontend")
_PROJECT_FOLDERS = (
    ".cline",
    ".codex",
    ".continue",
    ".cursor",
    ".devin",
    ".gemini",
    ".vscode",
    ".zed",
)
_PROJECT_FILES = (".mcp.json", "opencode.json", "opencode.jsonc")


@dataclass(frozen=True, slots=True)
class Declaration:
    """One server as its config has it."""

    name: str
    fields: Any = field(repr=False)
    path: Path
    line: int
    workspace: Path
    # Tells it from another server of the same name.
    scope: str = ""
    skipped: str = ""


def declarations(document: Document, path: Path, client: str = "") -> Iterator[Declaration]:
    data, workspace = document.data, _workspace(path)

    def members(keys: Keys) -> Iterator[Declaration]:
        for key, name, fields in _members(_at(data, keys)):
            line = document.line_of((*keys, key))
            yield Declaration(name, fields, path, line, workspace, client, _why_off(fields, path))

    for key in data if isinstance(data, dict) else ():
        if problem := miscased([key], [str(keys[0]) for keys in _SECTIONS if len(keys) == 1]):
            line = document.line_of((key,))
            error = FriskError(f"at line {line} of {path}, the key {problem}.")
            yield Declaration(key, error, path, line, workspace, client)

    found = [one for keys in _SECTIONS for one in members(keys)]
    found += (
        one
        for keys in _MIXED_SECTIONS
        for one in members(keys)
        if isinstance(one.fields, dict)
        and any(isinstance(one.fields.get(key), str | list) for key in _SERVER_KEYS)
    )
    excluded, allowed = _at(data, ("mcp", "excluded")), _at(data, ("mcp", "allowed"))
    for one in found:
        if _lists(excluded, one.name) or (allowed and not _lists(allowed, one.name)):
            yield replace(one, skipped="left out by mcp.excluded or mcp.allowed")
        else:
            yield one
    if command := _at(data, ("mcp", "serverCommand")):
        line = document.line_of(("mcp", "serverCommand"))
        yield Declaration("mcp", {"command": command}, path, line, workspace, client)

    for folder, _, project in _members(_at(data, ("projects",))):
        home = Path(str(folder)) if os.path.isdir(str(folder)) else workspace
        for one in members(("projects", folder, "mcpServers")):
            off = _lists(project.get("disabledMcpServers"), one.name)
            skipped = "disabled in its project" if off else one.skipped
            scope = PureWindowsPath(str(folder)).name
            yield replace(one, workspace=home, scope=scope, skipped=skipped)


def _at(data: Any, keys: Keys) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def _lists(names: Any, name: str) -> bool:
    return isinstance(names, list) and name in names


def _members(section: Any) -> Iterator[tuple[str | int, str, Any]]:
    if isinstance(section, dict):
        for key, fields in section.items():
            yield str(key), str(key), fields
    elif isinstance(section, list):
        for index, fields in enumerate(section):
            name = _at(fields, ("name",))
            yield index, name if isinstance(name, str) else f"server-{index + 1}", fields


def _why_off(fields: Any, path: Path) -> str:
    if not isinstance(fields, dict):
        return ""
    if fields.get("disabled") is True or fields.get("enabled") is False:
        ignored = path.name in (".mcp.json", ".claude.json")
        return "disabled" + ", though Claude Code may start it anyway" * ignored
    if _SERVER_KEYS.isdisjoint(fields) and "settings" in fields:
        return "an editor extension starts it, and the config has no command"
    if fields.get("type") in _BUILT_IN and fields.keys() & _SERVER_KEYS == {"type"}:
        return "built into the client"
    return ""


def _workspace(path: Path) -> Path:
    """Return the project that a config belongs to. A user's own config serves the current one."""
    path = Path(os.path.abspath(path))
    if path.name.lower() in _PROJECT_FILES or path.suffix.lower() == ".code-workspace":
        project = path.parent
    else:
        holders = (folder for folder in path.parents[:2] if folder.name.lower() in _PROJECT_FOLDERS)
        project = next((folder.parent for folder in holders), Path.cwd())
    return Path.cwd() if project in (Path.home(), Path.home() / ".config/opencode") else project
