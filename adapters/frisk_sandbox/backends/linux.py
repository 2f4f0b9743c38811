"""The Linux back ends: bubblewrap, and raw namespaces, for which nothing need be installed."""

import json
import marshal
import os
import shutil
import stat
from collections.abc import Callable
from contextlib import ExitStack

from frisk_sandbox.backends import process, seccomp
from frisk_sandbox.backends.base import LinuxBackend
from frisk_sandbox.plan import SANDBOX_ID, LaunchPlan, Mode, SandboxError
from frisk_sandbox.scratch import scratch_folder

_ISOLATION = f"""
    --unshare-all --unshare-user --disable-userns --die-with-parent --new-session --cap-drop ALL
    --uid {SANDBOX_ID} --gid {SANDBOX_ID} --clearenv --proc /proc --remount-ro /proc --dev /dev
"""


class Bubblewrap(LinuxBackend):
    name = "bwrap"

    def _launch(self, plan: LaunchPlan, cleanup: ExitStack) -> process.SandboxProcess:
        tool = shutil.which("bwrap")
        if tool is None or not os.path.isabs(tool):
            raise SandboxError("bubblewrap is not installed. Install the package `bubblewrap`.")
        # Root owns the device nodes that bubblewrap binds writable, and could change their modes.
        guard = [*process.script_command("launcher.py"), "guard"] if os.geteuid() == 0 else []
        # A set-user-id bubblewrap would lose its rights under a tracer.
        wrapper = () if os.stat(tool).st_mode & stat.S_ISUID else plan.wrapper
        with ExitStack() as opened:
            passed: list[int] = []

            def share(data: bytes) -> str:
                passed.append(process.data_fd(data, opened))
                return str(passed[-1])

            info = share(b"")
            options = [*_options(plan, share, cleanup), "--info-fd", info]
            # Pass the options by descriptor, as the server can read process 1's command line.
            arguments = share(b"".join(os.fsencode(option) + b"\0" for option in options))
            command = [*guard, tool, "--args", arguments, "--", *process.GATE]
            return process.release(
                process.start(lambda: process.SandboxProcess(command, passed, wrapper)),
                plan,
                cleanup,
                backend=self.name,
                init_pid=lambda: json.loads(os.pread(int(info), 4096, 0))["child-pid"],
            )


def _options(plan: LaunchPlan, share: Callable[[bytes], str], cleanup: ExitStack) -> list[str]:
    tmpfs = ["--size", str(plan.limits.tmpfs_bytes), "--tmpfs"]
    options = [*_ISOLATION.split(), "--hostname", plan.hostname, *tmpfs, "/dev/shm"]
    if plan.network:
        options.append("--share-net")
    if rules := seccomp.for_namespaces():
        options += ["--seccomp", share(rules)]
    sealed = ["/dev", "/"]
    for mount in plan.mounts:
        source, target = str(mount.source), str(mount.target)
        if mount.mode is Mode.READ_ONLY:
            options += ["--ro-bind", source, target]
        elif mount.mode is Mode.WRITABLE:
            options += ["--bind", source, target]
        elif mount.mode is Mode.EMPTY:
            options += [*tmpfs, target]
        elif mount.mode is Mode.THROWAWAY:
            # Not --tmp-overlay, whose tmpfs has no size and could take half of the memory.
            layers = cleanup.enter_context(scratch_folder())
            upper, work = layers / "upper", layers / "work"
            upper.mkdir()
            work.mkdir()
            options += ["--overlay-src", source, "--overlay", str(upper), str(work), target]
        elif os.path.isdir(source):
            options += ["--tmpfs", target]
            sealed.append(target)
        else:
            options += ["--ro-bind-data", share(b""), target]
    for link, destination in plan.links.items():
        options += ["--symlink", destination, str(link)]
    for path, text in plan.unmounted_files().items():
        options += ["--perms", "0644", "--file", share(text.encode()), str(path)]
    for target in sealed:
        options += ["--remount-ro", target]
    return options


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
            "seccomp": seccomp.for_namespaces(),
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
