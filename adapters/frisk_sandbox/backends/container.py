"""Carries out a plan in a Podman or Docker container."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from frisk_sandbox.backends import process
from frisk_sandbox.backends.base import LinuxBackend, with_copies
from frisk_sandbox.backends.container_engines import Docker, Engine, Podman
from frisk_sandbox.backends.container_plan import Contents, fit, with_files
from frisk_sandbox.plan import LaunchPlan, SandboxError
from frisk_sandbox.scratch import scratch_folder, start_janitor

DEFAULT_IMAGE = "frisk-sandbox"
ENGINES: dict[str, Engine] = {engine.name: engine for engine in (Podman(), Docker())}

_LISTING_SECONDS = 60
_LIST_PROGRAMS = 'for d; do for f in "$d"/*; do if [ -x "$f" ]; then echo "$f"; fi; done; done'
# A container outlives its client. `read` returns when the scanner says so, or dies; if it died,
# the client may still be creating the container, hence the second removal.
_JANITOR = """
trap '' HUP INT TERM
read -r _ && "$@" && exit
"$@"
sleep 2
"$@"
"""


class Container(LinuxBackend):
    """A container back end. Creating one runs a trial container to list the image's programs."""

    def __init__(self, engine: Engine, image: str | None = None) -> None:
        self.name = engine.name
        self._engine = engine
        self._rootless = engine.is_rootless()
        # The user who owns the fake home, as the container sees them.
        self._user = (0, 0) if self._rootless else (os.geteuid(), os.getegid())
        image = image or DEFAULT_IMAGE
        advice = (
            f"Build it from frisk's source with `{self.name} build -t frisk-sandbox -f "
            "Containerfile .`, or name another with --sandbox-image."
        )
        self._image = engine.find_image(image, advice)
        self._contents = Contents(image, self._image.search_path, self._programs())

    def _programs(self) -> dict[str, str]:
        argv = ("/bin/sh", "-c", _LIST_PROGRAMS, "sh", *self._image.search_path)
        try:
            with ExitStack() as cleanup:
                trial = self._start(LaunchPlan(argv, {}, Path("/"), ()), cleanup)
            with trial:
                try:
                    listing = os.fsdecode(trial.communicate(timeout=_LISTING_SECONDS)[0])
                finally:
                    trial.kill()
        except (OSError, subprocess.TimeoutExpired) as error:
            raise SandboxError(f"a trial container did not run: {error}.") from error
        return {os.path.basename(path): path for path in reversed(listing.splitlines())}

    def _launch(self, plan: LaunchPlan, cleanup: ExitStack) -> process.SandboxProcess:
        if plan.on_ready and not self._rootless:
            raise SandboxError(
                f"{self.name} runs containers as root here, so frisk can't join their namespaces "
                "to watch the server, and won't detonate it unwatched. "
                "Use rootless Podman, or --backend bwrap."
            )
        return self._start(with_copies(fit(plan, self._contents), cleanup), cleanup)

    def _start(self, plan: LaunchPlan, cleanup: ExitStack) -> process.SandboxProcess:
        # A server can read this name, so it does not say "frisk". The container's label does.
        name = f"c{os.urandom(12).hex()}"
        scratch = cleanup.enter_context(scratch_folder())
        plan = with_files(plan, scratch, self._user)
        command = self._engine.command(plan, self._image, name, self._user, scratch)
        cleanup.enter_context(removed_afterwards(self._engine, name))
        return process.release(
            process.start(lambda: process.SandboxProcess(command, ())),
            plan,
            cleanup,
            backend=self.name,
            init_pid=(lambda: self._first_pid(name, scratch)) if self._rootless else None,
        )

    def _first_pid(self, name: str, scratch: Path) -> int:
        """Return the container's first PID, checked because an engine in a VM has other PIDs."""
        with suppress(OSError, ValueError):
            pid = int(self._engine.first_pid(name, scratch))
            if name.encode() in Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0"):
                return pid
        raise SandboxError(
            f"the {self.name} container's first process can't be seen from here. "
            "Run frisk on the same machine as the engine, outside any container."
        )


@contextmanager
def removed_afterwards(engine: Engine, name: str) -> Iterator[None]:
    janitor = start_janitor(_JANITOR, *engine.client(), *engine.removal, name)
    try:
        yield
    finally:
        janitor.communicate(b"\n")
