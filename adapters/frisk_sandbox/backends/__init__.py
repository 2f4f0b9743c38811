"""The ways to carry out a launch plan, and the choice between them."""

import sys
import threading
from pathlib import Path

from frisk_core.model import FriskError
from frisk_sandbox.backends.advice import how_to_get_a_sandbox
from frisk_sandbox.backends.base import Backend
from frisk_sandbox.backends.bwrap import Bubblewrap
from frisk_sandbox.backends.namespace import Namespaces
from frisk_sandbox.backends.seatbelt import Seatbelt
from frisk_sandbox.backends.unconfined import Unconfined
from frisk_sandbox.mounts.system import show_software
from frisk_sandbox.mounts.view import View
from frisk_sandbox.plan import LaunchPlan, SandboxError

__all__ = ["Backend", "choose", "diagnose"]

_BACKENDS = {b.name: b for b in (Bubblewrap(), Namespaces(), Seatbelt(), Unconfined())}
# Best first. "none" is never chosen unless it is asked for.
_SANDBOXES = {"linux": ("bwrap", "namespace"), "darwin": ("seatbelt",)}.get(sys.platform, ())

_working = {"none"}
_trial_lock = threading.Lock()


def choose(name: str | None = None, image: str | None = None) -> Backend:
    """The named back end, or else the best one that works on this machine."""
    if name is not None and name not in _BACKENDS:
        raise FriskError(f"there is no back end {name!r}. Choose from {', '.join(_BACKENDS)}.")
    if name not in (None, "none", *_SANDBOXES):
        raise SandboxError(f"the {name} back end is not for this system. Let frisk choose one.")
    problems = []
    for candidate in (name,) if name else _SANDBOXES:
        with _trial_lock:
            problem = None if candidate in _working else _trial(candidate)
            if problem is None:
                _working.add(candidate)
                return _BACKENDS[candidate]
        problems.append(f"{candidate}: {problem}")
    raise SandboxError(
        " ".join(["no sandbox is available.", *problems, how_to_get_a_sandbox()])
        + " To run a server that you trust without one, pass --no-sandbox."
    )


def diagnose() -> list[tuple[str, bool, str]]:
    """For each of this system's sandboxes: its name, whether it works, and why not."""
    results = []
    for name in _SANDBOXES:
        problem = _trial(name)
        detail = f"{problem} {how_to_get_a_sandbox()}" if problem else "started a test sandbox"
        results.append((name, problem is None, detail))
    return results


def _trial(name: str) -> str | None:
    """Start a real sandbox, as nothing less shows that one works; return what went wrong."""
    view = View()
    show_software(view)
    mounts, links = view.finish()
    plan = LaunchPlan(("/bin/sh", "-c", ":"), {}, Path("/"), mounts, links=links)
    try:
        with _BACKENDS[name].spawn(plan) as process:
            process.kill()
    except SandboxError as error:
        return str(error).removesuffix(" Run `frisk doctor`.")
    return None
