"""The servers that one command is about, whether named on the command line or in configs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from frisk_cli import identity, paths
from frisk_cli.gather import Gathered, gather, gather_entry, unstarted
from frisk_cli.servers import SavedListing, Server
from frisk_core import lock as locks
from frisk_core.engine import scan_many
from frisk_core.model import Coverage, Inventory, Policy, Status, Target
from frisk_core.report import MultiReport, Report

if TYPE_CHECKING:
    from frisk_cli.configs import Entry


class ByName(locks.Lock):
    """A lock whose only entry does not answer to another name for having a tool in common."""

    def entry_for(
        self, name: str, inventory: Inventory, target: Target | None = None
    ) -> locks.Entry | None:
        key = self.name_for(name, target)
        return None if key is None else self.servers[key]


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
            return {None: (paths.portable_word(str(lock_path)), 1)}
        return {
            entry.name: (paths.portable_word(str(entry.path)), entry.line) for entry in self.entries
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
            one.note(Coverage(check, Status.FAILED, paths.without_home(reason)))
        return found

    def read_launches(self) -> list[Gathered]:
        """Stand in for `gather`, and start nothing."""
        if self.server:
            assert not isinstance(self.server, SavedListing)
            assert self.server.launch
            return [unstarted(self.server.launch, self.server.name)]
        return [
            unstarted(entry.launch, entry.name, entry.observations)
            if entry.launch
            else gather_entry(entry, lambda step: None)
            for entry in self.entries
        ]

    def judge(
        self,
        found: Sequence[Gathered],
        policy: Policy,
        lock: locks.Lock | None = None,
        today: str = "",
    ) -> list[Report]:
        """Return one report for each of `found`, in their order."""
        if self.server:
            (one,) = found
            # A package that couldn't be fetched has no name yet, so it can't be called unapproved.
            unnamed = lock and one.unreached and lock.name_for(one.name, one.target) is None
            return [one.judge(policy, None if unnamed else lock, today)]
        by_name = {one.name: one for one in found}
        reports: dict[str, Report] = {}
        # Servers bear on each other only where one client runs them together.
        for client in dict.fromkeys(entry.client for entry in self.entries):
            own = [entry.name for entry in self.entries if entry.client == client]
            twins = [entry.twin for entry in self.disabled if entry.client == client]
            group = [by_name[name] for name in dict.fromkeys((*own, *twins)) if name in by_name]
            report = scan_many(
                {one.name: one.inventory for one in group},
                lock=lock and ByName(lock.servers, lock.legacy),
                observations={one.name: one.observations for one in group},
                policy=policy,
                targets={one.name: one.target for one in group},
                today=today,
            )
            reports |= dict(zip(own, report.servers, strict=False))
        return [identity.with_home_hidden(reports[one.name]) for one in found]

    def whole(self, reports: Sequence[Report]) -> Report | MultiReport:
        """A config's report has the same shape however many servers it declares."""
        if self.server:
            return reports[0]
        if self.disabled:
            skipped = {
                entry.name: Inventory(coverage=(Coverage("config", Status.SKIPPED, entry.skipped),))
                for entry in self.disabled
            }
            observations = {entry.name: entry.observations for entry in self.disabled}
            policy = reports[0].policy
            reports = (
                *reports,
                *scan_many(skipped, observations=observations, policy=policy).servers,
            )
        return MultiReport.of(reports)
