"""Turn what the user named into one side of a comparison. A failure is data too."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from frisk_cli import detonating, files, gather, paths
from frisk_cli.auditing import Scope, local, parts, starting
from frisk_cli.gather import Gathered
from frisk_cli.servers import LocalServer
from frisk_core import masking
from frisk_core.comparison.model import Side
from frisk_core.comparison.sides import read_side, side_of
from frisk_core.model import Coverage, FriskError, Policy, Status

if TYPE_CHECKING:
    from frisk_sandbox.project import Project

_ARCHIVE_MARKS = (b"\x1f\x8b", b"PK")
_NO_COMMAND = "frisk has no way to start the server. Give one with --command."


def is_report(text: str) -> bool:
    """Any file or pipe but an archive. A missing one is no package's name if it ends in .json."""
    if not os.path.isfile(text):
        is_missing = text.lower().endswith(".json") and ":" not in text
        return not os.path.isdir(text) and (os.path.exists(text) or is_missing)
    try:
        with open(text, "rb") as file:
            return file.read(2) not in _ARCHIVE_MARKS
    except OSError:
        return True


def saved(path: str, server: str) -> Side:
    label = _label(path)
    try:
        return read_side(files.read(path), label, server)
    except FriskError as error:
        reason = paths.without_home(masking.mask(f"{label}: {error}"))
        return Side(label, coverage=(Coverage("input", Status.FAILED, reason),))


def observed(
    text: str, scope: Scope, calls: int, policy: Policy, progress: Callable[[str], None]
) -> Side:
    """Open a project and call each tool `calls` times. With 0 it is only listed."""

    def visit(project: Project, found: Gathered) -> None:
        found.note(*local.notes(project, scope))
        with parts.part("launch", found):
            _run(found, starting.server_of(project, scope), calls, progress)

    found = local.with_project(text, scope, progress, visit)
    return side_of(found.judge(policy), _label(text))


def _run(
    found: Gathered, server: LocalServer | None, calls: int, progress: Callable[[str], None]
) -> None:
    if server is None:
        raise FriskError(_NO_COMMAND)
    server = replace(server, name=found.name)
    if calls:
        ran = detonating.detonate(server, progress, calls=calls)
    else:
        ran = gather.gather(server, progress)
    found.observations += ran.observations
    coverage = (*found.inventory.coverage, *ran.inventory.coverage)
    found.inventory = replace(ran.inventory, coverage=coverage)


def _label(text: str) -> str:
    return masking.mask_url(text) if "://" in text else masking.mask(paths.without_home(text))
