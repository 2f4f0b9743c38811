"""Behaviour profiles in the lock: hold a detonation to its own, and record new ones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from frisk_cli import approval, lockfile
from frisk_cli.gather import Gathered
from frisk_cli.reporting import Reporter
from frisk_cli.selection import Selection
from frisk_core.behaviour import Profile
from frisk_core.lock import Approval, Lock
from frisk_core.model import Policy, Verdict
from frisk_core.report import Report


def _has_profile(lock: Lock, found: Gathered) -> bool:
    entry = approval.entry_of(lock, found)
    return entry is not None and entry.profile is not None


def compared(
    selection: Selection, found: Sequence[Gathered], alone: list[Report], policy: Policy, lock: Lock
) -> list[Report]:
    """Hold each server that has an approved profile to its entry."""
    if not any(_has_profile(lock, one) for one in found):
        return alone
    held = selection.judge(found, policy, lock, approval.today())
    return [held[n] if _has_profile(lock, one) else alone[n] for n, one in enumerate(found)]


def record(
    path: Path,
    found: Sequence[Gathered],
    reports: Sequence[Report],
    reporter: Reporter,
    *,
    approve: bool,
) -> None:
    """Without `approve`, only add a server that passes, or an unchanged one's first profile."""
    fit = []
    for one, report in zip(found, reports, strict=True):
        if report.behaviour and (approval.is_approvable if approve else approval.passes)(report):
            fit.append((one, report, report.behaviour.profile))
        elif approve:
            reporter.warn(f"{one.name} was not approved: it fails, or its run was incomplete.")
        elif report.verdict is Verdict.WARN and not _has_profile(lockfile.load(path), one):
            reporter.note(
                f"{one.name} warns, so its behaviour was not locked. "
                "If you accept its findings, run again with --approve."
            )
    notes: list[str] = []

    def add(lock: Lock) -> Lock:
        if lock.legacy is not None:
            notes.append(f"warning: {path} is mcp-frisk's. `frisk approve` replaces it.")
            return lock
        before = lock
        for one, report, profile in fit:
            entry = approval.entry_of(before, one)
            if approval.is_current(before, one, report, profile) or (
                _has_profile(before, one) and not approve
            ):
                continue
            if approve or entry is None:
                # Who approved the earlier entry, and why, says nothing of this one.
                renewed = Approval(expires=entry.approval.expires if entry else "")
                lock = approval.approve(lock, one, report, profile, renewed)
            elif approval.is_unchanged(before, one):
                lock = _with_profile(lock, one, profile)
            else:
                notes.append(
                    f"warning: {one.name} differs from its entry in {path}, which was left as it "
                    "is. `frisk verify` shows what changed; `frisk detonate --approve` accepts it."
                )
                continue
            notes.append(f"locked {one.name} and its behaviour in {path}")
        return lock

    if fit:
        lockfile.update(path, add)
    for note in notes:
        reporter.note(note)


def _with_profile(lock: Lock, found: Gathered, profile: Profile) -> Lock:
    name = lock.name_for(found.name, found.target)
    assert name is not None
    return Lock({**lock.servers, name: replace(lock.servers[name], profile=profile)})
