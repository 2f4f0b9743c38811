"""The servers selected for a run: collect their evidence in parallel and judge them together."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import NamedTuple

import frisk_core
from frisk_core import lock as locks
from frisk_core.model import Coverage, FriskError, Inventory, Policy, Status, Target
from frisk_core.report import MultiReport, Report
from frisk_mcp import targets
from frisk_mcp.evidence import collect, collect_entry, from_launch
from frisk_mcp.server_evidence import ServerEvidence
from frisk_mcp.servers import (
    ConfigEntry,
    SavedListing,
    Server,
    ServerOptions,
    Skill,
    with_options,
)
from frisk_system import files

# Starting a server is mostly CPU work: too many at once would make honest ones time out.
_WORKERS = min(8, 2 * max(2, os.cpu_count() or 1))
_GRACE_SECONDS = 2.0


class _Stopped(BaseException):
    """Stops a worker at its next step. As a BaseException, it is not recorded as coverage."""


def collect_many(
    entries: Sequence[ConfigEntry], progress: Callable[[str], None]
) -> list[ServerEvidence]:
    """Return one result for each entry, in their order."""
    waiting: SimpleQueue[tuple[int, ConfigEntry]] = SimpleQueue()
    for numbered in enumerate(entries):
        waiting.put(numbered)
    results: dict[int, ServerEvidence] = {}
    crashes: list[Exception] = []
    stopping = threading.Event()
    steps: dict[int, str] = {}

    def show() -> None:
        """Report the progress of the longest-running server."""
        if running := list(steps.values()):
            count = f"[{len(results)}/{len(entries)} done] " if len(entries) > 1 else ""
            progress(count + running[0])

    def collect_next() -> None:
        position, entry = waiting.get_nowait()

        def step(message: str) -> None:
            if stopping.is_set():
                raise _Stopped
            steps[position] = f"{entry.name}: {message}"
            show()

        results[position] = collect_entry(entry, step)
        steps.pop(position, None)
        show()

    def work(finished: threading.Event) -> None:
        try:
            while not stopping.is_set():
                collect_next()
        except (Empty, _Stopped):
            pass
        except Exception as crash:
            crashes.append(crash)
        finally:
            finished.set()

    # Not an executor: after Ctrl-C it would wait for a silent server's whole time limit.
    workers = [threading.Event() for _ in range(min(_WORKERS, len(entries)))]
    try:
        for finished in workers:
            threading.Thread(target=work, args=(finished,), daemon=True).start()
        for finished in workers:
            finished.wait()
    finally:
        stopping.set()
        deadline = time.monotonic() + _GRACE_SECONDS
        for finished in workers:
            finished.wait(max(0, deadline - time.monotonic()))
    if crashes:
        raise crashes[0]
    return [results[position] for position in range(len(entries))]


class StrictNameLock(locks.Lock):
    """A lock that never matches a server by a shared item, even when it has only one entry."""

    def entry_for(
        self, name: str, inventory: Inventory, target: Target | None = None
    ) -> locks.LockEntry | None:
        key = self.name_for(name, target)
        return None if key is None else self.servers[key]


class Result(NamedTuple):
    """A workflow's evidence and report for each server, and the combined report to show."""

    evidence: list[ServerEvidence]
    reports: list[Report]
    report: Report | MultiReport


@dataclass(frozen=True, slots=True)
class Selection:
    """Either one `server`, or the `entries` of configs."""

    server: Server | None = None
    entries: Sequence[ConfigEntry] = ()
    disabled: Sequence[ConfigEntry] = ()

    @classmethod
    def of_config(
        cls, entries: Sequence[ConfigEntry], options: ServerOptions, *, is_named: bool = False
    ) -> Selection:
        """Apply the user's options to a config's servers.

        A config is untrusted, so all of the variables and the token go only to a server that the
        user has named.
        """
        if not is_named:
            options = replace(options, env={}, token="")
        return cls.of_entries([with_options(entry, options) for entry in entries])

    @classmethod
    def of_target(cls, server: Server, options: ServerOptions) -> Selection:
        """Select one server. A path selects each skill that it holds, and a plugin's servers."""
        if not isinstance(server, Skill):
            return cls(server)
        from frisk_mcp import skills

        entries = skills.entries_for(server)
        if [entry.path for entry in entries] == [server.path]:
            return cls(server)
        if server.name:
            raise FriskError(f"{server.path} holds several things, so they can't share one name.")
        return cls.of_config(entries, options)

    @classmethod
    def of_entries(cls, entries: Sequence[ConfigEntry]) -> Selection:
        enabled = [entry for entry in entries if not entry.skipped]
        return cls(entries=enabled, disabled=[entry for entry in entries if entry.skipped])

    def files_read(self) -> list[tuple[str, Path]]:
        """Each input file, with the option that named it."""
        if isinstance(self.server, SavedListing):
            return [("file", Path(self.server.path))]
        if isinstance(self.server, Skill):
            return [("target", self.server.path)]
        return [("config", entry.path) for entry in (*self.entries, *self.disabled)]

    def anchors(self, lock_path: Path) -> dict[str | None, tuple[str, int]]:
        """Return each server's SARIF file and line. The key None is for one outside any config."""
        if isinstance(self.server, Skill):
            return {}
        if self.server:
            return {None: (files.portable_word(str(lock_path)), 1)}
        return {
            entry.name: (files.portable_word(str(entry.path)), entry.line) for entry in self.entries
        }

    def collect(self, progress: Callable[[str], None]) -> list[ServerEvidence]:
        if self.server:
            return [collect(self.server, progress)]
        # Reading files is all work for the processor, so threads would gain nothing.
        servers = [entry for entry in self.entries if not isinstance(entry.server, Skill)]
        found = dict(zip((e.name for e in servers), collect_many(servers, progress), strict=True))
        return [found.get(entry.name) or collect_entry(entry, progress) for entry in self.entries]

    def not_started(self, check: str, reason: str, policy: Policy) -> Result:
        """Return an inconclusive result, for when there is no point in starting anything."""
        found = [ServerEvidence.before_contact(self.server)] if self.server else []
        found += (ServerEvidence(Target(), entry.name) for entry in self.entries)
        for one in found:
            one.note(Coverage(check, Status.FAILED, files.without_home(reason)))
        reports = self.judge(found, policy)
        return Result(found, reports, self.combine(reports))

    def read_launches(self) -> list[ServerEvidence]:
        """Like `collect`, but only read each launch, without starting any server."""
        if isinstance(self.server, Skill):
            return [collect(replace(self.server, options=None), lambda step: None)]
        if self.server:
            assert not isinstance(self.server, SavedListing)
            assert self.server.launch
            return [from_launch(self.server.launch, self.server.name)]
        return [
            from_launch(entry.launch, entry.name, entry.observations)
            if entry.launch
            else collect_entry(_not_to_start(entry), lambda step: None)
            for entry in self.entries
        ]

    def judge(
        self,
        found: Sequence[ServerEvidence],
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
        # Judge each client's servers as a group, as only they can affect each other.
        for client in dict.fromkeys(entry.client for entry in self.entries):
            own = [entry.name for entry in self.entries if entry.client == client]
            twins = [entry.twin for entry in self.disabled if entry.client == client]
            group = [by_name[name] for name in dict.fromkeys((*own, *twins)) if name in by_name]
            report = frisk_core.scan_many(
                {one.name: one.inventory for one in group},
                lock=lock and StrictNameLock(lock.servers, lock.legacy),
                observations={one.name: one.observations for one in group},
                policy=policy,
                targets={one.name: one.target for one in group},
                today=today,
            )
            reports |= dict(zip(own, report.servers, strict=False))
        return [targets.with_home_hidden(reports[one.name]) for one in found]

    def combine(self, reports: Sequence[Report]) -> Report | MultiReport:
        """Return the lone server's report, or a `MultiReport` for a config of any size."""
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
                *frisk_core.scan_many(skipped, observations=observations, policy=policy).servers,
            )
        return MultiReport.of(reports)


def _not_to_start(entry: ConfigEntry) -> ConfigEntry:
    skill = entry.server
    return (
        replace(entry, server=replace(skill, options=None)) if isinstance(skill, Skill) else entry
    )
