"""What a project depends on and what its install would run, for a later comparison."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from frisk_core.contents import Package
from frisk_sandbox.project import Project
from frisk_sandbox.project.declared import declared
from frisk_sandbox.project.files import Files
from frisk_system.runners import NPM, PYPI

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
    """Links are not followed. pnpm's lead into .pnpm, which is read directly."""
    pending = [modules, *modules.glob(".pnpm/*/node_modules")]
    while pending:
        parent = pending.pop()
        for folder in (path for pattern in _NESTED for path in parent.glob(pattern)):
            if folder.is_dir() and folder.resolve() == modules.resolve() / folder.relative_to(
                modules
            ):
                yield folder.relative_to(parent).as_posix(), folder
                pending.append(folder / "node_modules")
