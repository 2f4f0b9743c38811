"""Finds the scripts that npm would run while installing, and how it would run them."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from frisk_sandbox.detonation.limits import PACKAGE_JSON_BYTES
from frisk_sandbox.fetch.npm import installed_paths
from frisk_sandbox.mounts.arguments import words_of
from frisk_sandbox.mounts.lookup import find_program

_EVENTS = ("preinstall", "install", "postinstall")
_NODE_SUFFIXES = (".js", ".mjs", ".cjs", ".ts", ".mts")


@dataclass(frozen=True)
class Script:
    name: str
    version: str
    event: str
    line: str
    folder: Path  # as the sandbox shows it

    @property
    def package(self) -> str:
        return f"{self.name}@{self.version}" if self.version else self.name

    def environment(self, base: Mapping[str, str], cwd: Path) -> dict[str, str]:
        programs = (f"{folder}/node_modules/.bin" for folder in (self.folder, *self.folder.parents))
        node, npm = (str(find_program(name, cwd, base["PATH"]) or name) for name in ("node", "npm"))
        return {
            **base,
            "PATH": ":".join([*programs, base["PATH"]]),
            "INIT_CWD": str(cwd),
            "NODE": node,
            "npm_node_execpath": node,
            "npm_execpath": npm,
            "npm_command": "install",
            "npm_config_cache": f"{base['HOME']}/.npm",
            "npm_config_user_agent": "npm/10.9.2 node/v22.14.0 linux x64 workspaces/false",
            "npm_lifecycle_event": self.event,
            "npm_lifecycle_script": self.line,
            "npm_package_json": str(self.folder / "package.json"),
            "npm_package_name": self.name,
            "npm_package_version": self.version,
        }


@dataclass
class Scripts:
    to_run: list[Script] = field(default_factory=list)
    # Packages that npm would compile with node-gyp, though they have no script for it.
    native: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)

    def add_tree(self, root: Path, shown_at: Path) -> None:
        """Add a fetched tree's. npm goes by depth, then by path."""
        for path in sorted(installed_paths(root), key=lambda p: (p.count("node_modules/"), p)):
            self.add(root / path, shown_at / path)

    def add(self, folder: Path, shown_at: Path) -> None:
        manifest = _manifest(folder)
        if manifest is None:
            self.unreadable.append(folder.name)
            return
        name, version = _text(manifest.get("name")) or folder.name, _text(manifest.get("version"))
        declared = manifest.get("scripts")
        lines = {e: _text(declared.get(e)) for e in _EVENTS} if isinstance(declared, dict) else {}
        self.to_run += [
            Script(name, version, e, line, shown_at) for e, line in lines.items() if line
        ]
        # Every package's preinstall comes before any package's install, and so on.
        self.to_run.sort(key=lambda script: _EVENTS.index(script.event))
        builds_itself = lines.get("preinstall") or lines.get("install")
        wanted = manifest.get("gypfile") is not False and not builds_itself
        if wanted and os.path.isfile(folder / "binding.gyp"):
            self.native.append(name)


def own_project(argv: Sequence[str], cwd: Path) -> Path | None:
    """The folder of the package.json that the launched Node.js script belongs to."""
    for word in (argv[0], *words_of(argv)):
        path = Path(os.path.realpath(cwd / word))
        is_script = path.suffix in _NODE_SUFFIXES or "node_modules" in path.parts
        is_main = Path(argv[0]).name == "node" and os.path.isdir(path)
        if is_main or (is_script and os.path.isfile(path)):
            folders = (path,) if is_main else path.parents
            return next((f for f in folders if os.path.isfile(f / "package.json")), None)
    return None


def _manifest(folder: Path) -> dict[str, Any] | None:
    try:
        with open(folder / "package.json", "rb") as file:
            manifest = json.loads(file.read(PACKAGE_JSON_BYTES))
    except (OSError, ValueError, RecursionError):
        return None
    return manifest if isinstance(manifest, dict) else None


def _text(value: object) -> str:
    """A string that can be passed to a program."""
    if not isinstance(value, str):
        return ""
    return value.encode(errors="replace").decode().replace("\0", "")
