"""Decide which servers and profiles may go into frisk.lock, and put them there."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import NamedTuple

from frisk_core.behaviour import Profile
from frisk_core.detectors import rug_pull
from frisk_core.lock import Approval, Lock, LockEntry, gaps, is_locked
from frisk_core.lock.permissions import Permissions
from frisk_core.model import FriskError, Policy, Severity, Verdict
from frisk_core.report import Report
from frisk_core.score import EXIT_FAIL
from frisk_mcp import lock_file, permissions
from frisk_mcp.lock_file import load_lock, update_lock
from frisk_mcp.selection import Result, Selection, StrictNameLock
from frisk_mcp.server_evidence import ServerEvidence

# Given as an approval's expiry date, this removes the existing expiry.
NEVER = "never"


def fails(report: Report) -> bool:
    """Whether the verdict or the exit code is a fail. A lax --fail-on can't hide a fail here."""
    return report.verdict is Verdict.FAIL or report.exit_code == EXIT_FAIL


def is_approvable(report: Report) -> bool:
    """Whether a user may approve the server. `report` must have been judged without a lock."""
    return not fails(report) and not report.failure


def passes(report: Report) -> bool:
    """Whether the server may be added to the lock without asking the user."""
    return report.verdict is Verdict.PASS and is_approvable(report)


def entry_of(lock: Lock, found: ServerEvidence) -> LockEntry | None:
    name = lock.name_for(found.name, found.target)
    return None if name is None else lock.servers[name]


def with_gaps_accepted(
    lock: Lock, found: ServerEvidence, more: Collection[str] = ()
) -> ServerEvidence:
    """Return a copy of the evidence in which the gaps in the lock and in `more` are accepted."""
    entry = entry_of(lock, found)
    accepted = {*more, *(entry.gaps if entry else ())}
    return replace(found, inventory=gaps.accept(found.inventory, accepted))


def is_unchanged(lock: Lock, found: ServerEvidence) -> bool:
    """Whether the server has an entry in the lock and has not drifted from it."""
    return entry_of(lock, found) is not None and not rug_pull.check(
        lock, found.name, with_gaps_accepted(lock, found).redacted(), found.target, lambda _: []
    )


def is_current(
    lock: Lock, found: ServerEvidence, report: Report, profile: Profile | None = None
) -> bool:
    """Whether the entry is unexpired and covers this launch, gaps, warnings and `profile`."""
    entry = entry_of(lock, found)
    if entry is None or entry.approval.is_expired(lock_file.today()):
        return False
    if profile and (not entry.profile or profile.beyond(entry.profile) != Profile()):
        return False
    if entry.target.settings is None and found.target.settings is not None:
        return False
    if entry.gaps != gaps.gaps_in(found.inventory.coverage):
        return False
    warnings = (f for f in report.findings if f.severity is Severity.MEDIUM and is_locked(f))
    return all(map(entry.accepts, warnings)) and is_unchanged(lock, found)


def with_approved(
    lock: Lock,
    found: ServerEvidence,
    report: Report,
    profile: Profile | None = None,
    approval: Approval | None = None,
) -> Lock:
    """Return the lock with this server approved. Without `approval`, keep the existing one."""
    earlier = lock.name_for(found.name, found.target)
    findings = filter(is_locked, (*report.findings, *report.accepted))
    lock = lock.with_server(
        found.name,
        found.redacted(),
        found.target,
        profile,
        approval=approval,
        findings=findings,
        # A gap that was not accepted is still a failure in the report.
        gaps=() if report.failure else gaps.LISTS,
    )
    if earlier not in (None, found.name) and not found.given_name:
        # Drop an old entry named after its command or URL, as that name may expose a secret.
        target = lock.servers[earlier].target
        if earlier in (target.url, shlex.join(target.command)):
            return Lock({name: one for name, one in lock.servers.items() if name != earlier})
    return lock


def lock_new_servers(path: Path, result: Result, note: Callable[[str], None]) -> None:
    """Add each server that passes and has no entry. Tell `note` why any other was left out."""
    judged = list(zip(result.evidence, result.reports, strict=True))
    added: list[str] = []

    def add(lock: Lock) -> Lock:
        new = [pair for pair in judged if entry_of(lock, pair[0]) is None]
        for one, report in new:
            if passes(report):
                lock = with_approved(lock, one, report)
                added.append(one.name)
        return lock

    lock = load_lock(path)
    if lock.legacy is not None:
        note(f"warning: {path} is mcp-frisk's, so nothing was added. `frisk approve` replaces it.")
        return
    is_new = [entry_of(lock, one) is None for one in result.evidence]
    if any(map(passes, compress(result.reports, is_new))) and update_lock(path, add):
        note(f"added {', '.join(added)} to {path}")
    for (one, report), has_no_entry in zip(judged, is_new, strict=True):
        if has_no_entry and report.verdict is Verdict.WARN:
            note(
                f"{one.name} warns, so it was not added to {path}. "
                "If you accept its findings, run `frisk approve` on the same target."
            )
        elif not (has_no_entry or report.failure or is_unchanged(lock, one)):
            note(
                f"warning: {one.name} differs from its entry in {path}, which was left as it is. "
                "`frisk verify` on the same target shows what changed, and `frisk approve` "
                "accepts it. If it is another server, give it another name."
            )


class Review(NamedTuple):
    """What `frisk approve` shows the user about one server."""

    evidence: ServerEvidence
    # The report without a lock, which decides whether it may be approved.
    report: Report
    # The report to display: the diff against the lock, or the full report for a new server.
    shown: Report
    is_new: bool
    # What it may already reach under `frisk run`, and what approving it would add.
    allowed: Permissions
    added: Permissions


def review(
    selection: Selection,
    policy: Policy,
    lock: Lock,
    progress: Callable[[str], None],
    accepted_gaps: Collection[str],
    asked: Permissions,
) -> list[Review]:
    evidence = selection.collect(progress)
    judged = [with_gaps_accepted(lock, one, accepted_gaps) for one in evidence]
    alone = selection.judge(judged, policy)
    # Drift that the policy lets through is still part of what is being approved.
    strict = replace(policy, allow=frozenset())
    diffs = selection.judge(
        judged, strict, StrictNameLock(lock.servers, lock.legacy), lock_file.today()
    )
    reviews = []
    for one, report, diff in zip(evidence, alone, diffs, strict=True):
        entry = entry_of(lock, one)
        is_new = lock.legacy is None and entry is None
        allowed = entry.permissions if entry else Permissions()
        added = permissions.to_add(entry, one.launch, asked)
        reviews.append(Review(one, report, report if is_new else diff, is_new, allowed, added))
    return reviews


def approve(path: Path, reviewed: Lock, chosen: Sequence[Review], asked: Approval) -> None:
    """Write the chosen servers to the lock, unless their entries have changed since `reviewed`."""

    def change(now: Lock) -> Lock:
        if now.legacy is not None and now == reviewed:
            now = Lock()
        for one, report, *_, added in chosen:
            if now.servers.get(one.name) == reviewed.servers.get(one.name):
                now = with_approved(now, one, report, approval=_with_expiry(asked, reviewed, one))
                now = permissions.with_added(now, one.name, added)
            elif added or not is_current(now, one, report):
                raise FriskError(
                    f"another run changed the entry of {one.name}, so the diff shown is out of "
                    "date. Nothing was approved; run `frisk approve` again."
                )
        return now

    update_lock(path, change)


def _with_expiry(asked: Approval, lock: Lock, found: ServerEvidence) -> Approval:
    """Return `asked` with its expiry resolved. If it sets none, keep the entry's unexpired one."""
    entry = entry_of(lock, found)
    if entry and not asked.expires and not entry.approval.is_expired(lock_file.today()):
        return asked._replace(expires=entry.approval.expires)
    return asked._replace(expires="") if asked.expires == NEVER else asked
