"""Prepare a server to run in the sandbox: fetch its package, plant decoys and plan its launch."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from frisk_core.lock.permissions import Permissions, join_host
from frisk_core.model import Coverage, FriskError, Observation, Seen, Status, Target
from frisk_sandbox import backends, launchers
from frisk_sandbox.backends.base import Backend
from frisk_sandbox.decoys import plant_dotenv, plant_home
from frisk_sandbox.decoys.variables import Variables
from frisk_sandbox.decoys.watch import Watch
from frisk_sandbox.fetch import Fetched, launch
from frisk_sandbox.fetch.variables import documented_variables
from frisk_sandbox.mounts.programs import CODE_SUFFIXES
from frisk_sandbox.plan import LaunchPlan, Mount
from frisk_sandbox.planner import Identity, build_plan
from frisk_sandbox.scratch import scratch_folder
from frisk_sandbox.start import Start

if TYPE_CHECKING:
    from frisk_sandbox.backends.image import ImageBackend
    from frisk_sandbox.sinkhole import Sinkhole

DEFAULT_FETCH_TIMEOUT = 300.0
_MOST_BLOCKED = 10

# Added to the planner's base environment, so that a listing is the same on every machine.
_FIXED_ENV = {"TZ": "UTC", "LANG": "C.UTF-8"}


@dataclass(frozen=True, eq=False, repr=False)
class Command:
    """A server's command line, with any runner replaced by the program that it would start."""

    argv: tuple[str, ...]
    env: Mapping[str, str]
    cwd: Path
    local: bool  # whether the server needs what is in `cwd`
    backend: Backend
    target: Target
    fetched: Fetched | None
    variables: Variables
    coverage: tuple[Coverage, ...]
    image: ImageBackend | None

    def plan(
        self,
        home: Path,
        dotenv: Path,
        mounts: Iterable[Mount | Path | str],
        identity: Identity | None = None,
    ) -> LaunchPlan:
        if self.image:
            return self.image.plan(home, {**_FIXED_ENV, **self.env})
        return build_plan(
            self.argv,
            backend=self.backend,
            home=home,
            env={**_FIXED_ENV, **self.env},
            cwd=self.cwd,
            local=self.local,
            extra_mounts=mounts,
            package_dir=self.fetched.tree.root if self.fetched else None,
            dotenv=dotenv,
            identity=identity,
        )


class Session:
    """Made by `open_session`. Its observations and coverage can still be read after it ends."""

    def __init__(
        self, command: Command, plan: LaunchPlan, watch: Watch, cleanup: ExitStack
    ) -> None:
        self.target = command.target
        self._command = command
        self._variables = command.variables
        self._plan = plan
        self._watch = watch
        self._cleanup = cleanup
        self._stand_in: Sinkhole | None = None
        self._blocked: dict[str, None] | None = None

    def spawn(self) -> subprocess.Popen[bytes]:
        """Start a fresh server, with three pipes. The caller ends it."""
        plan = self._server_plan()
        return self._command.backend.spawn(self._stand_in.prepare(plan) if self._stand_in else plan)

    def add_egress_gate(self, hosts: Iterable[str]) -> None:
        """Let later starts really reach these hosts."""
        from frisk_sandbox.egress import Blocked, Gate

        if self._command.backend.name not in backends.WITH_NAMESPACES:
            raise FriskError("--allow-host needs the bwrap or the namespace sandbox, on Linux.")
        blocked: dict[str, None] = {}

        def note(request: Blocked) -> None:
            if len(blocked) < _MOST_BLOCKED:
                blocked[join_host(request.host[:253], request.port)] = None

        gate = self._cleanup.enter_context(closing(Gate(Permissions.of(hosts), note)))
        self._plan, self._blocked = gate.prepare(self._plan), blocked

    def add_stand_in_internet(self) -> bool:
        """Answer the requests of later starts, offline. Return whether that changes anything."""
        has_own_network = self._command.backend.has_mounts and not self._command.image
        if sys.platform != "linux" or not has_own_network or self._blocked is not None:
            return False
        from frisk_sandbox.sinkhole import Sinkhole

        self._stand_in = self._cleanup.enter_context(Sinkhole())
        return True

    def _server_plan(self) -> LaunchPlan:
        return replace(self._plan, env={**self._variables.values(), **self._plan.env})

    def supply_missing(self, stderr_text: str) -> list[str]:
        """After a failed start, return the variables that changed; if any did, start it again.

        Those that the error names get decoys. If it names none, tokens that were only guessed
        from the package are taken back. Last, those in its manifest or README get decoys.
        """
        return self._variables.answer(stderr_text, self._documented)

    def _documented(self) -> list[str]:
        command = self._command
        if command.fetched and self.target.package:
            return documented_variables(command.fetched.documents)
        scripts = (
            command.cwd / word for word in command.argv if Path(word).suffix in CODE_SUFFIXES
        )
        near = [folder for script in scripts for folder in script.parents[:2]] or [command.cwd]
        return documented_variables(near if command.local and not command.image else ())

    def observations(self) -> tuple[Observation, ...]:
        launched = self.target.package or os.path.basename(self._command.argv[0])
        return (
            Observation(Seen.LAUNCH, launched, self.target.ecosystem or ""),
            *self._variables.observations(),
            *self._watch.observations(),
            *(self._stand_in.observations() if self._stand_in else ()),
        )

    def coverage(self) -> tuple[Coverage, ...]:
        return (
            *self._command.coverage,
            *(Coverage("mounts", Status.DEGRADED, note) for note in self._plan.notes),
            *self._variables.coverage(),
            *self._watch.coverage(),
            *self._gate_coverage(),
        )

    def _gate_coverage(self) -> Iterator[Coverage]:
        if self._blocked is not None:
            yield Coverage("network", Status.DEGRADED, "what it sent to --allow-host was not read")
        if self._blocked:
            reason = f"blocked, as --allow-host does not name them: {', '.join(self._blocked)}"
            yield Coverage("network", Status.DEGRADED, reason)


@contextmanager
def open_session(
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
) -> Iterator[Session]:
    """Get `argv` ready to run in a sandbox, fetching its package if it is npx, uvx or the like.

    `env` holds real values to pass on. `decoy_env` names variables to fill with decoys.
    """
    chosen = backends.choose(backend, image)
    command = resolve(argv, chosen, env, decoy_env, cwd, fetch_timeout, progress)
    with ExitStack() as cleanup:
        scratch = cleanup.enter_context(scratch_folder())
        with writing("the fake home"):
            decoys = plant_home(scratch / "home")
            dotenv = plant_dotenv(scratch / ".env")
        plan = command.plan(scratch / "home", dotenv.path, mounts)
        if command.fetched:
            plan = launch.add_package_to_plan(plan, command.fetched, movable=chosen.has_mounts)
        if plan.shows(dotenv.path):
            decoys.append(dotenv)
        yield Session(command, plan, cleanup.enter_context(closing(Watch(decoys))), cleanup)


def resolve(
    argv: Sequence[str],
    backend: Backend,
    env: Mapping[str, str] | None,
    decoy_env: Iterable[str],
    cwd: Path | str | None,
    fetch_timeout: float,
    progress: Callable[[str], None],
) -> Command:
    """Work out what `argv` really runs, fetching its package if it names one."""
    if not argv:
        raise FriskError("There is no command to run. Give the command that starts the server.")
    env, folder = dict(env or {}), Path(cwd or ".").resolve()
    given = Start(tuple(argv), env, tuple(decoy_env), folder)
    start = launchers.prepare(given, fetch_timeout, progress, is_confined=backend.name != "none")
    backend = start.image or backend
    # What a launcher sets is part of the command line, so it is no secret of the user's.
    real = {name: value for name, value in env.items() if start.env.get(name) == value}
    wanted = start.fetched.package.variables if start.fetched and start.target.package else ()
    guessed = [name for name in wanted if name not in start.env]
    return Command(
        start.argv,
        start.env,
        start.cwd,
        start.local,
        backend,
        replace(start.target, command=_masked(argv), sandbox=backend.name),
        start.fetched,
        Variables(real, start.decoy_env, guessed),
        start.coverage,
        start.image,
    )


@contextmanager
def writing(what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FriskError(
            f"Can't write {what}: {error}. Set TMPDIR to a folder with free space."
        ) from error


def _masked(argv: Sequence[str]) -> tuple[str, ...]:
    from frisk_core.secrets.masking import mask_command

    return mask_command(argv)
