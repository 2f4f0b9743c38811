"""Ask `npm audit` or `pip-audit` about a project's exact versions.

Each tool runs in a scratch folder on a list of names and versions that frisk wrote, so it sees
none of the project's code or settings.
"""

from __future__ import annotations

from frisk_core.model import DETECTORS, Coverage, FriskError, Observation, Status
from frisk_sandbox.advisories import npm, pypi
from frisk_sandbox.advisories.answer import AuditOutput
from frisk_sandbox.fetch.tools import Download, Unreachable
from frisk_sandbox.project import Project
from frisk_sandbox.scratch import scratch_folder
from frisk_system.programs import quote
from frisk_system.runners import NPM

__all__ = ["advisories"]

_CHECK = DETECTORS["D14"]
_NAMED = 5


def advisories(
    project: Project, *, timeout: float
) -> tuple[tuple[Observation, ...], tuple[Coverage, ...]]:
    """Return advisories and coverage: FAILED if nothing was checked, DEGRADED if only part was."""
    if project.ecosystem is None:
        reason = "no package.json, pyproject.toml or requirements.txt names any dependency"
        return (), (Coverage(_CHECK, Status.SKIPPED, reason),)
    if not project.resolved and not project.unresolved:
        return (), (Coverage(_CHECK, Status.RAN, "the project has no dependencies"),)
    tool = npm if project.ecosystem == NPM else pypi
    releases = project.releases
    wanted = [release for release in releases if tool.is_release(*release)]
    try:
        answer = AuditOutput([], set())
        if wanted:
            with scratch_folder() as folder:
                answer = tool.ask(wanted, folder, Download("advisories", timeout, lambda _: None))
    except Unreachable:
        return (), (_unknown(f"{tool.NAME} gave no answer in {timeout:g} s."),)
    except (FriskError, OSError) as error:
        return (), (_unknown(str(error)),)
    gaps = [f"some dependencies are unknown: {project.unresolved}"] if project.unresolved else []
    if missed := [" ".join(release) for release in releases if release not in answer.checked]:
        names = quote(", ".join(missed[:_NAMED])).rstrip(".")
        names += " and more" if len(missed) > _NAMED else ""
        gaps.append(f"{tool.NAME} could not look up {len(missed)} of the packages: {names}")
    if not answer.checked:
        return (), (_unknown("; ".join(gaps) + "."),)
    reason = "; ".join([f"{tool.NAME} checked {len(answer.checked)} packages", *gaps])
    return tuple(answer.seen), (Coverage(_CHECK, Status.DEGRADED if gaps else Status.RAN, reason),)


def _unknown(cause: str) -> Coverage:
    advice = "Pass --skip-audit to go without advisories."
    return Coverage(_CHECK, Status.FAILED, f"the result is unknown: {cause} {advice}")
