"""Stops a server that forks without end, or fills its disk or memory. It needs no cgroups."""

import os
import select
import signal
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self

from frisk_core.model import Coverage, Observation, Seen, Status
from frisk_sandbox.plan import LaunchPlan, Mode
from frisk_sandbox.watchdog import usage
from frisk_sandbox.watchdog.usage import (
    MEGABYTE,
    Ceilings,
    Folder,
    MemoryFolder,
    Processes,
    Size,
    cap_process_ids,
    private_folders,
)

__all__ = ["Ceilings", "Watchdog"]

_CHECK = "limits"
_PAUSE_SECONDS = 0.05
_ENDING_MILLISECONDS = 5000  # a sandbox that is ending can no longer be measured

_Breach = tuple[str, str] | None  # the limit's name, and its size in words


class Watchdog:
    """Kills a sandbox at a limit. It measures the plan's writable mounts and the host `folders`."""

    def __init__(self, folders: Sequence[Path] = (), ceilings: Ceilings | None = None) -> None:
        self._ceilings = ceilings or Ceilings()
        self._named = tuple(folders)
        self._folders: dict[Path, Folder] = {}
        self._seen: dict[str, Observation] = {}
        self._gaps: dict[str, None] = {}
        self._threads: list[threading.Thread] = []
        self._sandboxes = ExitStack()
        self._closing = threading.Event()
        self._peak = 0
        self._rising_until = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def exceeded(self) -> bool:
        return bool(self._seen)

    def prepare(self, plan: LaunchPlan) -> LaunchPlan:
        mounted = (mount.source for mount in plan.mounts if mount.mode is Mode.WRITABLE)
        for path in map(Path.resolve, (*self._named, *mounted)):
            if not any(map(path.is_relative_to, self._folders)):
                self._folders[path] = Folder(path)
        return replace(plan, on_ready=(*plan.on_ready, partial(self._begin, plan)))

    def settle(self) -> None:
        """Wait up to 60 s while a high process count is rising, to see if it reaches the limit."""
        give_up = time.monotonic() + usage.CROWD_WAIT_SECONDS
        while not self.exceeded and time.monotonic() < min(self._rising_until, give_up):
            time.sleep(_PAUSE_SECONDS)

    def observations(self) -> tuple[Observation, ...]:
        return tuple(self._seen.values())

    def coverage(self) -> tuple[Coverage, ...]:
        stops = [
            f"the server was stopped at its limit of {seen.detail}, so what it does next is unknown"
            for seen in self.observations()
        ]
        gaps = tuple(Coverage(_CHECK, Status.DEGRADED, gap) for gap in (*stops, *self._gaps))
        return gaps or (Coverage(_CHECK, Status.RAN),)

    def close(self) -> None:
        self._closing.set()
        while self._threads:
            self._threads.pop().join()
        self._sandboxes.close()

    def _begin(self, plan: LaunchPlan, first: int) -> None:
        held = self._sandboxes.enter_context(ExitStack())
        try:
            sandbox = os.pidfd_open(first)
            self._sandboxes.callback(os.close, sandbox)
            folders = [*self._folders.values(), *private_folders(plan, first, held)]
        except OSError as error:
            self._unmeasured(error)
            return
        if os.geteuid() == 0:  # for anyone else, RLIMIT_NPROC does this
            cap_process_ids(first, plan.limits.processes)
        processes, self._peak = Processes(first), 0

        def guard_processes() -> None:
            self._guard(sandbox, lambda: self._check_processes(processes, plan.limits.processes))

        def guard_disk() -> None:
            with held:  # left open, these handles would keep a dead sandbox's files in memory
                self._guard(sandbox, lambda: self._check_disk(processes, folders))

        # Use two threads, so that a slow file count can't delay stopping a fork bomb.
        for guard in (guard_processes, guard_disk):
            thread = threading.Thread(target=guard, name="frisk-watchdog", daemon=True)
            thread.start()
            self._threads.append(thread)

    def _guard(self, sandbox: int, check: Callable[[], _Breach]) -> None:
        ended = select.poll()
        ended.register(sandbox, select.POLLIN)
        while not self._closing.wait(_PAUSE_SECONDS) and not ended.poll(0):
            try:
                breach = check()
            except OSError as error:
                if not ended.poll(_ENDING_MILLISECONDS):
                    self._unmeasured(error)
                continue
            if breach:
                self._seen.setdefault(breach[0], Observation(Seen.LIMIT, *breach, at=time.time()))
                # The kernel then kills everything else in its PID namespace.
                with suppress(ProcessLookupError):
                    signal.pidfd_send_signal(sandbox, signal.SIGKILL)
                return

    def _check_processes(self, processes: Processes, hard_limit: int) -> _Breach:
        limit = min(self._ceilings.processes, hard_limit)
        count = processes.threads()
        if count > self._peak and count >= usage.CROWD:
            self._peak, self._rising_until = count, time.monotonic() + usage.CROWD_STEADY_SECONDS
        if count >= limit:
            return "processes", f"{limit} processes and threads"
        if processes.uses_more_memory_than(self._ceilings.memory_bytes):
            return "memory", f"{self._ceilings.memory_bytes // MEGABYTE} MB of memory"
        return None

    def _check_disk(self, processes: Processes, folders: list[Folder | MemoryFolder]) -> _Breach:
        limit = Size(self._ceilings.disk_bytes, self._ceilings.disk_entries)
        sizes = [folder.growth(limit) for folder in folders]
        if sum(size.bytes for size in sizes) + processes.nameless_bytes() > limit.bytes:
            return "disk", f"{limit.bytes // MEGABYTE} MB of files"
        if sum(size.entries for size in sizes) > limit.entries:
            return "disk", f"{limit.entries} files and folders"
        for folder in folders:
            if isinstance(folder, MemoryFolder) and folder.is_full():
                return "disk", f"{folder.capacity // MEGABYTE} MB in one temporary folder"
        return None

    def _unmeasured(self, error: OSError) -> None:
        self._gaps[f"the server's use of the machine was not measured: {error.strerror}"] = None
