"""Carries out a plan on macOS, which can allow and deny paths but not mount them."""

from pathlib import Path

from frisk_sandbox.backends import process
from frisk_sandbox.backends.unconfined import Unconfined
from frisk_sandbox.plan import LaunchPlan, Mode

_BASE = """\
(version 1)
(deny default)
(allow process-fork process-exec)
(allow signal (target same-sandbox))
(deny process-info*)
(allow process-info* (target same-sandbox))
(allow sysctl-read
  (sysctl-name-prefix "hw." "machdep.cpu." "kern.os" "vm.")
  (sysctl-name "kern.version" "kern.hostname" "kern.argmax" "kern.boottime" "kern.usrstack64"
    "kern.maxfilesperproc" "kern.ngroups" "kern.secure_kernel" "sysctl.proc_translated"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow ipc-posix-sem)
(allow file-read* (literal "/" "/dev/random" "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null" "/dev/zero") (subpath "/dev/fd"))
"""


class Seatbelt(Unconfined):
    name = "seatbelt"

    def _confinement(self, plan: LaunchPlan, share: process.Share) -> list[str]:
        text, paths = profile(plan)
        parameters = [part for name, path in paths.items() for part in ("-D", f"{name}={path}")]
        return ["/usr/bin/sandbox-exec", *parameters, "-p", text]


def profile(plan: LaunchPlan) -> tuple[str, dict[str, Path]]:
    """The profile and its parameters. Paths are parameters, so none can be read as a rule.

    The last matching rule wins, so the order of the mounts carries over.
    """
    names: dict[Path, str] = {}

    def parameter(path: Path) -> str:
        return f'(param "{names.setdefault(path, f"P{len(names)}")}")'

    rules = [_BASE]
    passed_through = {plan.cwd, *plan.links}
    for mount in plan.mounts:
        passed_through.add(mount.target if mount.mode is Mode.EMPTY else mount.source)
        if mount.mode is Mode.EMPTY:
            continue
        place = f"(subpath {parameter(mount.source)})"
        if mount.mode is Mode.MASKED:
            rules.append(f"(deny file-read* file-write* {place})")
        elif mount.mode is Mode.WRITABLE:
            rules.append(f"(allow file-read* file-map-executable file-write* {place})")
            rules.append(f"(allow network-bind network-outbound {place})")
        else:
            rules.append(f"(allow file-read* file-map-executable {place})")
    # Resolving a path looks at each folder on the way, and getcwd opens the working folder.
    for path in sorted({step for end in passed_through for step in (end, *end.parents)}):
        rules.append(f"(allow file-read-metadata (literal {parameter(path)}))")
    rules.append(f"(allow file-read-data (literal {parameter(plan.cwd)}))")
    if plan.network:
        rules.append("(allow network* system-socket)")
    return "\n".join(rules), {name: path for path, name in names.items()}
