"""Find skills, plugins and bundles on disk. `reading` turns each into evidence."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from frisk_core.model import FriskError
from frisk_core.secrets import masking
from frisk_core.skills import NOT_ITS_OWN, is_main
from frisk_mcp.servers import BUNDLE_SUFFIXES, ConfigEntry, Skill
from frisk_system import files

_PLUGIN_MARKS = (".claude-plugin/plugin.json", "hooks/hooks.json", "gemini-extension.json")
_CONFIGS = (".mcp.json", ".claude-plugin/plugin.json", "gemini-extension.json", "manifest.json")
_MOST_FOLDERS = 200_000
_CLIENTS = ".agents .claude .codex .cursor .copilot .gemini .openclaw"
_IN_PROJECT = (*_CLIENTS.split(), ".github")
_IN_HOME = (*_CLIENTS.split(), ".codeium/windsurf", ".config/agents")


def is_whole(folder: Path) -> bool:
    """Whether this very folder is a skill, a plugin or an unpacked bundle."""
    with suppress(OSError):
        return any(map(is_main, os.listdir(folder))) or is_plugin(folder)
    return False


def is_plugin(folder: Path) -> bool:
    return any(os.path.isfile(folder / mark) for mark in _PLUGIN_MARKS) or is_bundle(folder)


def is_bundle(folder: Path) -> bool:
    with suppress(FriskError):
        manifest = folder / "manifest.json"
        return os.path.isfile(manifest) and "mcp_config" in files.read_text(manifest)
    return False


def below(top: Path) -> Iterator[Path]:
    """Yield each skill, plugin and bundle in a folder, without looking for more inside one."""
    if is_whole(top):
        yield top
        return

    def refuse(error: OSError) -> None:
        raise FriskError(f"can't read {error.filename}: {error.strerror}. Check its permissions.")

    for number, (parent, folders, names) in enumerate(os.walk(top, onerror=refuse)):
        if number > _MOST_FOLDERS:
            raise FriskError(f"{top} has over {_MOST_FOLDERS:,} folders. Name a smaller one.")
        # Installers often link a skill's folder into place, so such a link counts.
        whole = [name for name in sorted(folders) if is_whole(Path(parent, name))]
        folders[:] = sorted(set(folders) - {*whole, *NOT_ITS_OWN})
        bundles = sorted(name for name in names if name.lower().endswith(BUNDLE_SUFFIXES))
        yield from (Path(parent, name) for name in (*whole, *bundles))


def entries_for(skill: Skill) -> list[ConfigEntry]:
    """Return an entry for each skill at a path, and for each server of a plugin."""
    found = list(below(skill.path)) if os.path.isdir(skill.path) else [skill.path]
    if not found:
        raise FriskError(
            f"{skill.path} holds no SKILL.md, plugin or .mcpb. For a server's project, use "
            f"`frisk audit {skill.path}`. To start a program of this name, give its whole path."
        )
    entries = []
    for entry in _entries(found):
        entries += [entry, *servers_of(entry.path, entry.name)]
    return entries


def installed() -> list[ConfigEntry]:
    """Return an entry for each skill and plugin that a client on this machine would load."""
    claude = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    tops = [
        *(Path.cwd() / client / "skills" for client in _IN_PROJECT),
        *(Path.home() / client / "skills" for client in _IN_HOME),
        claude / "skills",
        *map(Path, sorted(glob.glob(glob.escape(str(claude)) + "/plugins/cache/*/*/*"))),
        *sorted((Path.home() / ".gemini/extensions").glob("*")),
    ]
    return _entries(path for top in tops if os.path.isdir(top) for path in below(top))


def _entries(paths: Iterable[Path]) -> list[ConfigEntry]:
    unique: dict[str, Path] = {}
    for path in paths:
        unique.setdefault(os.path.realpath(path), path)
    names = {name_of(path): path for path in unique.values()}
    return [ConfigEntry(name, Skill(path, name), path=path) for name, path in names.items()]


def name_of(path: Path) -> str:
    return masking.mask(files.portable_word(os.path.abspath(path)))


def servers_of(folder: Path, owner: str) -> list[ConfigEntry]:
    """Return the MCP servers that a plugin declares. A broken config gives a failed entry."""
    from frisk_mcp import configs

    entries: dict[str, ConfigEntry] = {}
    for path in (folder / name for name in _CONFIGS if is_plugin(folder)):
        if os.path.isfile(path):
            for entry in configs.load_if_any(path):
                name = f"{owner}: {entry.name}"
                server = entry.server and replace(entry.server, name=name)
                entries.setdefault(name, replace(entry, name=name, server=server, client=owner))
    return list(entries.values())
