"""What may go into the lock, and whether the lock holds it already."""

from __future__ import annotations

from frisk_cli.console import EXIT_FAIL
from frisk_cli.gather import Gathered
from frisk_cli.reporting import first_failure
from frisk_core.behaviour import Profile
from frisk_core.detectors import rug_pull
from frisk_core.lock import Lock
from frisk_core.model import Verdict
from frisk_core.report import Report


def fails(report: Report) -> bool:
    """A lax --fail-on changes the exit code, but not what may be approved."""
    return report.verdict is Verdict.FAIL or report.exit_code == EXIT_FAIL


def is_approvable(report: Report) -> bool:
    """`report` is the one judged without a lock."""
    return not fails(report) and not first_failure(report)


def is_current(lock: Lock, found: Gathered, profile: Profile | None = None) -> bool:
    """With a `profile`, the entry must also hold one that covers it."""
    entry = lock.servers.get(found.name)
    if entry is None:
        return False
    if profile and (not entry.profile or profile.beyond(entry.profile) != Profile()):
        return False
    return not rug_pull.check(lock, found.name, found.redacted(), found.target, lambda _: [])


def approve(lock: Lock, found: Gathered, profile: Profile | None = None) -> Lock:
    return lock.with_server(found.name, found.redacted(), found.target, profile)
