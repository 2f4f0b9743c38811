"""Names a path as a report does."""

import os
from pathlib import Path

from frisk_sandbox.plan import LaunchPlan, Mode

_TEMPORARY = ("/tmp", "/var/tmp", "/dev/shm")


class Places:
    def __init__(self, plan: LaunchPlan) -> None:
        places = dict.fromkeys(_TEMPORARY, "temp")
        places[str(plan.cwd)] = "work"
        places |= {str(m.target): "package" for m in plan.mounts if m.mode is Mode.THROWAWAY}
        places[plan.env.get("HOME", "/")] = "home"
        places.pop("/", None)
        self._innermost_first = sorted(places.items(), key=lambda entry: -len(entry[0]))

    def name(self, path: str) -> tuple[str, str]:
        """The path's spelling and its place."""
        for folder, place in self._innermost_first:
            if path == folder or path.startswith(folder + "/"):
                short = {"home": "~", "work": "."}.get(place, folder)
                return short + path[len(folder) :], place
        return path, "elsewhere"


def printable(text: str) -> str:
    """With bytes that are not UTF-8 spelled out, so that any report can hold it."""
    return os.fsencode(text).decode(errors="backslashreplace")


def is_device(path: str) -> bool:
    """Whether writing there stores nothing, as with /dev/null, a pipe or a thread's name."""
    if path.startswith(("/dev/shm/", "/proc/sys/")):
        return False
    return not path.startswith("/") or Path(path).parts[1:2] in (("dev",), ("proc",))
