"""Store traced program starts, writes and reads, up to fixed limits, with paths as in reports."""

import os
from collections import Counter
from collections.abc import Hashable
from pathlib import Path
from typing import Any

from frisk_core.model import Observation, Seen
from frisk_sandbox.plan import LaunchPlan, Mode

STRING_BYTES = 4096  # of one argument of a program
ARGV_BYTES = 32 * 1024  # of all its arguments
LINE_BYTES = 1024 * 1024  # strace spells each byte with four
PATH_BYTES = 16 * 1024  # repeated chdir calls can make a path grow without limit
SPAWNS = 2000
SPAWNS_PER_PROGRAM = 500
WRITES_PER_PLACE = 2000  # so that a flood in /tmp can't hide a write in the home
REPEATS = 50  # of one operation on one file by one program
READS = 2000
WAITING_BYTES = 16 * 1024 * 1024  # of calls by processes whose parent is not known yet
HOME_ENTRIES = 50_000
FILE_BYTES = 64 * 1024
CONTENT_BYTES = 8 * 1024 * 1024
START_SECONDS = 10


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
        """Return the path as reported (`~/x`, `./x`) and its area, such as "home" or "temp"."""
        for folder, place in self._innermost_first:
            if path == folder or path.startswith(folder + "/"):
                short = {"home": "~", "work": "."}.get(place, folder)
                return short + path[len(folder) :], place
        return path, "elsewhere"


def printable(text: str) -> str:
    """Escape any bytes that are not UTF-8, so that every report format can hold the text."""
    return os.fsencode(text).decode(errors="backslashreplace")


def is_device(path: str) -> bool:
    """Whether writing there stores nothing, as with /dev/null, a pipe or a thread's name."""
    if path.startswith(("/dev/shm/", "/proc/sys/")):
        return False
    return not path.startswith("/") or Path(path).parts[1:2] in (("dev",), ("proc",))


class TraceRecord:
    def __init__(self) -> None:
        self.spawns: list[Observation] = []
        self.writes: list[tuple[str, Observation]] = []  # each with its unescaped path
        self.reads: list[tuple[float, str, str]] = []
        self.gaps: dict[str, None] = {}
        self._counts: Counter[Hashable] = Counter()

    def gap(self, reason: str) -> None:
        self.gaps[reason] = None

    def spawn(self, at: float, path: str, argv: list[str], **data: Any) -> Observation | None:
        path = printable(path)
        if len(self.spawns) >= SPAWNS or not self._room(path, SPAWNS_PER_PROGRAM):
            self.gap(
                f"only the first {SPAWNS} starts of programs were kept, "
                f"and {SPAWNS_PER_PROGRAM} of any one"
            )
            return None
        kept, room = [], ARGV_BYTES
        for word in argv:
            if (room := room - len(word) - 1) < 0:
                self.gap(f"a program's arguments were cut at {ARGV_BYTES} bytes")
                break
            kept.append(printable(word))
        seen = Observation(Seen.SPAWN, path, data={"argv": kept, **data}, at=at)
        self.spawns.append(seen)
        return seen

    def withdraw(self, spawn: Observation) -> None:
        self.spawns = [other for other in self.spawns if other is not spawn]
        self._counts[spawn.subject] -= 1

    def write(self, at: float, path: str, operation: str, **data: Any) -> None:
        key, place = (path, operation, data["ok"], data["program"]), data["place"]
        if self._counts[key] >= REPEATS:
            return
        if not self._room(("writes", place), WRITES_PER_PLACE):
            self.gap(f"only the first {WRITES_PER_PLACE} writes were kept ({place})")
            return
        self._counts[key] += 1
        seen = Observation(Seen.WRITE, printable(path), operation, data=data, at=at)
        self.writes.append((path, seen))

    def read(self, at: float, path: str, program: str) -> None:
        if len(self.reads) >= READS:
            self.gap(f"the reading program is known only for the first {READS} reads")
        elif self._room((path, program), REPEATS):
            self.reads.append((at, printable(path), program))

    def _room(self, key: Hashable, limit: int) -> bool:
        if self._counts[key] >= limit:
            return False
        self._counts[key] += 1
        return True
