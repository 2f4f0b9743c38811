"""Carries out a plan with the kernel's namespaces directly, so nothing needs installing."""

import marshal
import os
from contextlib import ExitStack

from frisk_sandbox.backends import process, seccomp
from frisk_sandbox.backends.base import LinuxBackend
from frisk_sandbox.plan import SANDBOX_ID, LaunchPlan


class Namespaces(LinuxBackend):
    name = "namespace"

    def _launch(self, plan: LaunchPlan, cleanup: ExitStack) -> process.SandboxProcess:
        orders = {
            "id": SANDBOX_ID,
            "hostname": plan.hostname,
            "network": plan.network,
            "tmpfs_bytes": plan.limits.tmpfs_bytes,
            "mounts": [(m.mode.value, str(m.source), str(m.target)) for m in plan.mounts],
            "links": {str(link): destination for link, destination in plan.links.items()},
            "files": {str(path): text for path, text in plan.unmounted_files().items()},
            "seccomp": seccomp.program(),
            "gate": process.GATE,
        }
        with ExitStack() as opened:
            passed = [process.data_fd(data, opened) for data in (marshal.dumps(orders), b"")]
            command = [*process.script_command("launcher.py"), "run", *map(str, passed)]
            return process.release(
                process.start(lambda: process.SandboxProcess(command, passed, plan.wrapper)),
                plan,
                cleanup,
                backend=self.name,
                init_pid=lambda: int(os.pread(passed[1], 32, 0)),
            )
