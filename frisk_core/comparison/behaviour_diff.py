"""Compare two detonations, and flag differences that may come from the runs, not the update."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from frisk_core.comparison import NEW_BEHAVIOUR
from frisk_core.comparison.model import ADDED, BEHAVIOUR, REMOVED, Difference, Side
from frisk_core.detectors.evidence import shorten
from frisk_core.model import DETECTORS, Coverage, DriftClass, Severity, Status

# For each part of a profile: its label, and the kinds of timeline event that record it.
_PARTS = {
    "hosts": ("host", ("request",)),
    "request_fields": ("request field", ("request",)),
    "files": ("file", ("read", "write")),
    "programs": ("program", ("spawn",)),
}
_TRACED = ("files", "programs")
_TRACE = "trace"
_NOT_CUT_SHORT = {"tools-ran", DETECTORS["D14"], DETECTORS["D15"]}


def check(old: Side, new: Side) -> Iterator[Difference | Coverage]:
    if old.behaviour is None or new.behaviour is None or old.unreached or new.unreached:
        which = "only one version was" if old.behaviour or new.behaviour else "neither was"
        which = "a version did not run" if old.unreached or new.unreached else f"{which} detonated"
        yield Coverage(BEHAVIOUR, Status.SKIPPED, f"not compared: {which}")
        return
    gaps: list[str] = []
    for kind, side, other, name in ((ADDED, new, old, "old"), (REMOVED, old, new, "new")):
        assert side.behaviour
        assert other.behaviour
        doubts = Doubts(side, other, name)
        gaps += filter(None, [doubts.general, doubts.of_tools(doubts.lopsided)])
        is_gain = kind == ADDED
        for part, names in side.behaviour.profile.beyond(other.behaviour.profile).to_dict().items():
            for one in names:
                yield Difference(
                    BEHAVIOUR,
                    kind,
                    f"{_PARTS[part][0]} {one}",
                    NEW_BEHAVIOUR,
                    Severity.MEDIUM if is_gain else Severity.INFO,
                    DriftClass.PRIVILEGE_GAIN if is_gain else DriftClass.REMOVED,
                    doubt=doubts.about(part, one),
                )
    yield Coverage(BEHAVIOUR, Status.DEGRADED if gaps else Status.RAN, "; ".join(gaps))


class Doubts:
    """Why the `other` run, called `name`, may have missed something that `side`'s run showed."""

    def __init__(self, side: Side, other: Side, name: str) -> None:
        self._name = name
        self._untraced = any(
            c.check == _TRACE and c.status is not Status.RAN for c in other.coverage
        )
        self.is_detonated = side.behaviour is not None
        self.general = ""
        if other.behaviour is None:
            self.general = f"the {name} version was not detonated"
        elif other.failures - _NOT_CUT_SHORT:
            self.general = f"the {name} version's run was incomplete"
        theirs = {tool.item: tool for tool in other.behaviour.tools} if other.behaviour else {}
        # Tools in both versions that ran less in `other`. Added or removed tools raise no doubt.
        self.lopsided = {
            tool.item
            for tool in (side.behaviour.tools if side.behaviour else ())
            if (twin := theirs.get(tool.item)) and (tool.ran > twin.ran or tool.calls > twin.calls)
        }
        self._said: dict[str, dict[str, str]] = defaultdict(lambda: defaultdict(str))
        for event in side.behaviour.timeline if side.behaviour and self.lopsided else ():
            self._said[event.kind][event.phase] += f"{event.text}\n"

    def about(self, part: str, entry: str) -> str:
        if self.general:
            return self.general
        if part in _TRACED and self._untraced:
            return f"the {self._name} version's run was not fully traced"
        # Profiles name no tools, so use the timeline to see if a `lopsided` tool caused the entry.
        sign = entry.partition(" ")[2 if part == "files" else 0]
        phases = {
            phase
            for kind in _PARTS[part][1]
            for phase, text in self._said[kind].items()
            if sign in text
        }
        return self.of_tools(phases & self.lopsided if phases else self.lopsided)

    def of_tools(self, items: set[str]) -> str:
        names = shorten(", ".join(sorted(item.removeprefix("tool:") for item in items)), 160)
        return names and f"{names} did not run, or ran less, in the {self._name} version"
