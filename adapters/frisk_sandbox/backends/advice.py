"""Says why this machine refuses a sandbox, and what to do about it."""

import sys
from pathlib import Path

_APPARMOR = (
    "AppArmor restricts unprivileged user namespaces here, as Ubuntu does from 24.04. "
    "Allow them for bubblewrap alone: `sudo apt install bubblewrap`, write "
    "`abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }` to "
    "/etc/apparmor.d/bwrap, and run `sudo apparmor_parser -r /etc/apparmor.d/bwrap`. "
    "On a throw-away machine such as a CI runner, "
    "`sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0` is enough."
)
# A kernel setting, the value that blocks a sandbox, and the way out.
_SETTINGS = (
    ("kernel/apparmor_restrict_unprivileged_userns", "1", _APPARMOR),
    (
        "kernel/unprivileged_userns_clone",
        "0",
        "User namespaces are for root only here: "
        "run `sudo sysctl -w kernel.unprivileged_userns_clone=1`.",
    ),
    (
        "user/max_user_namespaces",
        "0",
        "User namespaces are turned off here: run `sudo sysctl -w user.max_user_namespaces=15000`.",
    ),
)
_CONTAINER = (
    "This is a container, and it may forbid namespaces. Run frisk on the host, or start Docker "
    "with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined "
    "--security-opt systempaths=unconfined`."
)


def how_to_get_a_sandbox(root: Path = Path("/")) -> str:
    if sys.platform != "linux":
        return "frisk has a sandbox for Linux and macOS, and can't start one inside another."
    for name, blocking, advice in _SETTINGS:
        try:
            if (root / "proc/sys" / name).read_text().strip() == blocking:
                return advice
        except OSError:
            continue
    if (root / ".dockerenv").exists() or (root / "run/.containerenv").exists():
        return _CONTAINER
    return "Install bubblewrap 0.8 or later, on a kernel that allows user namespaces."
