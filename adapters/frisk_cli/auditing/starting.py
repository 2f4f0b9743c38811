"""How a project's server is started, and how a report speaks of that on every run alike."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from frisk_cli import paths
from frisk_cli.auditing.scope import Scope
from frisk_cli.gather import Gathered
from frisk_cli.servers import LocalServer

if TYPE_CHECKING:
    from frisk_sandbox.project import Project

_SCRATCH = r"""[^\s"'(\[]{0,1000}/tmp[0-9a-f]{24}\b"""
_FETCHED = r"(?:taken from the cache|resolved with the registry)$"


def server_of(project: Project, scope: Scope) -> LocalServer | None:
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


def _started_by(argv: tuple[str, ...], project: Project) -> Project:
    """The user's command runs in the project's folder, and finds the project's dependencies."""
    from frisk_sandbox.fetch.pypi import own_python
    from frisk_sandbox.plan import Mount
    from frisk_system.runners import NPM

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


def shown_command(project: Project, scope: Scope, command: tuple[str, ...]) -> tuple[str, ...]:
    """A command that was put together from this machine's paths is left to the coverage."""
    is_made_up = not scope.server.argv and os.path.isabs((project.command or ("",))[0])
    return () if is_made_up else command


def steady_coverage(project: Project, found: Gathered) -> None:
    """Where a project was unpacked, and whether it was cached, differ from run to run."""
    places = {project.installed: "(installed)", project.cwd: ".", project.root: "."}
    names = {
        spelling: name
        for place, name in places.items()
        if place and len(place.parts) > 2
        for spelling in (str(place), paths.without_home(str(place)))
        if spelling != "~"
    }

    def steady(text: str) -> str:
        for place in sorted(names, key=len, reverse=True):
            text = text.replace(place, names[place])
        return re.sub(_FETCHED, "fetched", re.sub(_SCRATCH, "(scratch)", text))

    coverage = (replace(entry, reason=steady(entry.reason)) for entry in found.inventory.coverage)
    found.inventory = replace(found.inventory, coverage=tuple(dict.fromkeys(coverage)))
