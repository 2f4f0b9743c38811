"""Make a Project from a folder, without writing to the folder."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from frisk_core.model import Coverage, FriskError, Status, Target
from frisk_sandbox.fetch.pypi import own_python
from frisk_sandbox.plan import Mount
from frisk_sandbox.project.dependencies import Dependencies, provide
from frisk_sandbox.project.manifests import Declared, Files, copy, declared, ecosystems
from frisk_sandbox.project.model import START_CHECK, Project, by_name, no_command
from frisk_sandbox.project.start import EntryPoint, NoStart, find_entry, python_command
from frisk_system.programs import quote
from frisk_system.runners import NPM

_NOT_COPIED = ("node_modules", ".git", ".venv", "venv")
# Where Python code lives, and where an MCPB bundle keeps its dependencies.
_IMPORT_FOLDERS = ("src", "server/lib")


def from_folder(
    root: Path, kind: str, scratch: Path, *, timeout: float, progress: Callable[[str], None]
) -> Project:
    files = Files(root)
    about, entry, notes = _identify(files)
    needs = Dependencies()
    if about.ecosystem:
        needs = provide(files, about, timeout=timeout, progress=progress)
    project = Project(
        root,
        kind,
        about.ecosystem,
        Target(ecosystem=about.ecosystem, package=about.name, version=about.version),
        cwd=root,
        dependencies=about.dependencies,
        resolved=by_name(needs.releases),
        unresolved=needs.gap,
        installed=needs.folder,
        install_scripts=about.install_scripts,
    )
    if entry and needs.failure:
        notes.append(no_command(f"Its dependencies are missing. {needs.failure}"))
    elif entry:
        try:
            project = startable(project, entry, about, needs, scratch)
            words = quote(" ".join((entry.what, *entry.args))).rstrip(".")
            notes.append(Coverage(START_CHECK, Status.RAN, f"the server is taken to be {words}"))
        except (FriskError, OSError) as error:
            notes.append(no_command(f"It could not be copied beside its dependencies: {error}"))
    return replace(project, coverage=(*files.coverage(), *needs.coverage, *notes))


def startable(
    project: Project, entry: EntryPoint, about: Declared, needs: Dependencies, scratch: Path
) -> Project:
    root, cwd = project.root, project.root
    cached = [needs.folder] if needs.folder and needs.fetched else []
    if entry.ecosystem == NPM:
        if cached:  # an ES module looks for packages only beside and above itself
            cwd = scratch / "run" / "server"
            copy(root, _own_files(root), cwd)
            (cwd / "node_modules").symlink_to(cached[0])
        command: tuple[str, ...] = ("node", f"./{entry.what}", *entry.args)
    else:
        cached += _as_installed(about, scratch)
        own = [root / name for name in _IMPORT_FOLDERS if (root / name).is_dir()]
        command = python_command(needs.python or own_python(), entry, [*own, root, *cached])
    return replace(project, command=command, cwd=cwd, mounts=tuple(Mount(p, p) for p in cached))


def _identify(files: Files) -> tuple[Declared, EntryPoint | None, list[Coverage]]:
    """Return the manifest, entry point and notes. Of npm and Python, prefer one that can start."""
    kinds = ecosystems(files)
    candidates = [declared(files, kind) for kind in kinds] or [Declared()]
    # A Python project may have a package.json just for its tooling, so programs count first.
    candidates.sort(key=lambda about: not about.programs)
    chosen, entry = candidates[0], None
    notes: list[Coverage] = []
    for about in candidates:
        try:
            chosen, entry, notes = about, find_entry(files, about), []
            break
        except NoStart as error:
            notes = notes or [no_command(error)]
    for other in candidates:
        if other is not chosen and other.dependencies:
            gap = f"it also has {other.ecosystem} dependencies, which were left out"
            chosen = replace(chosen, gap=chosen.gap or gap)
    return chosen, entry, notes


def _own_files(root: Path) -> Iterator[str]:
    for parent, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name not in _NOT_COPIED]
        links = [name for name in folders if os.path.islink(os.path.join(parent, name))]
        for name in (*names, *links):
            if name not in _NOT_COPIED:
                yield os.path.relpath(os.path.join(parent, name), root)


def _as_installed(about: Declared, scratch: Path) -> list[Path]:
    """Write a stub .dist-info, as many servers read their own version from it at start-up."""
    name, version = re.sub(r"[-_.]+", "_", about.name or ""), about.version or "0"
    if not re.fullmatch(r"\w{1,100} [\w.!+]{1,60}", f"{name} {version}", re.ASCII):
        return []
    info = scratch / "site" / f"{name}-{version}.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    return [info.parent]
