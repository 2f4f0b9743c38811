"""What may go into the lock, and whether the lock holds it already."""

from __future__ import annotations

import shlex
import time

from frisk_cli.console import EXIT_FAIL
from frisk_cli.gather import Gathered
from frisk_cli.reporting import first_failure
from frisk_core.behaviour import Profile
from frisk_core.detectors import rug_pull
from frisk_core.lock import Approval, Entry, Lock, is_locked
from frisk_core.model import Severity, Verdict
from frisk_core.report import Report


def today() -> str:
    return time.strftime("%Y-%m-%d", time.gmtime())


def fails(report: Report) -> bool:
    """A lax --fail-on changes the exit code, but not what may be approved."""
    return report.verdict is Verdict.FAIL or report.exit_code == EXIT_FAIL


def is_approvable(report: Report) -> bool:
    """Whether a person may approve it. `report` is the one judged without a lock."""
    return not fails(report) and not first_failure(report)


def passes(report: Report) -> bool:
    """Whether it may be locked without asking anybody."""
    return report.verdict is Verdict.PASS and is_approvable(report)


def entry_of(lock: Lock, found: Gathered) -> Entry | None:
    name = lock.name_for(found.name, found.target)
    return None if name is None else lock.servers[name]


def is_unchanged(lock: Lock, found: Gathered) -> bool:
    """Whether the lock has an entry for it, and it has not drifted from that."""
    return entry_of(lock, found) is not None and not rug_pull.check(
        lock, found.name, found.redacted(), found.target, lambda _: []
    )


def is_current(lock: Lock, found: Gathered, report: Report, profile: Profile | None = None) -> bool:
    """Whether its entry is in force, and covers its launch, its warnings and the `profile`."""
    entry = entry_of(lock, found)
    if entry is None or entry.approval.is_expired(today()):
        return False
    if profile and (not entry.profile or profile.beyond(entry.profile) != Profile()):
        return False
    if entry.target.settings is None and found.target.settings is not None:
        return False
    warnings = (f for f in report.findings if f.severity is Severity.MEDIUM and is_locked(f))
    return all(map(entry.accepts, warnings)) and is_unchanged(lock, found)


def approve(
    lock: Lock,
    found: Gathered,
    report: Report,
    profile: Profile | None = None,
    approval: Approval | None = None,
) -> Lock:
    """With no `approval`, the entry keeps the one that it has."""
    earlier = lock.name_for(found.name, found.target)
    findings = filter(is_locked, (*report.findings, *report.accepted))
    lock = lock.with_server(
        found.name, found.redacted(), found.target, profile, approval=approval, findings=findings
    )
    if earlier not in (None, found.name) and not found.given_name:
        # An entry that is named after its command may show a secret that is now masked.
        target = lock.servers[earlier].target
        if earlier in (target.url, shlex.join(target.command)):
            return Lock({name: one for name, one in lock.servers.items() if name != earlier})
    return lock
