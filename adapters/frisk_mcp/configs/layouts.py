"""Where in its file each client keeps its servers, and how it switches one off."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import Any

from frisk_core.ingest import miscased
from frisk_core.json_text import pairs_of
from frisk_core.model import AmbiguousObject, FriskError
from frisk_mcp.configs.syntax import Document, Keys

_SECTIONS: tuple[Keys, ...] = (
    ("mcpServers",),
    ("servers",),
    ("mcp", "servers"),
    ("settings", "mcp", "servers"),
    ("mcp_servers",),
    ("context_servers",),
    ("managedMcpServers",),
)
# These hold a client's other settings too.
_MIXED_SECTIONS: tuple[Keys, ...] = (("mcp",), ("extensions",))
_SERVER_KEYS = frozenset({"type", "command", "cmd", "url", "uri"})
_BUILT_IN = ("builtin", "platform", "frontend")
_INPUTS: tuple[Keys, ...] = (("inputs",), ("mcp", "inputs"), ("settings", "mcp", "inputs"))
# Codex, Zed, OpenCode and Goose honour "enabled": false, and no other client reads these sections.
_HONOUR_ENABLED: tuple[Keys, ...] = (("mcp_servers",), ("context_servers",), *_MIXED_SECTIONS)
# The files of Cline and Windsurf, which honour "disabled": true, and those of Gemini CLI.
_HONOUR_DISABLED = r"/(?:cline_mcp_settings|\.cline/mcp|mcp_config)\.json$"
_GEMINI = r"/(?:\.gemini|gemini-cli|GeminiCli)/settings\.json$"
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
    # A label that distinguishes it from another server of the same name.
    scope: str = ""
    skipped: str = ""
    client: str = ""
    # The top key of the section that it is in.
    section: str = ""
    # Whether an earlier server of that section has the same name.
    is_repeat: bool = False
    # The values that VS Code asks its user for, by id.
    inputs: Mapping[str, Any] = field(default_factory=dict, repr=False)
    # The folder of the plugin or extension that the config belongs to, if it belongs to one.
    root: Path = Path()
    # The keys that lead to it in its file.
    keys: Keys = ()


def declarations(document: Document, path: Path, client: str = "") -> Iterator[Declaration]:
    data, workspace = document.data, _workspace(path)
    inputs = {
        str(one.get("id")): one
        for keys in _INPUTS
        for section in _all_at(data, keys)
        for _, _, one in _members(section)
        if isinstance(one, dict)
    }
    whole = Declaration("", None, path, 1, workspace, client, client=client, inputs=inputs)
    folder = Path(os.path.abspath(path)).parent
    whole = replace(whole, root=folder.parent if folder.name == ".claude-plugin" else folder)

    def members(keys: Keys) -> Iterator[Declaration]:
        names = set()
        for section in _all_at(data, keys):
            for key, name, fields in _members(section):
                if _is_json(fields) and path.parent.name == ".claude-plugin":
                    continue
                yield replace(
                    whole,
                    name=name,
                    fields=fields,
                    keys=(*keys, key),
                    line=document.line_of((*keys, key)),
                    skipped=_why_off(fields, keys, path),
                    section=str(keys[0]) if len(keys) == 1 else "",
                    is_repeat=name in names,
                )
                names.add(name)

    for key in data if isinstance(data, dict) else ():
        if problem := miscased([key], [str(keys[0]) for keys in _SECTIONS if len(keys) == 1]):
            line = document.line_of((key,))
            error = FriskError(f"at line {line} of {path}, the key {problem}.")
            yield replace(whole, name=key, fields=error, line=line)

    found = [one for keys in _SECTIONS for one in members(keys)]
    found += (one for keys in _MIXED_SECTIONS for one in members(keys) if _is_server(one.fields))
    if not found and isinstance(data, dict) and path.name.lower().endswith("mcp.json"):
        # A plugin's config may list its servers with no section around them.
        found += (one for one in members(()) if _is_server(one.fields))
    if isinstance(bundled := _at(data, ("server", "mcp_config")), dict):
        line = document.line_of(("server", "mcp_config"))
        name = str(_at(data, ("name",)) or whole.root.name)
        found.append(replace(whole, name=name, fields=bundled, line=line))
    excluded, allowed = _at(data, ("mcp", "excluded")), _at(data, ("mcp", "allowed"))
    for one in found:
        is_left_out = _lists(excluded, one.name) or (
            isinstance(allowed, list) and allowed and one.name not in allowed
        )
        if is_left_out and _is_a_file_of(_GEMINI, path):
            yield replace(one, skipped="left out by mcp.excluded or mcp.allowed")
        else:
            yield one
    if command := _at(data, ("mcp", "serverCommand")):
        line = document.line_of(("mcp", "serverCommand"))
        yield replace(whole, name="mcp", fields={"command": command}, line=line)

    projects = (one for section in _all_at(data, ("projects",)) for one in _members(section))
    for place, project in {key: fields for key, _, fields in projects}.items():
        home = Path(str(place)) if os.path.isdir(str(place)) else workspace
        for one in members(("projects", place, "mcpServers")):
            off = _lists(_at(project, ("disabledMcpServers",)), one.name)
            skipped = "disabled in its project" if off and path.name == ".claude.json" else ""
            scope = PureWindowsPath(str(place)).name
            yield replace(one, workspace=home, scope=scope, skipped=skipped)


def named_configs(document: Document, path: Path) -> list[Path]:
    """Return the files inside a plugin that its manifest takes servers from."""
    if path.parent.name != ".claude-plugin":
        return []
    root, named = Path(os.path.realpath(path.parent.parent)), _at(document.data, ("mcpServers",))
    names = [name for name in (named if isinstance(named, list) else [named]) if _is_json(name)]
    paths = [Path(os.path.realpath(root / name)) for name in names]
    if not all(one.is_relative_to(root) for one in paths):
        raise FriskError(f"{path} names a config outside its plugin. Scan that with --config.")
    return paths


def _is_json(name: Any) -> bool:
    return isinstance(name, str) and name.endswith(".json") and "\0" not in name


def _is_server(fields: Any) -> bool:
    keys = _SERVER_KEYS if isinstance(fields, dict) else ()
    return any(isinstance(fields.get(key), str | list) for key in keys)


def _at(data: Any, keys: Keys) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def _all_at(data: Any, keys: Keys) -> list[Any]:
    """Return each value at these keys, of which there are several if a key is repeated."""
    found = [data]
    for key in keys:
        tables = (table for table in found if isinstance(table, dict))
        found = [value for table in tables for name, value in pairs_of(table) if name == key]
    return found


def _lists(names: Any, name: str) -> bool:
    return isinstance(names, list) and name in names


def _members(section: Any) -> Iterator[tuple[str | int, str, Any]]:
    if isinstance(section, dict):
        for key, fields in pairs_of(section):
            yield str(key), str(key), fields
    elif isinstance(section, list):
        for index, fields in enumerate(section):
            name = _at(fields, ("name",))
            yield index, name if isinstance(name, str) else f"server-{index + 1}", fields


def _why_off(fields: Any, section: Keys, path: Path) -> str:
    """Return why the server is skipped, or "". A flag counts only if this client honours it."""
    if not isinstance(fields, dict) or isinstance(fields, AmbiguousObject):
        return ""
    if fields.get("enabled") is False and section in _HONOUR_ENABLED:
        return "disabled"
    if fields.get("disabled") is True and _is_a_file_of(_HONOUR_DISABLED, path):
        return "disabled"
    starts = fields.keys() & (_SERVER_KEYS | {"httpUrl", "serverUrl", "transport"})
    if not starts and "settings" in fields:
        return "an editor extension starts it, and the config has no command"
    if fields.get("type") in _BUILT_IN and starts == {"type"}:
        return "built into the client"
    return ""


def _is_a_file_of(clients: str, path: Path) -> bool:
    return re.search(clients, Path(os.path.abspath(path)).as_posix()) is not None


def _workspace(path: Path) -> Path:
    """Return the config's project folder. For a user-level config, that is the working folder."""
    path = Path(os.path.abspath(path))
    if path.name.lower() in _PROJECT_FILES or path.suffix.lower() == ".code-workspace":
        project = path.parent
    else:
        holders = (folder for folder in path.parents[:2] if folder.name.lower() in _PROJECT_FOLDERS)
        project = next((folder.parent for folder in holders), Path.cwd())
    return Path.cwd() if project in (Path.home(), Path.home() / ".config/opencode") else project
