"""No sandbox: only a fake home, a clean environment, limits, and killing the process tree."""

import os
from contextlib import ExitStack
from dataclasses import replace

from frisk_sandbox.backends import process
from frisk_sandbox.backends.base import Backend, with_copies
from frisk_sandbox.plan import LaunchPlan, Mode, Mount
from frisk_sandbox.scratch import scratch_folder


class _Supervised(process.SandboxProcess):
    def kill(self) -> None:
        self.terminate()  # the supervisor must live long enough to kill the tree


class Unconfined(Backend):
    name = "none"
    has_mounts = False

    def _spawn(self, plan: LaunchPlan) -> process.SandboxProcess:
        with ExitStack() as cleanup, ExitStack() as opened:
            plan = self._prepared(_on_host_paths(plan, cleanup), cleanup)
            lifeline, held = os.pipe()
            opened.callback(os.close, lifeline)
            cleanup.callback(os.close, held)
            passed = [lifeline]

            def share(data: bytes) -> str:
                passed.append(process.data_fd(data, opened))
                return str(passed[-1])

            supervisor = [*process.script_command("supervisor.py"), str(lifeline)]
            command = [*supervisor, *self._confinement(plan, share), *process.GATE]
            started = _Supervised(command, passed)
            return process.release(started, plan, cleanup, backend=self.name)

    def _prepared(self, plan: LaunchPlan, cleanup: ExitStack) -> LaunchPlan:
        return plan

    def _confinement(self, plan: LaunchPlan, share: process.Share) -> list[str]:
        return []


def _on_host_paths(plan: LaunchPlan, cleanup: ExitStack) -> LaunchPlan:
    """Rewrite the plan to use the host paths of its copies, and give it its own TMPDIR."""
    copied = with_copies(plan, cleanup)
    moves = [
        (str(before.target), str(after.source))
        for before, after in zip(plan.mounts, copied.mounts, strict=True)
        if before != after
    ]

    def moved(text: str) -> str:
        for old, new in moves:
            text = text.replace(old, new)
        return text

    temporary = cleanup.enter_context(scratch_folder())
    return replace(
        plan,
        argv=tuple(map(moved, plan.argv)),
        env={"TMPDIR": str(temporary)} | {name: moved(text) for name, text in plan.env.items()},
        mounts=(*copied.mounts, Mount(temporary, temporary, Mode.WRITABLE)),
    )
