"""Behaviour profiles in the lock: hold a detonation to its own, and record new ones."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from frisk_cli import approval, lockfile
from frisk_cli.gather import Gathered
from frisk_cli.reporting import Reporter
from frisk_cli.selection import Selection
from frisk_core.lock import Lock
from frisk_core.model import Policy
from frisk_core.report import Report


def _has_profile(lock: Lock, name: str) -> bool:
    return name in lock.servers and lock.servers[name].profile is not None


def compared(
    selection: Selection, found: Sequence[Gathered], alone: list[Report], policy: Policy, lock: Lock
) -> list[Report]:
    """Hold each server that has an approved profile to its entry."""
    if not any(_has_profile(lock, one.name) for one in found):
        return alone
    held = selection.judge(found, policy, lock)
    return [held[n] if _has_profile(lock, one.name) else alone[n] for n, one in enumerate(found)]


def record(
    path: Path,
    found: Sequence[Gathered],
    reports: Sequence[Report],
    reporter: Reporter,
    *,
    approve: bool,
) -> None:
    """Without `approve`, only add what the lock lacks: a server, or an unchanged one's profile."""
    fit = []
    for one, report in zip(found, reports, strict=True):
        if report.behaviour and approval.is_approvable(report):
            fit.append((one, report.behaviour.profile))
        elif approve:
            reporter.warn(f"{one.name} was not approved: it fails, or its run was incomplete.")
    notes: list[str] = []

    def add(lock: Lock) -> Lock:
        if lock.legacy is not None:
            notes.append(f"warning: {path} is mcp-frisk's. `frisk approve` replaces it.")
            return lock
        for one, profile in fit:
            if approval.is_current(lock, one, profile) or (
                _has_profile(lock, one.name) and not approve
            ):
                continue
            if approve or one.name not in lock.servers or approval.is_current(lock, one):
                lock = approval.approve(lock, one, profile)
                notes.append(f"locked {one.name} and its behaviour in {path}")
            else:
                notes.append(
                    f"warning: {one.name} differs from its entry in {path}, which was left as it "
                    "is. `frisk verify` shows what changed; `frisk detonate --approve` accepts it."
                )
        return lock

    if fit:
        lockfile.update(path, add)
    for note in notes:
        reporter.note(note)
