"""Find a folder's dependencies, or fetch them into the cache with none of their code running."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from frisk_core.model import Coverage, FriskError, Status
from frisk_sandbox.fetch import fetch_tree
from frisk_sandbox.fetch.cache import Tree
from frisk_sandbox.fetch.pypi import SITE
from frisk_sandbox.fetch.tools import quote
from frisk_sandbox.project import locks
from frisk_sandbox.project.declared import Declared, requirement
from frisk_sandbox.project.files import Files, strings
from frisk_system.runners import NPM, PYPI, Request, Spec, npm_spec, pypi_spec
from frisk_system.runners import normalise_pypi_name as normalise

CHECK = "dependencies"


@dataclass(frozen=True, slots=True)
class Dependencies:
    releases: locks.Releases = field(default_factory=list)
    folder: Path | None = None
    python: str | None = None
    fetched: bool = False
    # What kept some of them from being resolved, and what kept all from being installed.
    gap: str = ""
    failure: str = ""
    coverage: tuple[Coverage, ...] = ()


def in_tree(tree: Tree, ecosystem: str) -> tuple[Path, locks.Releases]:
    if ecosystem == PYPI:
        return tree.root / SITE, locks.installed_python(tree.root / SITE)
    return tree.root / "node_modules", locks.npm_releases(locks.npm_lock(Files(tree.root)))


def provide(
    files: Files, about: Declared, *, timeout: float, progress: Callable[[str], None]
) -> Dependencies:
    npm = about.ecosystem == NPM
    if present := (_in_node_modules if npm else _in_venv)(files, about):
        return present
    request, locked, foreign = (_npm_request if npm else _pypi_request)(files, about)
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
    releases, missing = locks.installed_npm(files.root, list(about.dependencies))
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
            own = normalise(about.name or "")
            releases = [release for release in locks.installed_python(site) if release[0] != own]
            if site.resolve().is_relative_to(files.root) and needed <= dict(releases).keys():
                note = Coverage(CHECK, Status.RAN, f"those in the project's {name} were used")
                return Dependencies(releases, site, str(python), coverage=(note,))
    return None


def _npm_request(files: Files, about: Declared) -> tuple[Request, locks.Releases, list[str]]:
    lock = locks.npm_lock(files)
    specs, foreign = [], []
    for name, wanted in sorted(about.dependencies.items()):
        try:
            spec = npm_spec(f"{name}@{wanted or '*'}")
            if entry := lock.get(f"node_modules/{name}"):
                spec = npm_spec(f"{name}@{entry['version']}")
            specs.append(spec)
        except FriskError:
            foreign.append(name)
    request = Request(NPM, "npx", tuple(specs), None, (), lock=locks.npm_lock_text(lock))
    return request, locks.npm_releases(lock), foreign


def _pypi_request(files: Files, about: Declared) -> tuple[Request, locks.Releases, list[str]]:
    locked = locks.python_lock(files)
    specs, foreign = _pypi_specs(about)
    # A lock for several platforms can hold two versions of a name. Then either may be chosen.
    low, high = dict(reversed(locked)), dict(locked)
    pins = "".join(f"{n}=={version}\n" for n, version in high.items() if low[n] == version)
    return Request(PYPI, "uvx", tuple(specs), None, (), lock=pins), locked, foreign


def _pypi_specs(about: Declared) -> tuple[list[Spec], list[str]]:
    """Those for this platform, and the names of those that are not on an index."""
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
