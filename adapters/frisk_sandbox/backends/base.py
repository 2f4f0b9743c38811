"""The back ends' base classes, and the fallback from overlays to copies."""

import os
import subprocess
from abc import ABC, abstractmethod
from contextlib import ExitStack
from dataclasses import replace
from hashlib import sha256
from itertools import count
from pathlib import Path

from frisk_sandbox.folders import copy_tree
from frisk_sandbox.plan import LaunchPlan, Mode, Mount, SandboxError
from frisk_sandbox.scratch import scratch_folder


class Backend(ABC):
    name: str
    has_mounts: bool  # whether a path can appear under another name

    def spawn(self, plan: LaunchPlan) -> subprocess.Popen[bytes]:
        """Start the server, from any thread, with three pipes. `kill()` ends its whole tree.

        Raises SandboxError if the set-up fails; any exit after that is the server's own.
        """
        try:
            return self._spawn(plan)
        except OSError as error:
            raise SandboxError(
                f"the {self.name} sandbox could not be set up: {error}. Run `frisk doctor`."
            ) from error

    def home_path(self, scratch_home: Path) -> str:
        """Where the server sees its fake home."""
        if not self.has_mounts:
            return str(scratch_home.resolve())
        # A name that is free on the host, so that nothing real is ever mounted inside it.
        names = (f"/home/dev{number or ''}" for number in count())
        return next(name for name in names if not os.path.lexists(name))

    @abstractmethod
    def _spawn(self, plan: LaunchPlan) -> subprocess.Popen[bytes]: ...


class LinuxBackend(Backend):
    has_mounts = True

    def _spawn(self, plan: LaunchPlan) -> subprocess.Popen[bytes]:
        # An editor or a daemon may have removed a masked file since the plan was made.
        plan = replace(plan, mounts=tuple(filter(_still_needed, plan.mounts)))
        try:
            with ExitStack() as cleanup:
                return self._launch(plan, cleanup)
        except SandboxError:
            if all(mount.mode is not Mode.THROWAWAY for mount in plan.mounts):
                raise
        # Overlays need Linux 5.11, bubblewrap 0.11 and file system support, so retry with copies.
        with ExitStack() as cleanup:
            return self._launch(with_copies(plan, cleanup), cleanup)

    @abstractmethod
    def _launch(self, plan: LaunchPlan, cleanup: ExitStack) -> subprocess.Popen[bytes]: ...


def with_copies(plan: LaunchPlan, cleanup: ExitStack) -> LaunchPlan:
    """The same plan, with a writable copy in place of each throw-away view."""
    # Leave hidden files out of the copy, or the server could move them from under their masks.
    hidden = {str(m.target) for m in plan.mounts if m.mode is Mode.MASKED or m.source != m.target}

    def copied(mount: Mount) -> Mount:
        if mount.mode is not Mode.THROWAWAY:
            return mount
        name = f"view-{sha256(os.fsencode(mount.target)).hexdigest()[:16]}"
        copy = plan.store / name if plan.store else None
        if copy is None or _is_diverted(copy, mount, plan):
            copy = cleanup.enter_context(scratch_folder()) / mount.source.name
        if not copy.exists():
            copy_tree(str(mount.source), str(copy), hidden - {str(mount.source)})
        return replace(mount, source=copy, mode=Mode.WRITABLE)

    return replace(plan, mounts=tuple(map(copied, plan.mounts)))


def _is_diverted(copy: Path, view: Mount, plan: LaunchPlan) -> bool:
    """Whether an earlier spawn left a link where something is to be mounted."""
    inner = (m.target for m in plan.mounts if m.target.is_relative_to(view.target))
    places = (copy.resolve() / target.relative_to(view.target) for target in inner)
    return any(os.path.realpath(place) != str(place) for place in places)


def _still_needed(mount: Mount) -> bool:
    return mount.mode is not Mode.MASKED or os.path.lexists(mount.source)
