"""Work out how a project's server is started, and what the project depends on."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from frisk_core.model import Coverage, FriskError, Status
from frisk_core.report_snapshot import Package
from frisk_mcp.audits.parts import AuditOptions
from frisk_mcp.server_evidence import ServerEvidence
from frisk_mcp.servers import LocalServer
from frisk_sandbox.project import Project
from frisk_sandbox.project.manifests import Files, declared
from frisk_sandbox.scratch import scratch_folder
from frisk_system import files
from frisk_system.runners import NPM, PYPI

# How Python code fails when a library has changed under it.
_BROKEN = r"\b(?:Attribute|Import|ModuleNotFound|Type)Error\b"
_NESTED = ("[!.@]*", "@*/*")


def package_of(project: Project) -> Package:
    own = project.target.package if project.kind == project.ecosystem else None
    return Package(
        project.dependencies,
        {name: version for name, version in project.resolved.items() if name != own},
        {**_scripts_of_dependencies(project), **project.install_scripts},
        project.unresolved or _why_not_installed(project),
    )


def _why_not_installed(project: Project) -> str:
    is_missing = project.dependencies and not project.installed
    return "its dependencies were not installed" if is_missing else ""


def _scripts_of_dependencies(project: Project) -> dict[str, str]:
    if not project.installed:
        return {}
    if project.ecosystem != NPM:
        return declared(Files(project.installed), PYPI).install_scripts
    lines: dict[str, set[str]] = {}
    for name, folder in _packages(project.installed):
        # A folder's node_modules may hold development tools too.
        if folder != project.root and name in project.resolved:
            for event, line in declared(Files(folder), NPM).install_scripts.items():
                lines.setdefault(f"{name} {event}", set()).add(line)
    return {key: "\n".join(sorted(found)) for key, found in lines.items()}


def _packages(modules: Path) -> Iterator[tuple[str, Path]]:
    """Yield each package's name and folder. Symlinks are skipped, and .pnpm is read directly."""
    pending = [modules, *modules.glob(".pnpm/*/node_modules")]
    while pending:
        parent = pending.pop()
        for folder in (path for pattern in _NESTED for path in parent.glob(pattern)):
            if folder.is_dir() and folder.resolve() == modules.resolve() / folder.relative_to(
                modules
            ):
                yield folder.relative_to(parent).as_posix(), folder
                pending.append(folder / "node_modules")


_SCRATCH = r"""[^\s"'(\[]{0,1000}/tmp[0-9a-f]{24}\b"""
_FETCHED = r"(?:taken from the cache|resolved with the registry)$"


def server_of(project: Project, scope: AuditOptions) -> LocalServer | None:
    given = scope.server
    if given.argv:
        project = _started_by(given.argv, project)
    if not project.command:
        return None
    return replace(
        given,
        argv=(*project.command, *scope.arguments),
        declared=(*given.argv, *scope.arguments) if given.argv else (),
        cwd=project.cwd,
        env={**project.env, **given.env},
        settings=tuple(project.env.keys() - given.env.keys()),
        mounts=(*project.mounts, *given.mounts),
    )


def run_even_if_outdated(
    project: Project,
    scope: AuditOptions,
    server: LocalServer,
    run: Callable[[LocalServer], ServerEvidence],
) -> ServerEvidence:
    """Run the server. If it crashes as it starts, try the dependencies of its release day."""
    from frisk_sandbox.project.registry import command_as_released

    ran = run(server)
    command: tuple[str, ...] = ()
    if ran.unreached and not scope.server.argv and re.search(_BROKEN, ran.stderr_tail):
        with suppress(FriskError), scratch_folder() as scratch:
            command = command_as_released(project, scratch, server.fetch_timeout)
    if not command or (again := run(replace(server, argv=(*command, *scope.arguments)))).unreached:
        return ran
    reason = "it crashes with today's dependencies, so it was run with those of its release day"
    again.note(Coverage("launch", Status.DEGRADED, reason))
    return again


def _started_by(argv: tuple[str, ...], project: Project) -> Project:
    """Return the project set up to run `argv` in its root, with its dependencies importable."""
    from frisk_sandbox.fetch.pypi import own_python
    from frisk_sandbox.plan import Mount

    installed, root = project.installed, project.root
    mounts, env = list(project.mounts), dict(project.env)
    if installed and not installed.is_relative_to(root):
        mounts.append(Mount(installed, installed))
        if project.ecosystem == NPM and not root.is_relative_to(installed):
            # Node looks for packages in every folder above a module.
            mounts.append(Mount(installed, Path("/node_modules")))
    if installed and project.ecosystem != NPM:
        env["PYTHONPATH"] = os.pathsep.join(map(str, (root / "src", root, installed)))
    if argv[0] in ("python", "python3"):
        chosen = (project.command or ("",))[0]
        argv = (chosen if os.path.isabs(chosen) else own_python(), *argv[1:])
    return replace(project, command=argv, cwd=root, mounts=tuple(mounts), env=env)


def shown_command(
    project: Project, scope: AuditOptions, command: tuple[str, ...]
) -> tuple[str, ...]:
    """Return the command to report, or () if frisk built it from this machine's paths."""
    is_made_up = not scope.server.argv and os.path.isabs((project.command or ("",))[0])
    return () if is_made_up else command


def drop_run_specific_coverage(project: Project, found: ServerEvidence) -> None:
    """Replace temporary paths and cache status in the coverage, as they vary between runs."""
    places = {project.installed: "(installed)", project.cwd: ".", project.root: "."}
    names = {
        spelling: name
        for place, name in places.items()
        if place and len(place.parts) > 2
        for spelling in (str(place), files.without_home(str(place)))
        if spelling != "~"
    }

    def steady(text: str) -> str:
        for place in sorted(names, key=len, reverse=True):
            text = text.replace(place, names[place])
        return re.sub(_FETCHED, "fetched", re.sub(_SCRATCH, "(scratch)", text))

    coverage = (replace(entry, reason=steady(entry.reason)) for entry in found.inventory.coverage)
    found.inventory = replace(found.inventory, coverage=tuple(dict.fromkeys(coverage)))
