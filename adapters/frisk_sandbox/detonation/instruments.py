"""The observers of a detonation, worked as one."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from frisk_core.model import Coverage, Observation, Seen
from frisk_sandbox.decoys.files import WORKING_DOTENV
from frisk_sandbox.detonation.limits import SAME_READ_SECONDS
from frisk_sandbox.detonation.stage import Stage
from frisk_sandbox.plan import LaunchPlan, Mode, Mount
from frisk_sandbox.sinkhole import Sinkhole
from frisk_sandbox.trace import Trace
from frisk_sandbox.trace.places import Places
from frisk_sandbox.watchdog import Watchdog


class Instruments:
    def __init__(self, stage: Stage, cleanup: ExitStack) -> None:
        self._stage = stage
        self._sinkhole = cleanup.enter_context(Sinkhole())
        self._watchdog = cleanup.enter_context(Watchdog([stage.home]))
        self._trace = cleanup.enter_context(Trace(stage.home))
        self._all = (self._sinkhole, self._watchdog, self._trace)

    @property
    def exceeded(self) -> bool:
        return self._sinkhole.exceeded or self._watchdog.exceeded

    def prepare(self, plan: LaunchPlan) -> LaunchPlan:
        plan = self._watchdog.prepare(self._sinkhole.prepare(plan))
        return replace(self._trace.prepare(self._as_traced(plan)), mounts=plan.mounts)

    def settle(self, quiet: float, at_most: float) -> None:
        self._sinkhole.settle(quiet, at_most)
        if at_most > 0:
            self._watchdog.settle()

    def observations(self) -> list[Observation]:
        return [seen for instrument in self._all for seen in instrument.observations()]

    def coverage(self) -> list[Coverage]:
        return [entry for instrument in self._all for entry in instrument.coverage()]

    def spelled(self, paths: Iterable[Path]) -> list[str]:
        """Each path as the trace would name it."""
        places = Places(self._as_traced(self._stage.plan))
        return [places.name(str(path))[0] for path in paths]

    def with_readers(self, observations: Iterable[Observation]) -> Iterator[Observation]:
        """Give each read of a decoy the program, and the closer time, that the trace saw."""
        readers: dict[str, list[tuple[float, str]]] = {}
        for at, path, program in self._trace.readers():
            readers.setdefault(path, []).append((at, program))
        for seen in observations:
            path = seen.subject if seen.subject == WORKING_DOTENV else f"~/{seen.subject}"
            waiting = readers.get(path, []) if seen.kind is Seen.DECOY_READ else []
            while waiting and waiting[0][0] < seen.at - SAME_READ_SECONDS:
                del waiting[0]
            if waiting and waiting[0][0] <= seen.at:
                at, program = waiting.pop(0)
                yield replace(seen, at=at, data={"program": program})
            else:
                yield seen

    def _as_traced(self, plan: LaunchPlan) -> LaunchPlan:
        """The trace takes a throw-away mount for the package, which here is a copy instead."""
        mounts = [
            replace(mount, mode=Mode.WRITABLE) if mount.mode is Mode.THROWAWAY else mount
            for mount in plan.mounts
        ]
        if package := self._stage.package:
            mounts.append(Mount(package, package, Mode.THROWAWAY))
        return replace(plan, mounts=tuple(mounts))
