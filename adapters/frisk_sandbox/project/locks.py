"""The exact versions in a lock or an installed tree. Addresses in them are never used."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

from frisk_sandbox.project.files import Files, listed, strings, table
from frisk_system.runners import normalise_pypi_name

NPM_NAME = r"(?:@[\w~-][\w.~-]*/)?[\w~-][\w.~-]*"
NPM_VERSION = r"\d+\.\d+\.\d+(?:[-+][\w.+-]+)?"
_NPM_PLACE = rf"node_modules/{NPM_NAME}(?:/node_modules/{NPM_NAME})*"
_NPM_EDGES = ("dependencies", "optionalDependencies", "peerDependencies")
_NPM_FACTS = ("name", "version", "integrity", "peerDependenciesMeta", "os", "cpu", "libc", "bin")
_PYPI_RELEASE = r"([A-Za-z0-9][\w.-]*)==(\d[\w.!+]*)"

Releases = list[tuple[str, str]]


def npm_lock(files: Files) -> dict[str, dict[str, Any]]:
    """The lock's packages that are needed at run time, by their place in the tree."""
    name = "npm-shrinkwrap.json" if files.has("npm-shrinkwrap.json") else "package-lock.json"
    return {
        place: entry
        for place, entry in table(files.json(name), "packages").items()
        if re.fullmatch(_NPM_PLACE, place, re.ASCII)
        and re.fullmatch(NPM_VERSION, strings(entry).get("version", ""), re.ASCII)
        and not entry.get("dev")
    }


def npm_releases(lock: dict[str, dict[str, Any]]) -> Releases:
    """An alias counts under its real name."""
    return [
        (strings(entry).get("name") or place.rpartition("node_modules/")[2], entry["version"])
        for place, entry in lock.items()
    ]


def npm_lock_text(lock: dict[str, dict[str, Any]]) -> str:
    """The same lock, with nothing that says where to download from."""
    kept = (*_NPM_FACTS, *_NPM_EDGES, "hasInstallScript")
    packages = {p: {key: e[key] for key in kept if key in e} for p, e in lock.items()}
    return json.dumps({"lockfileVersion": 3, "packages": {"": {}, **packages}}) if lock else ""


def installed_npm(root: Path, direct: list[str]) -> tuple[Releases, list[str]]:
    """What Node.js would load from `root`'s node_modules, and the direct names that it lacks."""
    files = Files(root)
    releases, missing = [], []
    pending, seen = [(root, name) for name in direct], set()
    while pending:
        start, name = pending.pop()
        folders = (f for f in (start, *start.parents) if f.is_relative_to(root))
        places = (folder / "node_modules" / name for folder in folders)
        place = next((p.resolve() for p in places if files.has(f"{p}/package.json")), None)
        if place is None:
            missing += [name] if start == root else []
        elif place not in seen:
            seen.add(place)
            manifest = files.json(f"{place}/package.json")
            about = strings(manifest)
            releases.append((about.get("name", name), about.get("version", "")))
            pending += [(place, n) for edge in _NPM_EDGES for n in strings(manifest, edge)]
    return releases, missing


def python_lock(files: Files) -> Releases:
    for name, key in (
        ("uv.lock", "package"),
        ("poetry.lock", "package"),
        ("pylock.toml", "packages"),
    ):
        releases = [
            (normalise_pypi_name(match[1]), match[2])
            for entry in map(table, listed(files.toml(name).get(key)))
            if not table(entry, "source").keys() & {"editable", "virtual", "directory"}
            if (
                match := re.fullmatch(
                    _PYPI_RELEASE, f"{entry.get('name')}=={entry.get('version')}", re.ASCII
                )
            )
        ]
        if releases:
            return releases
    return []


def installed_python(site: Path) -> Releases:
    stems = (path.stem.rpartition("-") for path in site.glob("*.dist-info"))
    return [(normalise_pypi_name(name), version) for name, _, version in stems]
