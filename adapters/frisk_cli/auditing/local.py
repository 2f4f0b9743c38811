"""Audit a folder, an archive, a package or a git repository."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from frisk_cli import identity, paths
from frisk_cli.auditing import parts, running, starting
from frisk_cli.auditing.scope import Scope
from frisk_cli.gather import Gathered
from frisk_cli.reasons import make_reasons_safe
from frisk_core import arguments, masking
from frisk_core.model import Coverage, Observation, Status, Target

if TYPE_CHECKING:
    from frisk_sandbox.project import Project

_NO_COMMAND = "frisk has no way to start the server. Give one with --command, or use --no-run."


def audit(text: str, scope: Scope, progress: Callable[[str], None]) -> Gathered:
    """`text` names the project as the user did."""

    def visit(project: Project, found: Gathered) -> None:
        _definitions(project, scope, found, progress)
        found.note(*notes(project, scope))
        _source(project, found, progress)
        _advisories(project, scope, found, progress)

    return with_project(text, scope, progress, visit)


def with_project(
    text: str,
    scope: Scope,
    progress: Callable[[str], None],
    visit: Callable[[Project, Gathered], None],
) -> Gathered:
    """Open the project, and let `visit` fill in what is known of it."""
    from frisk_cli.auditing.contents import package_of
    from frisk_sandbox.project import open_project

    named = _describe(text)
    found = Gathered(named, scope.server.name, observations=_given_secrets(text, scope))
    with (
        parts.part("project", found),
        open_project(text, timeout=scope.server.fetch_timeout, progress=progress) as project,
    ):
        # A folder's manifest can say anything, and a baseline's entries go by this name.
        is_published = project.kind == project.ecosystem
        found.given_name = (
            found.given_name or (is_published and project.target.package) or found.name
        )
        found.target = replace(project.target, file=named.file, url=named.url, command=())
        try:
            visit(project, found)
            found.package = package_of(project)
        finally:
            starting.steady_coverage(project, found)
    make_reasons_safe(found)
    progress("Judging what was seen")
    return found


def _describe(text: str) -> Target:
    if os.path.lexists(text):
        return Target(file=masking.mask(paths.portable_word(os.path.abspath(text))))
    if "://" in text:
        return Target(url=masking.mask_url(text))
    return Target(package=masking.mask(text))


def _given_secrets(text: str, scope: Scope) -> tuple[Observation, ...]:
    in_url = (
        identity.secrets_in(arguments.mask_address(text), "URL secret") if "://" in text else ()
    )
    return (*in_url, *identity.given_secrets(scope.server))


def notes(project: Project, scope: Scope) -> list[Coverage]:
    from frisk_sandbox.project import START_CHECK

    is_used = scope.run and not scope.server.argv
    return [entry for entry in project.coverage if is_used or entry.check != START_CHECK]


def _definitions(
    project: Project, scope: Scope, found: Gathered, progress: Callable[[str], None]
) -> None:
    """Ask the running server, or else its source."""
    server = starting.server_of(project, scope)
    if not scope.run:
        why = "--no-run: the server was not started"
        parts.skip(found, why, "launch")
    elif not server:
        why = "the server was not started"
        found.note(Coverage("launch", Status.FAILED, _NO_COMMAND))
    else:
        why = "the server did not start"
        ran = running.run(replace(server, name=found.name), scope, progress)
        found.inventory = ran.inventory
        found.observations += ran.observations
        command = starting.shown_command(project, scope, ran.target.command)
        found.target = replace(found.target, command=command, sandbox=ran.target.sandbox)
        if not ran.unreached:
            return
    parts.skip(found, why, parts.CONFORMANCE, parts.ROBUSTNESS)
    with parts.part("definitions", found):
        _lift(project, found, progress)


def _lift(project: Project, found: Gathered, progress: Callable[[str], None]) -> None:
    from frisk_source import lift_definitions

    progress("Reading the definitions from the source")
    lifted = lift_definitions(project.root)
    found.inventory = replace(lifted, coverage=(*found.inventory.coverage, *lifted.coverage))


def _source(project: Project, found: Gathered, progress: Callable[[str], None]) -> None:
    with parts.part(parts.SOURCE, found):
        from frisk_source import examine

        parts.keep(found, *examine(project.root, progress))


def _advisories(
    project: Project, scope: Scope, found: Gathered, progress: Callable[[str], None]
) -> None:
    if not scope.advisories:
        parts.skip(found, "--skip-audit: no dependency was looked up", parts.ADVISORIES)
        return
    with parts.part(parts.ADVISORIES, found):
        from frisk_sandbox.advisories import advisories

        progress("Looking up advisories")
        seen, coverage = advisories(project, timeout=scope.server.fetch_timeout)
        parts.keep(found, seen, coverage)
