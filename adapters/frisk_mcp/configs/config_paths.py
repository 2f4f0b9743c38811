"""Where each client keeps its config, on Linux, macOS and Windows."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

# Claude Code also reads this file in every folder above the one that it is started in.
_ABOVE = "{above}/.mcp.json"
# The project's files come first, so that its servers keep their plain names.
PROJECT_PLACES = (
    ("claude-code", "{here}/.mcp.json"),
    ("cursor", "{here}/.cursor/mcp.json"),
    ("vscode", "{here}/.vscode/mcp.json {here}/.vscode/settings.json {here}/*.code-workspace"),
    ("windsurf", "{here}/.devin/mcp_config.json"),
    ("codex", "{here}/.codex/config.toml"),
    ("gemini", "{here}/.gemini/settings.json"),
    ("zed", "{here}/.zed/settings.json"),
    ("cline", "{here}/.cline/mcp.json"),
    ("continue", "{here}/.continue/mcpServers/*.json {here}/.continue/mcpServers/*.y*ml"),
    ("opencode", "{here}/opencode.json {here}/opencode.jsonc"),
)
_OTHER_PLACES = (
    ("claude-code", _ABOVE),
    ("claude-desktop", "{app}/Claude/claude_desktop_config.json"),
    (
        "claude-desktop",
        "{LOCALAPPDATA}/Packages/Claude_*/LocalCache/Roaming/Claude/claude_desktop_config.json",
    ),
    ("claude-code", "{CLAUDE_CONFIG_DIR}/.claude.json {managed}/managed-mcp.json"),
    ("claude-code", "{managed}/managed-settings.json {managed}/managed-settings.d/*.json"),
    (
        "claude-code",
        "{plugins}/cache/*/*/*/.mcp.json {plugins}/cache/*/*/*/.claude-plugin/plugin.json",
    ),
    ("claude-desktop", "{app}/Claude/Claude?Extensions/*/manifest.json"),
    ("cursor", "{home}/.cursor/mcp.json"),
    ("vscode", "{app}/Code/User/mcp.json {app}/Code/User/settings.json"),
    ("vscode", "{app}/Code/User/profiles/*/mcp.json"),
    ("windsurf", "{home}/.codeium/windsurf/mcp_config.json {config}/devin/mcp_config.json"),
    ("codex", "{CODEX_HOME}/config.toml"),
    ("gemini", "{home}/.gemini/settings.json {gemini}/settings.json"),
    ("gemini", "{home}/.gemini/extensions/*/gemini-extension.json"),
    ("zed", "{config}/zed/settings.json"),
    ("cline", "{CLINE_DIR}/data/settings/cline_mcp_settings.json {CLINE_DIR}/mcp.json"),
    (
        "cline",
        "{app}/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
    ),
    ("continue", "{home}/.continue/config.yaml"),
    ("continue", "{home}/.continue/mcpServers/*.json {home}/.continue/mcpServers/*.y*ml"),
    ("goose", "{config}/goose/config.yaml {app}/Block/goose/config/config.yaml"),
    ("opencode", "{xdg}/opencode/opencode.json {xdg}/opencode/opencode.jsonc {OPENCODE_CONFIG}"),
    ("mcp-watch", "{MCP_WATCH_CONFIG}"),
)


def existing(
    platform: str, home: Path, here: Path, environ: Mapping[str, str]
) -> list[tuple[str, Path]]:
    """Return each config that is there, once, with its client's name."""
    return _found((*PROJECT_PLACES, *_OTHER_PLACES), _roots(platform, home, here, environ))


def of_project(folder: Path) -> list[tuple[str, Path]]:
    """Return only the configs that a project keeps in its own folder."""
    return _found(PROJECT_PLACES, {"here": folder})


def _found(places: Iterable[tuple[str, str]], roots: Mapping[str, Path]) -> list[tuple[str, Path]]:
    escaped = {name: glob.escape(str(root)) for name, root in roots.items()}
    found: dict[str, tuple[str, Path]] = {}
    for client, patterns in places:
        if patterns == _ABOVE:
            written = [_ABOVE.format(above=glob.escape(str(up))) for up in roots["here"].parents]
        else:
            written = [pattern.format_map(escaped) for pattern in patterns.split()]
        for pattern in written:
            for path in filter(os.path.isfile, sorted(glob.glob(pattern))):
                found.setdefault(os.path.realpath(path), (client, Path(path)))
    return list(found.values())


def _roots(platform: str, home: Path, here: Path, environ: Mapping[str, str]) -> dict[str, Path]:
    defaults = {
        "APPDATA": home / "AppData/Roaming",
        "LOCALAPPDATA": home / "AppData/Local",
        "PROGRAMFILES": Path("C:/Program Files"),
        "PROGRAMDATA": Path("C:/ProgramData"),
        "XDG_CONFIG_HOME": home / ".config",
        "CLAUDE_CONFIG_DIR": home,
        "CODEX_HOME": home / ".codex",
        "CLINE_DIR": home / ".cline",
        "OPENCODE_CONFIG": here / "opencode.json",
        "MCP_WATCH_CONFIG": home / ".opensyber/mcp-watch.config.json",
    }
    roots = {name: Path(environ.get(name) or default) for name, default in defaults.items()}
    app = config = xdg = roots["XDG_CONFIG_HOME"]
    managed, gemini = Path("/etc/claude-code"), Path("/etc/gemini-cli")
    if platform == "win32":
        app = config = roots["APPDATA"]
        managed, gemini = roots["PROGRAMFILES"] / "ClaudeCode", roots["PROGRAMDATA"] / "gemini-cli"
    elif platform == "darwin":
        app, shared = home / "Library/Application Support", Path("/Library/Application Support")
        managed, gemini = shared / "ClaudeCode", shared / "GeminiCli"
    folders = {"app": app, "config": config, "xdg": xdg, "managed": managed, "gemini": gemini}
    plugins = Path(environ.get("CLAUDE_CONFIG_DIR") or home / ".claude") / "plugins"
    return roots | folders | {"home": home, "here": here, "plugins": plugins}
