"""Find the exact versions that a project depends on, from its lock files or by resolving them."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from frisk_core.model import Coverage, FriskError, Status
from frisk_sandbox.fetch import fetch_tree
from frisk_sandbox.fetch.cache import Tree
from frisk_sandbox.fetch.pypi import SITE
from frisk_sandbox.project.manifests import Declared, Files, listed, requirement, strings, table
from frisk_system.programs import quote
from frisk_system.runners import NPM, PYPI, PackageRequest, Spec, npm_spec, pypi_spec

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
    """Return each locked package's (name, version), with an alias under its real name."""
    return [
        (strings(entry).get("name") or place.rpartition("node_modules/")[2], entry["version"])
        for place, entry in lock.items()
    ]


def npm_lock_text(lock: dict[str, dict[str, Any]]) -> str:
    """Return the lock as JSON, without the fields that say where to download from."""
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
        releases: list[tuple[str, str]] = [
            (canonicalize_name(match[1]), match[2])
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
    return [(canonicalize_name(name), version) for name, _, version in stems]


CHECK = "dependencies"


@dataclass(frozen=True, slots=True)
class Dependencies:
    releases: Releases = field(default_factory=list)
    folder: Path | None = None
    python: str | None = None
    fetched: bool = False
    # `gap` says why some were not resolved. `failure` says why none were installed.
    gap: str = ""
    failure: str = ""
    coverage: tuple[Coverage, ...] = ()


def in_tree(tree: Tree, ecosystem: str) -> tuple[Path, Releases]:
    if ecosystem == PYPI:
        return tree.root / SITE, installed_python(tree.root / SITE)
    return tree.root / "node_modules", npm_releases(npm_lock(Files(tree.root)))


def provide(
    files: Files, about: Declared, *, timeout: float, progress: Callable[[str], None]
) -> Dependencies:
    npm = about.ecosystem == NPM
    if present := (_in_node_modules if npm else _in_venv)(files, about):
        return present
    request, locked, foreign = (_npm_request if npm else pypi_request)(files, about)
    gap = about.gap
    if foreign:
        gap = f"these do not come from the registry: {quote(', '.join(foreign)).rstrip('.')}"
    notes = [Coverage(CHECK, Status.DEGRADED, f"not all were fetched: {gap}")] if gap else []
    if not request.specs:
        return Dependencies(locked if gap else [], gap=gap, coverage=tuple(notes))
    try:
        tree, status, how = fetch_tree(
            request, timeout=timeout, progress=progress, subject="the project's dependencies"
        )
    except FriskError as error:
        note = Coverage(CHECK, Status.DEGRADED, str(error))
        gap = gap if locked else "they could not be fetched, and there is no lock to read"
        return Dependencies(locked, gap=gap, failure=str(error), coverage=(*notes, note))
    folder, releases = in_tree(tree, request.ecosystem)
    versions = "the lock's versions" if locked else "the newest versions allowed"
    notes.append(Coverage(CHECK, status, f"{len(releases)} packages, at {versions}, were {how}"))
    return Dependencies(releases, folder, tree.manifest.python, True, gap, coverage=tuple(notes))


def _in_node_modules(files: Files, about: Declared) -> Dependencies | None:
    releases, missing = installed_npm(files.root, list(about.dependencies))
    optional = strings(files.json("package.json"), "optionalDependencies")
    if not releases or set(missing) - optional.keys():
        return None
    note = Coverage(CHECK, Status.RAN, "those in the project's node_modules were used")
    return Dependencies(releases, files.root / "node_modules", coverage=(note,))


def _in_venv(files: Files, about: Declared) -> Dependencies | None:
    needed = {spec.name for spec in _pypi_specs(about)[0]}
    for name in (".venv", "venv"):
        python = files.root / name / "bin" / "python"
        if not files.has(f"{name}/pyvenv.cfg") or not python.is_file():
            continue
        for site in sorted(files.root.glob(f"{name}/lib/python*/site-packages")):
            own = canonicalize_name(about.name or "")
            releases = [release for release in installed_python(site) if release[0] != own]
            if site.resolve().is_relative_to(files.root) and needed <= dict(releases).keys():
                note = Coverage(CHECK, Status.RAN, f"those in the project's {name} were used")
                return Dependencies(releases, site, str(python), coverage=(note,))
    return None


def _npm_request(files: Files, about: Declared) -> tuple[PackageRequest, Releases, list[str]]:
    lock = npm_lock(files)
    specs, foreign = [], []
    for name, wanted in sorted(about.dependencies.items()):
        try:
            spec = npm_spec(f"{name}@{wanted or '*'}")
            if entry := lock.get(f"node_modules/{name}"):
                spec = npm_spec(f"{name}@{entry['version']}")
            specs.append(spec)
        except FriskError:
            foreign.append(name)
    request = PackageRequest(NPM, "npx", tuple(specs), None, (), lock=npm_lock_text(lock))
    return request, npm_releases(lock), foreign


def pypi_request(
    files: Files | None, about: Declared
) -> tuple[PackageRequest, Releases, list[str]]:
    locked = python_lock(files) if files else []
    specs, foreign = _pypi_specs(about)
    # A lock for several platforms can hold two versions of a name. Then either may be chosen.
    low, high = dict(reversed(locked)), dict(locked)
    pins = "".join(f"{n}=={version}\n" for n, version in high.items() if low[n] == version)
    return PackageRequest(PYPI, "uvx", tuple(specs), None, (), lock=pins), locked, foreign


def _pypi_specs(about: Declared) -> tuple[list[Spec], list[str]]:
    """Return the requirements for this platform, and the names of any not from an index."""
    specs, foreign = [], []
    for wanted in filter(None, map(requirement, about.requirements)):
        extras = f"[{','.join(sorted(wanted.extras))}]" if wanted.extras else ""
        try:
            if wanted.marker and not wanted.marker.evaluate():
                continue
            spec = pypi_spec(f"{wanted.name}{extras}{wanted.specifier}")
        except (FriskError, ValueError, KeyError):
            spec = None
        if spec is None or wanted.url:
            foreign.append(re.sub(r"[^\w.-]", "", wanted.name))
        else:
            specs.append(spec)
    return specs, foreign
