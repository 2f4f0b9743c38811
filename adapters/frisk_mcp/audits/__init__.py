"""Audit a folder, an archive, a package, a git repository or a remote server."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from frisk_client.probing import remote_connect
from frisk_core.model import DETECTORS, Coverage, Observation, Status, Target
from frisk_core.secrets import arguments, masking
from frisk_mcp import evidence, targets
from frisk_mcp.audits import parts, sandboxed
from frisk_mcp.audits.parts import AuditOptions
from frisk_mcp.audits.project import (
    drop_run_specific_coverage,
    package_of,
    run_even_if_outdated,
    server_of,
    shown_command,
)
from frisk_mcp.evidence import mask_coverage
from frisk_mcp.server_evidence import ServerEvidence
from frisk_mcp.servers import RemoteServer
from frisk_system import files

if TYPE_CHECKING:
    from frisk_client.origin import Origin
    from frisk_sandbox.project import Project

_MAIN_FILES = (
    "package.json",
    "pyproject.toml",
    "manifest.json",
    "server.py",
    "main.py",
    "README.md",
)


def main_file(folder: str | None) -> str | None:
    if not folder:
        return None
    paths = (f"{folder}/{name}" for name in _MAIN_FILES)
    return next((path for path in paths if os.path.isfile(os.path.expanduser(path))), None)


_NOT_NAMED = "a remote server's tools are called only when named with --tool"


def audit_remote(
    server: RemoteServer, scope: AuditOptions, progress: Callable[[str], None]
) -> ServerEvidence:
    from frisk_mcp.logins import origin_for

    found = evidence.collect(server, progress)
    if found.unreached:
        parts.skip(found, "the server was not reached", parts.CONFORMANCE, parts.ROBUSTNESS)
    else:
        with parts.part(parts.CONFORMANCE, found):
            origin = origin_for(server)
            try:
                _question(server, origin, scope, found, progress)
            finally:
                found.observations += origin.login_secrets()
    parts.skip(found, "a remote server is never probed for flaws", parts.FLAWS)
    parts.skip(found, "a remote server shows no code", parts.SOURCE, parts.ADVISORIES)
    mask_coverage(found)
    return found


def _question(
    server: RemoteServer,
    origin: Origin,
    scope: AuditOptions,
    found: ServerEvidence,
    progress: Callable[[str], None],
) -> None:
    connect = remote_connect(origin, server.transport, server.timeout)
    progress("Checking conformance")
    parts.check_conformance(found, connect, server.timeout)
    if not (scope.fuzz and scope.tools):
        parts.skip(found, _NOT_NAMED, parts.ROBUSTNESS)
    else:
        with parts.part(parts.ROBUSTNESS, found):
            parts.check_robustness(found, connect, scope, progress)


_NO_COMMAND = "frisk has no way to start the server. Give one with --command, or use --no-run."


def audit_project(
    text: str, scope: AuditOptions, progress: Callable[[str], None]
) -> ServerEvidence:
    """Audit the folder, archive, package or git URL that `text` names."""

    def visit(project: Project, found: ServerEvidence) -> None:
        _definitions(project, scope, found, progress)
        found.note(*notes(project, scope))
        _source(project, found, progress)
        add_skills(project, found)
        _advisories(project, scope, found, progress)

    return with_project(text, scope, progress, visit)


def with_project(
    text: str,
    scope: AuditOptions,
    progress: Callable[[str], None],
    visit: Callable[[Project, ServerEvidence], None],
) -> ServerEvidence:
    """Open the project, call `visit` to add evidence, and return that evidence."""
    from frisk_sandbox.project import open_project

    named = _describe(text)
    found = ServerEvidence(named, scope.server.name, observations=_given_secrets(text, scope))
    with (
        parts.part("project", found),
        open_project(text, timeout=scope.server.fetch_timeout, progress=progress) as project,
    ):
        # Baselines match on this name, so trust only a registry's, not a local manifest's.
        is_published = project.kind == project.ecosystem
        found.given_name = (
            found.given_name or (is_published and project.target.package) or found.name
        )
        found.target = replace(project.target, file=named.file, url=named.url, command=())
        try:
            visit(project, found)
            found.package = package_of(project)
        finally:
            drop_run_specific_coverage(project, found)
    mask_coverage(found)
    progress("Judging what was seen")
    return found


def _describe(text: str) -> Target:
    if os.path.lexists(text):
        return Target(file=masking.mask(files.portable_word(os.path.abspath(text))))
    if "://" in text:
        return Target(url=masking.mask_url(text))
    return Target(package=masking.mask(text))


def _given_secrets(text: str, scope: AuditOptions) -> tuple[Observation, ...]:
    in_url = targets.secrets_in(arguments.mask_address(text), "URL secret") if "://" in text else ()
    return (*in_url, *targets.given_secrets(scope.server))


def notes(project: Project, scope: AuditOptions) -> list[Coverage]:
    from frisk_sandbox.project import START_CHECK

    is_used = scope.run and not scope.server.argv
    return [entry for entry in project.coverage if is_used or entry.check != START_CHECK]


def _definitions(
    project: Project, scope: AuditOptions, found: ServerEvidence, progress: Callable[[str], None]
) -> None:
    """Get the definitions from the running server, or from its source if it doesn't run."""
    server = server_of(project, scope)
    if not scope.run:
        why = "--no-run: the server was not started"
        parts.skip(found, why, "launch")
    elif not server:
        why = "the server was not started"
        found.note(Coverage("launch", Status.FAILED, _NO_COMMAND))
    else:
        why = "the server did not start"
        run = partial(sandboxed.run, scope=scope, progress=progress)
        ran = run_even_if_outdated(project, scope, replace(server, name=found.name), run)
        found.inventory = ran.inventory
        found.observations += ran.observations
        command = shown_command(project, scope, ran.target.command)
        found.target = replace(found.target, command=command, sandbox=ran.target.sandbox)
        if not ran.unreached:
            return
    parts.skip(found, why, parts.CONFORMANCE, *parts.CALLING)
    with parts.part("definitions", found):
        _lift(project, found, progress)


def _lift(project: Project, found: ServerEvidence, progress: Callable[[str], None]) -> None:
    from frisk_source import extract_definitions

    progress("Reading the definitions from the source")
    lifted = extract_definitions(project.root)
    found.inventory = replace(lifted, coverage=(*found.inventory.coverage, *lifted.coverage))


def _source(project: Project, found: ServerEvidence, progress: Callable[[str], None]) -> None:
    with parts.part(parts.SOURCE, found):
        from frisk_sandbox.project.unshipped import unshipped_tests
        from frisk_source import examine

        facts, coverage = examine(project.root, progress)
        tests = unshipped_tests(project, {seen.subject for seen in facts})
        marked = (
            replace(seen, data={**seen.data, "unshipped": True}) if seen.subject in tests else seen
            for seen in facts
        )
        parts.keep(found, marked, coverage)


def add_skills(project: Project, found: ServerEvidence) -> None:
    with parts.part(DETECTORS["D16"], found):
        from frisk_mcp.skills import reading
        from frisk_sandbox.project.unshipped import unshipped_tests

        reading.in_project(project.root, partial(unshipped_tests, project), found)


def _advisories(
    project: Project, scope: AuditOptions, found: ServerEvidence, progress: Callable[[str], None]
) -> None:
    if not scope.advisories:
        parts.skip(found, "--skip-audit: no dependency was looked up", parts.ADVISORIES)
        return
    with parts.part(parts.ADVISORIES, found):
        from frisk_sandbox.advisories import advisories

        progress("Looking up advisories")
        seen, coverage = advisories(project, timeout=scope.server.fetch_timeout)
        parts.keep(found, seen, coverage)
