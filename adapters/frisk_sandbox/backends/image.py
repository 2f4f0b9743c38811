"""Run a server's own container image, with frisk's isolation in place of the entry's options."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from frisk_core.model import FriskError
from frisk_sandbox.backends import process
from frisk_sandbox.backends.base import Backend
from frisk_sandbox.backends.container import ENGINES, removed_afterwards
from frisk_sandbox.plan import LaunchPlan, Mode, Mount
from frisk_sandbox.scratch import scratch_folder
from frisk_system.containers import ContainerRun


class ImageBackend(Backend):
    """It starts the image's own entry point, since many images have no shell."""

    has_mounts = True

    def __init__(self, run: ContainerRun) -> None:
        self.name = run.engine
        self._run = run
        self._engine = ENGINES[run.engine]
        self._is_rootless = self._engine.is_rootless()
        advice = f"Fetch it with `{run.engine} pull`, which runs none of it, and try again."
        self.image = self._engine.find_image(run.image, advice)

    def plan(self, home: Path, env: Mapping[str, str]) -> LaunchPlan:
        home_path = self.home_path(home)
        empty = sorted({Path(os.path.normpath(path)) for path in ("/tmp", *self._run.volumes)})
        mounts = [Mount(folder, folder, Mode.EMPTY) for folder in empty]
        mounts.append(Mount(home.resolve(), Path(home_path), Mode.WRITABLE))
        return LaunchPlan(self._run.args, {"HOME": home_path, **env}, Path("/"), tuple(mounts))

    def _spawn(self, plan: LaunchPlan) -> process.SandboxProcess:
        lines = [f"{name}={value}" for name, value in plan.env.items()]
        if any("\n" in line or "\r" in line for line in lines):
            raise FriskError(f"{self.name} can't be given a variable with a line break. Remove it.")
        name = f"c{os.urandom(12).hex()}"
        user = (0, 0) if self._is_rootless else (os.geteuid(), os.getegid())
        limits = {"core": 0, "nofile": plan.limits.open_files, "fsize": plan.limits.file_bytes}
        limits["data"] = plan.limits.data_bytes
        if self._is_rootless:
            limits["nproc"] = plan.limits.processes
        with ExitStack() as cleanup:
            scratch = cleanup.enter_context(scratch_folder())
            # In a file, the variables stay out of the process list.
            (scratch / "env").write_bytes(os.fsencode("\n".join(lines) + "\n"))
            command = [
                *self._engine.isolated(plan, name, user, scratch),
                *(f"--ulimit={kind}={size}:{size}" for kind, size in limits.items()),
                f"--env-file={scratch / 'env'}",
                *self._run.options,
                self.image.id,
                *plan.argv,
            ]
            cleanup.enter_context(removed_afterwards(self._engine, name))
            started = process.start(lambda: process.SandboxProcess(command, ()))
            started.cleanup = cleanup.pop_all()
            return started
