"""What a trace keeps, within its limits."""

from collections import Counter
from collections.abc import Hashable
from typing import Any

from frisk_core.model import Observation, Seen
from frisk_sandbox.trace import limits
from frisk_sandbox.trace.places import printable


class Record:
    def __init__(self) -> None:
        self.spawns: list[Observation] = []
        self.writes: list[tuple[str, Observation]] = []  # each with its path's exact spelling
        self.reads: list[tuple[float, str, str]] = []
        self.gaps: dict[str, None] = {}
        self._counts: Counter[Hashable] = Counter()

    def gap(self, reason: str) -> None:
        self.gaps[reason] = None

    def spawn(self, at: float, path: str, argv: list[str], **data: Any) -> Observation | None:
        path = printable(path)
        if len(self.spawns) >= limits.SPAWNS or not self._room(path, limits.SPAWNS_PER_PROGRAM):
            self.gap(
                f"only the first {limits.SPAWNS} starts of programs were kept, "
                f"and {limits.SPAWNS_PER_PROGRAM} of any one"
            )
            return None
        kept, room = [], limits.ARGV_BYTES
        for word in argv:
            if (room := room - len(word) - 1) < 0:
                self.gap(f"a program's arguments were cut at {limits.ARGV_BYTES} bytes")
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
        if self._counts[key] >= limits.REPEATS:
            return
        if not self._room(("writes", place), limits.WRITES_PER_PLACE):
            self.gap(f"only the first {limits.WRITES_PER_PLACE} writes were kept ({place})")
            return
        self._counts[key] += 1
        seen = Observation(Seen.WRITE, printable(path), operation, data=data, at=at)
        self.writes.append((path, seen))

    def read(self, at: float, path: str, program: str) -> None:
        if len(self.reads) >= limits.READS:
            self.gap(f"the reading program is known only for the first {limits.READS} reads")
        elif self._room((path, program), limits.REPEATS):
            self.reads.append((at, printable(path), program))

    def _room(self, key: Hashable, limit: int) -> bool:
        if self._counts[key] >= limit:
            return False
        self._counts[key] += 1
        return True
