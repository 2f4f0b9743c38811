"""The servers that one command is about, whether named on the command line or in configs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from frisk_cli import identity
from frisk_cli.gather import Gathered, gather
from frisk_cli.servers import SavedListing, Server
from frisk_core import lock as locks
from frisk_core import score
from frisk_core.engine import scan_many
from frisk_core.model import Coverage, Inventory, Policy, Status, Target
from frisk_core.report import MultiReport, Report

if TYPE_CHECKING:
    from frisk_cli.configs import Entry


class ByName(locks.Lock):
    """A lock whose only entry doesn't stand in for a server of another name."""

    def entry_for(self, name: str, inventory: Inventory) -> locks.Entry | None:
        return self.servers.get(name)


@dataclass(frozen=True, slots=True)
class Selection:
    """Either one `server`, or the `entries` of configs."""

    server: Server | None = None
    entries: Sequence[Entry] = ()
    disabled: Sequence[Entry] = ()

    @classmethod
    def of_entries(cls, entries: Sequence[Entry]) -> Selection:
        enabled = [entry for entry in entries if not entry.skipped]
        return cls(entries=enabled, disabled=[entry for entry in entries if entry.skipped])

    def files_read(self) -> list[tuple[str, Path]]:
        """Each input file, with the option that named it."""
        if isinstance(self.server, SavedListing):
            return [("file", Path(self.server.path))]
        return [("config", entry.path) for entry in (*self.entries, *self.disabled)]

    def anchors(self, lock_path: Path) -> dict[str | None, tuple[str, int]]:
        """Where SARIF results point. The key None stands for a server that no config declares."""
        if self.server:
            return {None: (identity.portable_word(str(lock_path)), 1)}
        return {
            entry.name: (identity.portable_word(str(entry.path)), entry.line)
            for entry in self.entries
        }

    def gather(self, progress: Callable[[str], None]) -> list[Gathered]:
        if self.server:
            return [gather(self.server, progress)]
        from frisk_cli.fleet import gather_all

        return gather_all(self.entries, progress)

    def not_started(self, check: str, reason: str) -> list[Gathered]:
        """Stand in for `gather`, when there is no point in starting anything."""
        found = [Gathered.before_contact(self.server)] if self.server else []
        found += (Gathered(Target(), entry.name) for entry in self.entries)
        for one in found:
            one.note(Coverage(check, Status.FAILED, identity.without_home(reason)))
        return found

    def judge(
        self, found: Sequence[Gathered], policy: Policy, lock: locks.Lock | None = None
    ) -> list[Report]:
        """Return one report for each of `found`, in their order."""
        if self.server:
            (one,) = found
            # A package that couldn't be fetched has no name yet, so it can't be called unapproved.
            unnamed = lock is not None and one.unreached and one.name not in lock.servers
            return [one.judge(policy, None if unnamed else lock)]
        report = scan_many(
            {one.name: one.inventory for one in found},
            lock=lock and ByName(lock.servers, lock.legacy),
            observations={one.name: one.observations for one in found},
            policy=policy,
            targets={one.name: one.target for one in found},
        )
        return list(map(identity.with_home_hidden, report.servers))

    def whole(self, reports: Sequence[Report]) -> Report | MultiReport:
        """A config's report has the same shape however many servers it declares."""
        if self.server:
            return reports[0]
        skipped = {
            entry.name: Inventory(coverage=(Coverage("config", Status.SKIPPED, entry.skipped),))
            for entry in self.disabled
        }
        reports = (*reports, *(scan_many(skipped).servers if skipped else ()))
        return MultiReport(
            score.worst_verdict(report.verdict for report in reports),
            score.worst_exit_code(report.exit_code for report in reports),
            reports,
        )
