"""Run an approved server for real use: with its real variables and folders, and nothing else."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from frisk_core.model import FriskError, Target
from frisk_sandbox import backends, launchers
from frisk_sandbox.confinement import storage
from frisk_sandbox.confinement.planning import LIMITS, Grant, plan_for
from frisk_sandbox.egress import Blocked, Gate
from frisk_sandbox.fetch import launch
from frisk_sandbox.mounts.edits import holder, with_mounts, without_diverted_mounts
from frisk_sandbox.mounts.lookup import find_program
from frisk_sandbox.plan import LaunchPlan, Mode, Mount, SandboxError
from frisk_sandbox.scratch import scratch_folder
from frisk_sandbox.start import Start
from frisk_system import containers


@dataclass(slots=True)
class Running:
    process: subprocess.Popen[bytes]
    warnings: list[str]
    # The files that are read-only to the server for as long as nothing replaces them.
    pinned: dict[Path, os.stat_result] = field(default_factory=dict)

    def replaced_file(self) -> Path | None:
        """Return a file that has lost its protection, as a mount goes with the file it is on."""
        for path, status in self.pinned.items():
            with suppress(OSError):
                if os.path.samestat(os.lstat(path), status):
                    continue
            return path
        return None


def resolve(
    argv: Sequence[str],
    env: Mapping[str, str],
    approved: Target,
    backend: str | None,
    timeout: float,
) -> Start:
    """Work out what the command runs. A package is taken at its approved version."""
    backends.require_starting_servers()
    if backend != "none" and containers.recognise(argv):
        raise FriskError(
            "frisk can't confine a container that has options of its own. Add --no-sandbox to "
            "run it as it is written, with its definitions and results still checked."
        )
    given = Start(tuple(argv), env, (), Path.cwd(), approved=approved)
    return launchers.prepare(given, timeout, lambda step: None, is_confined=False)


@contextmanager
def started(
    start: Start,
    grant: Grant,
    backend: str | None,
    on_blocked: Callable[[Blocked], None],
    on_touched: Callable[[str, str], None],
) -> Iterator[Running]:
    """Start the server, and end its whole tree afterwards."""
    home = grant.store / "home"
    with ExitStack() as cleanup:
        try:
            grant.store.mkdir(mode=0o700, parents=True, exist_ok=True)
            home.mkdir(exist_ok=True)
            if backend == "none":
                plan = _unconfined(start, grant)
                running = Running(backends.choose(backend).spawn(plan), [])
            else:
                running = _confined(start, grant, backend, on_blocked, on_touched, cleanup)
        except OSError as error:
            raise FriskError(
                f"can't prepare the server's folders in {grant.store}: {error}. "
                "Check that the disk has room."
            ) from error
        try:
            yield running
        finally:
            with suppress(OSError):
                running.process.kill()
            running.process.wait()


def _unconfined(start: Start, grant: Grant) -> LaunchPlan:
    usual = {
        name: os.environ[name] for name in ("HOME", "PATH", "USER", "LANG") if name in os.environ
    }
    program = find_program(start.argv[0], start.cwd, start.env.get("PATH")) or start.argv[0]
    plan = LaunchPlan(
        (str(program), *start.argv[1:]), {"PATH": "", **usual, **start.env}, start.cwd, ()
    )
    if start.fetched:
        # With no mounts, the server needs a copy of all of it, or it would write to the cache.
        copy = grant.store / "tree"
        storage.keep_copy(start.fetched.tree.root, copy, [])
        plan = launch.show_at(plan, start.fetched, Mount(copy, copy))
    return replace(plan, limits=LIMITS)


def _confined(
    start: Start,
    grant: Grant,
    name: str | None,
    on_blocked: Callable[[Blocked], None],
    on_touched: Callable[[str, str], None],
    cleanup: ExitStack,
) -> Running:
    if sys.platform != "linux":
        raise SandboxError(
            "confining a running server needs Linux. To have only its definitions and results "
            "checked, add --no-sandbox."
        )
    from frisk_sandbox.confinement.tripwires import Tripwires

    backend = backends.choose(name or native_backend(), None)
    warnings: list[str] = []
    plan = plan_for(start, grant, backend, warnings)
    scratch = cleanup.enter_context(scratch_folder())
    tripwires = cleanup.enter_context(closing(Tripwires(on_touched)))
    tripwires.plant(grant.store / "home")
    wires = tripwires.mounts_over(Path.home().resolve(), scratch)
    plan = with_mounts(plan, [wire for wire in wires if _is_unused(plan, wire.target)])
    pinned = {
        mount.target: os.lstat(mount.source)
        for mount in plan.mounts
        if mount.mode is not Mode.WRITABLE and mount.source in grant.guarded
        if (outer := holder(plan, mount.target.parent)) and outer.mode is Mode.WRITABLE
    }
    gate = cleanup.enter_context(closing(Gate(grant.permissions, on_blocked)))
    return Running(backend.spawn(gate.prepare(without_diverted_mounts(plan))), warnings, pinned)


def native_backend() -> str:
    """Return a back end whose network the gate can join."""
    backend = backends.choose(None, None)
    if backend.name not in backends.WITH_NAMESPACES:
        raise SandboxError(
            f"the {backend.name} sandbox can't confine a running server. "
            f"{backends.how_to_get_a_sandbox()} To run without confinement, add --no-sandbox."
        )
    return backend.name


def _is_unused(plan: LaunchPlan, path: Path) -> bool:
    around = holder(plan, path)
    is_linked = any(map(path.is_relative_to, plan.links))
    return not is_linked and (around is None or around.mode in (Mode.EMPTY, Mode.MASKED))
