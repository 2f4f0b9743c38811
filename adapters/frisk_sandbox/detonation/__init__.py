"""A detonation: a session that records the server's traffic, processes and file access."""

import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from frisk_core.model import Coverage, FriskError, Observation, Seen
from frisk_sandbox import backends
from frisk_sandbox.backends.base import Backend
from frisk_sandbox.decoys import WORKING_DOTENV
from frisk_sandbox.decoys.watch import TimedWatch
from frisk_sandbox.detonation import install_scripts
from frisk_sandbox.detonation.clock import Clock
from frisk_sandbox.detonation.copies import SAME_READ_SECONDS
from frisk_sandbox.detonation.layout import SAMPLES
from frisk_sandbox.detonation.stage import Stage, set_stage
from frisk_sandbox.mounts.edits import without_diverted_mounts
from frisk_sandbox.plan import LaunchPlan, Mode, Mount, SandboxError
from frisk_sandbox.scratch import scratch_folder
from frisk_sandbox.session import DEFAULT_FETCH_TIMEOUT, Command, Session, resolve, writing
from frisk_sandbox.sinkhole import Sinkhole
from frisk_sandbox.trace import Trace
from frisk_sandbox.trace.record import Places
from frisk_sandbox.watchdog import Watchdog

if TYPE_CHECKING:
    from frisk_sandbox.detonation.planted import Planted


class Instruments:
    def __init__(self, stage: Stage, cleanup: ExitStack, *, traces: bool) -> None:
        self._stage = stage
        self._traces = traces
        self.sinkhole = cleanup.enter_context(Sinkhole())
        self._watchdog = cleanup.enter_context(Watchdog([stage.home]))
        self._trace = cleanup.enter_context(Trace(stage.home))
        self._all = (self.sinkhole, self._watchdog, self._trace)

    @property
    def exceeded(self) -> bool:
        return self.sinkhole.exceeded or self._watchdog.exceeded

    def prepare(self, plan: LaunchPlan) -> LaunchPlan:
        plan = self._watchdog.prepare(self.sinkhole.prepare(plan))
        if not self._traces:
            return plan
        return replace(self._trace.prepare(self._as_traced(plan)), mounts=plan.mounts)

    def settle(self, quiet: float, at_most: float) -> None:
        self.sinkhole.settle(quiet, at_most)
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
        """Add the reading program, and the trace's more exact time, to each read of a decoy."""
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
        """Make the package the only THROWAWAY mount, which is how the trace recognises it."""
        mounts = [
            replace(mount, mode=Mode.WRITABLE) if mount.mode is Mode.THROWAWAY else mount
            for mount in plan.mounts
        ]
        if package := self._stage.package:
            mounts.append(Mount(package, package, Mode.THROWAWAY))
        return replace(plan, mounts=tuple(mounts))


class Detonation(Session):
    """Made by `open_detonation`. `folder` holds the files named in `samples`, and is writable."""

    def __init__(
        self,
        command: Command,
        stage: Stage,
        watch: TimedWatch,
        clock: Clock,
        instruments: Instruments,
        cleanup: ExitStack,
        planted: "Planted | None",
    ) -> None:
        super().__init__(command, stage.plan, watch, cleanup)
        self.folder = str(stage.samples)
        self.samples = tuple(SAMPLES)
        self.planted = planted
        self.stand_in = instruments.sinkhole
        self._stage = stage
        self._clock = clock
        self._instruments = instruments

    @property
    def exceeded(self) -> bool:
        """Whether the server has been stopped at a limit."""
        return self._instruments.exceeded

    @property
    def replies_sent(self) -> int:
        return self._instruments.sinkhole.replies_sent

    def reply_with(self, document: object) -> None:
        self._instruments.sinkhole.reply_with(document)

    def spawn(self) -> subprocess.Popen[bytes]:
        return self._spawn(self._clock.prepare(self._server_plan()))

    def add_stand_in_internet(self) -> bool:
        return False  # Every start of a detonation has one.

    def install(self, timeout: float) -> None:
        """Run the install scripts, if there are any, within `timeout` seconds in all."""
        self._stage.installer.run(self._server_plan(), self._spawn, timeout, lambda: self.exceeded)

    def advance_clock(self, days: float) -> None:
        """Move the wall clock forward, for the running server and for later ones."""
        self._clock.advance(days)

    def settle(self, quiet: float, at_most: float) -> None:
        """Wait until no connection has been active for `quiet` seconds."""
        self._instruments.settle(quiet, at_most)

    def observations(self) -> tuple[Observation, ...]:
        folders = self._instruments.spelled(self._stage.named)
        own = [
            replace(seen, data={"folders": folders}) if seen.kind is Seen.LAUNCH else seen
            for seen in super().observations()
        ]
        return (
            *self._instruments.with_readers(own),
            *self._stage.installer.observations(),
            *self._instruments.observations(),
        )

    def coverage(self) -> tuple[Coverage, ...]:
        return (
            *(entry for entry in super().coverage() if entry.check != install_scripts.CHECK),
            *self._stage.installer.coverage(),
            *self._clock.coverage(),
            *self._instruments.coverage(),
        )

    def _spawn(self, plan: LaunchPlan) -> subprocess.Popen[bytes]:
        return self._command.backend.spawn(self._instruments.prepare(without_diverted_mounts(plan)))


@contextmanager
def open_detonation(
    argv: Sequence[str],
    *,
    env: Mapping[str, str] | None = None,
    decoy_env: Iterable[str] = (),
    mounts: Iterable[Mount | Path | str] = (),
    cwd: Path | str | None = None,
    backend: str | None = None,
    image: str | None = None,
    fetch_timeout: float = DEFAULT_FETCH_TIMEOUT,
    progress: Callable[[str], None] = lambda message: None,
    for_probes: bool = False,
) -> Iterator[Detonation]:
    """As `open_session`, but only ever in a Linux sandbox.

    `for_probes` plants what a probe for flaws aims at, and leaves out the trace, which is slow.
    """
    command = resolve(argv, _sandbox(backend, image), env, decoy_env, cwd, fetch_timeout, progress)
    if command.image:
        raise FriskError(
            "frisk can't watch a server inside its own container image, so it calls no tool there. "
            "Use `frisk scan` on this command, or detonate the package that the image holds."
        )
    with ExitStack() as cleanup:
        scratch = cleanup.enter_context(scratch_folder())
        with writing("the fake home and the copies of the server's files"):
            stage = set_stage(command, tuple(mounts), scratch)
            clock = cleanup.enter_context(closing(Clock(scratch / "runtime")))
            planted = None
            if for_probes:
                from frisk_sandbox.detonation.planted import Planted

                planted = cleanup.enter_context(closing(Planted(stage, scratch / "planted")))
                stage = replace(stage, plan=planted.plan)
        instruments = Instruments(stage, cleanup, traces=not for_probes)
        if for_probes:
            instruments.sinkhole.add_private_hosts()
        # This closes first, as the trace's final scan of the home would count as reading decoys.
        watch = cleanup.enter_context(closing(TimedWatch(stage.decoys)))
        yield Detonation(command, stage, watch, clock, instruments, cleanup, planted)


def _sandbox(name: str | None, image: str | None) -> Backend:
    if name == "none":
        raise FriskError(
            "A detonation calls the server's tools, so it never runs without a sandbox. "
            "Let frisk choose the back end; `frisk doctor` shows which ones work."
        )
    if name == "seatbelt" or sys.platform != "linux":
        raise SandboxError(
            "A detonation needs Linux, whose namespaces hold the stand-in for the internet. "
            "Run it in a Linux virtual machine or CI job, or use `frisk scan` here."
        )
    try:
        backend = backends.choose(name, image)
    except SandboxError as error:
        sentences = str(error).split(". ")
        advice = ". ".join(sentence for sentence in sentences if "--no-sandbox" not in sentence)
        raise SandboxError(advice.rstrip(".") + ".") from None
    if not backend.has_mounts:
        raise SandboxError(
            f"the {backend.name} sandbox can list a server, but calling its tools needs user "
            f"namespaces. {backends.how_to_get_a_sandbox()} Or use `frisk scan`, or "
            "`frisk audit --no-fuzz`."
        )
    return backend
