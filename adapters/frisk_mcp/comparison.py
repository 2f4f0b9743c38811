"""Compare two versions of a server. A side that can't be read makes the result inconclusive."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from frisk_core.comparison.judge import compare
from frisk_core.comparison.model import Comparison, Side
from frisk_core.comparison.sides import read_side, side_of
from frisk_core.model import Coverage, FriskError, Policy, Status
from frisk_core.secrets import masking
from frisk_mcp import audits, detonation, evidence, skills
from frisk_mcp.audits import parts
from frisk_mcp.audits.parts import AuditOptions
from frisk_mcp.audits.project import run_even_if_outdated, server_of
from frisk_mcp.server_evidence import ServerEvidence
from frisk_mcp.servers import LocalServer, Skill
from frisk_system import files

if TYPE_CHECKING:
    from frisk_sandbox.project import Project

_ARCHIVE_MARKS = (b"\x1f\x8b", b"PK")
_NO_COMMAND = "frisk has no way to start the server. Give one with --command."


def run_comparison(
    old: str,
    new: str,
    scope: AuditOptions,
    calls: int,
    policy: Policy,
    progress: Callable[[str], None],
    server: str = "",
) -> Comparison:
    """Compare two projects or saved reports. `server` picks one from a multi-server report."""

    def side(label: str, text: str) -> Side:
        if _is_skill(Path(text)):
            skill = Skill(Path(text), scope.server.name)
            return side_of(evidence.collect(skill, progress).judge(policy), _label(text))
        if is_report(text):
            return _saved(text, server)
        return _observed(text, scope, calls, policy, lambda step: progress(f"[{label}] {step}"))

    return compare(side("old", old), side("new", new), policy)


def _is_skill(path: Path) -> bool:
    """Whether to read this side of a comparison as a skill, instead of running it as a server.

    A bundle is run. So is a folder with a package.json or a pyproject.toml, unless it is a plugin.
    """
    if not os.path.isdir(path):
        return path.name.lower().endswith((".md", ".skill"))
    is_project = any(os.path.exists(path / name) for name in ("package.json", "pyproject.toml"))
    is_server = skills.is_bundle(path) or (is_project and not skills.is_plugin(path))
    return skills.is_whole(path) and not is_server


def is_report(text: str) -> bool:
    """Whether `text` names a saved report: a non-archive file, a pipe or a missing .json path."""
    if not os.path.isfile(text):
        is_missing = text.lower().endswith(".json") and ":" not in text
        return not os.path.isdir(text) and (os.path.exists(text) or is_missing)
    try:
        with open(text, "rb") as file:
            return file.read(2) not in _ARCHIVE_MARKS
    except OSError:
        return True


def _saved(path: str, server: str) -> Side:
    label = _label(path)
    try:
        return read_side(files.read(path), label, server)
    except FriskError as error:
        reason = files.without_home(masking.mask(f"{label}: {error}"))
        return Side(label, coverage=(Coverage("input", Status.FAILED, reason),))


def _observed(
    text: str, scope: AuditOptions, calls: int, policy: Policy, progress: Callable[[str], None]
) -> Side:
    """Open a project and call each tool `calls` times. With 0 it is only listed."""

    def visit(project: Project, found: ServerEvidence) -> None:
        found.note(*audits.notes(project, scope))
        audits.add_skills(project, found)
        with parts.part("launch", found):
            _run(found, project, scope, calls, progress)

    found = audits.with_project(text, scope, progress, visit)
    return side_of(found.judge(policy), _label(text))


def _run(
    found: ServerEvidence,
    project: Project,
    scope: AuditOptions,
    calls: int,
    progress: Callable[[str], None],
) -> None:
    if (server := server_of(project, scope)) is None:
        raise FriskError(_NO_COMMAND)

    def run(server: LocalServer) -> ServerEvidence:
        if not calls:
            return evidence.collect(server, progress)
        ran = detonation.detonate(server, progress, calls=calls)
        if ran.inventory.tools and not ran.failed:
            from frisk_mcp.audits import flaws

            with parts.part(parts.FLAWS, ran):
                flaws.probe(server, ran, scope, progress)
        return ran

    ran = run_even_if_outdated(project, scope, replace(server, name=found.name), run)
    found.observations += ran.observations
    coverage = (*found.inventory.coverage, *ran.inventory.coverage)
    found.inventory = replace(ran.inventory, coverage=coverage)


def _label(text: str) -> str:
    return masking.mask_url(text) if "://" in text else masking.mask(files.without_home(text))
