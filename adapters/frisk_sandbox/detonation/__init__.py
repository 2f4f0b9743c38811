"""A session in which the server is free to act, and everything that it does is observed."""

import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

from frisk_core.model import Coverage, FriskError, Observation, Seen
from frisk_sandbox import backends
from frisk_sandbox.decoys.timed import TimedWatch
from frisk_sandbox.detonation import install
from frisk_sandbox.detonation.clock import Clock
from frisk_sandbox.detonation.instruments import Instruments
from frisk_sandbox.detonation.layout import SAMPLES, without_diverted_mounts
from frisk_sandbox.detonation.stage import Stage, set_stage
from frisk_sandbox.plan import LaunchPlan, Mount, SandboxError
from frisk_sandbox.scratch import scratch_folder
from frisk_sandbox.session import DEFAULT_FETCH_TIMEOUT, Command, Session, resolve, writing

__all__ = ["Detonation", "open_detonation"]


class Detonation(Session):
    """Made by `open_detonation`. `folder` holds the files named in `samples`, and is writable."""

    def __init__(
        self,
        command: Command,
        stage: Stage,
        watch: TimedWatch,
        clock: Clock,
        instruments: Instruments,
    ) -> None:
        super().__init__(command, stage.plan, watch)
        self.folder = str(stage.samples)
        self.samples = tuple(SAMPLES)
        self._stage = stage
        self._clock = clock
        self._instruments = instruments

    @property
    def exceeded(self) -> bool:
        """Whether the server has been stopped at a limit."""
        return self._instruments.exceeded

    def spawn(self) -> subprocess.Popen[bytes]:
        return self._spawn(self._clock.prepare(self._server_plan()))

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
            *(entry for entry in super().coverage() if entry.check != install.CHECK),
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
) -> Iterator[Detonation]:
    """As `open_session`, but only ever in a Linux sandbox."""
    command = resolve(argv, _sandbox(backend, image), env, decoy_env, cwd, fetch_timeout, progress)
    with ExitStack() as cleanup:
        scratch = cleanup.enter_context(scratch_folder())
        with writing("the fake home and the copies of the server's files"):
            stage = set_stage(command, tuple(mounts), scratch)
            clock = cleanup.enter_context(closing(Clock(scratch / "runtime")))
        instruments = Instruments(stage, cleanup)
        # Closed first, as the trace's last look at the home would count as reading it.
        watch = cleanup.enter_context(closing(TimedWatch(stage.decoys)))
        yield Detonation(command, stage, watch, clock, instruments)


def _sandbox(name: str | None, image: str | None) -> backends.Backend:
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
        return backends.choose(name, image)
    except SandboxError as error:
        sentences = str(error).split(". ")
        advice = ". ".join(sentence for sentence in sentences if "--no-sandbox" not in sentence)
        raise SandboxError(advice.rstrip(".") + ".") from None
