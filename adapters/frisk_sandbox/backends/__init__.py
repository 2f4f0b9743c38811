"""Choose a back end to run a launch plan, or explain why none works on this machine."""

import shutil
import sys
import threading
from collections.abc import Collection
from pathlib import Path

from frisk_core.model import FriskError
from frisk_sandbox.backends.base import Backend
from frisk_sandbox.backends.landlock import Landlock
from frisk_sandbox.backends.linux import Bubblewrap, Namespaces
from frisk_sandbox.backends.seatbelt import Seatbelt
from frisk_sandbox.backends.unconfined import Unconfined
from frisk_sandbox.mounts import View, show_software
from frisk_sandbox.plan import LaunchPlan, SandboxError

# The back ends whose network the egress gate can join.
WITH_NAMESPACES = ("bwrap", "namespace")

_APPARMOR = (
    "AppArmor restricts unprivileged user namespaces here, as Ubuntu does from 24.04. "
    "Allow them for bubblewrap alone: `sudo apt install bubblewrap`, write "
    "`abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }` to "
    "/etc/apparmor.d/bwrap, and run `sudo apparmor_parser -r /etc/apparmor.d/bwrap`. "
    "On a throw-away machine such as a CI runner, "
    "`sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0` is enough."
)
# Each entry has a kernel setting, the value that blocks a sandbox, and advice on fixing it.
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
        return "Use Linux. On macOS, frisk can only list a server, and not inside another sandbox."
    for name, blocking, advice in _SETTINGS:
        try:
            if (root / "proc/sys" / name).read_text().strip() == blocking:
                return advice
        except OSError:
            continue
    if (root / ".dockerenv").exists() or (root / "run/.containerenv").exists():
        return _CONTAINER
    return "Install bubblewrap 0.8 or later, on a kernel that allows user namespaces."


_BACKENDS = {b.name: b for b in (Bubblewrap(), Namespaces(), Landlock(), Seatbelt(), Unconfined())}
_CONTAINERS = ("podman", "docker")
# Best first. "none" is never chosen unless it is asked for.
_SANDBOXES = {
    "linux": (*WITH_NAMESPACES, *_CONTAINERS, "landlock"),
    "darwin": ("seatbelt",),
}.get(sys.platform, ())

_working = {"none"}
_containers: dict[tuple[str, str | None], Backend] = {}
_trial_lock = threading.Lock()


def starts_servers() -> bool:
    """Whether this system can start a server at all. Even with no sandbox, that takes POSIX."""
    try:
        import resource  # noqa: F401
    except ImportError:
        return False
    return True


def require_starting_servers() -> None:
    if not starts_servers():
        raise SandboxError(
            "frisk can't start a server on this system. Run it in WSL 2 or on Linux. Here it can "
            "check a URL, a skill or a saved listing, and run `verify --no-run` and "
            "`audit --no-run`."
        )


def choose(name: str | None = None, image: str | None = None) -> Backend:
    """The named back end, or else the best one that works. `image` is for a container."""
    known = (*_BACKENDS, *_CONTAINERS)
    if name is not None and name not in known:
        raise FriskError(f"there is no back end {name!r}. Choose from {', '.join(known)}.")
    require_starting_servers()
    if name not in (None, "none", *_SANDBOXES):
        raise SandboxError(f"the {name} back end is not for this system. Let frisk choose one.")
    if name in _CONTAINERS:
        return _container(name, image)
    problems = []
    for candidate in (name,) if name else _SANDBOXES:
        try:
            return _container(candidate, image) if candidate in _CONTAINERS else _native(candidate)
        except SandboxError as error:
            problems.append(f"{candidate}: {_problem(error)}")
    raise SandboxError(
        " ".join(["no sandbox is available.", *problems, how_to_get_a_sandbox()])
        + " To run a server that you trust without one, pass --no-sandbox."
    )


def diagnose() -> list[tuple[str, bool, str]]:
    """For each of this system's own sandboxes: its name, whether it works, and why not."""
    results = []
    for name in (name for name in _SANDBOXES if name not in _CONTAINERS and starts_servers()):
        problem = _trial(name)
        results.append((name, problem is None, problem or "started a test sandbox"))
    return results


def diagnose_containers(
    tried: Collection[str], image: str | None = None
) -> list[tuple[str, bool | None, str]]:
    """As `diagnose`. An engine not in `tried` is only looked for: asking it may wake a daemon."""
    results: list[tuple[str, bool | None, str]] = []
    for name in (name for name in _SANDBOXES if name in _CONTAINERS and starts_servers()):
        if not shutil.which(name):
            results.append((name, False, "not installed"))
        elif name not in tried:
            results.append((name, None, f"installed; `frisk doctor --backend {name}` tries it"))
        else:
            try:
                _container(name, image)
                results.append((name, True, "started a test container"))
            except SandboxError as error:
                results.append((name, False, _problem(error)))
    return results


def _native(name: str) -> Backend:
    with _trial_lock:
        if name not in _working and (problem := _trial(name)):
            raise SandboxError(problem)
        _working.add(name)
    return _BACKENDS[name]


def _container(name: str, image: str | None) -> Backend:
    from frisk_sandbox.backends.container import ENGINES, Container

    with _trial_lock:
        if (name, image) not in _containers:
            _containers[name, image] = Container(ENGINES[name], image)
        return _containers[name, image]


def _problem(error: SandboxError) -> str:
    return str(error).removesuffix(" Run `frisk doctor`.")


def _trial(name: str) -> str | None:
    """Start a real sandbox, which is the only reliable test. Return the error, or None."""
    view = View()
    show_software(view)
    mounts, links = view.finish()
    plan = LaunchPlan(("/bin/sh", "-c", ":"), {}, Path("/"), mounts, links=links)
    try:
        with _BACKENDS[name].spawn(plan) as process:
            process.kill()
    except SandboxError as error:
        return _problem(error)
    return None
