"""The order in which a server is used."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from random import Random

from frisk_client import listing
from frisk_client.arguments import Fill, Recipe
from frisk_client.driving import limits
from frisk_client.driving.journal import CRASH, HANG, NOT_CALLED, OK, Journal
from frisk_client.driving.line import Line, StoppedError
from frisk_client.driving.plan import Pace, Stage
from frisk_client.driving.requests import request_for
from frisk_core.model import Coverage, Definition, Inventory, Observation, Seen, Status
from frisk_core.phrases import plural

_FILLS = (Fill.REQUIRED, Fill.ALL, Fill.SUGGESTED, Fill.SOME)


class Driver:
    """Call `open`, then `drive`, then `close`. Nothing that a server does is raised.

    `supply` is shown the tools' errors, and says whether a new start would have what they ask for.
    """

    def __init__(
        self,
        stage: Stage,
        pace: Pace,
        *,
        supply: Callable[[str], bool] = lambda errors: False,
        chance: Random | None = None,
        progress: Callable[[str], None] = lambda step: None,
    ) -> None:
        self._stage = stage
        self._pace = pace
        self._supply = supply
        self._progress = progress
        self._chance = chance or Random()
        self._recipe = Recipe(folder=stage.folder, samples=stage.samples)
        self._log = Journal()
        self._line = Line(stage, pace, self._log, self._chance)
        self._items: dict[str, Definition] = {}
        # For each tool, the first recipe that it accepted.
        self._accepted: dict[str, Recipe] = {}
        self._began = 0.0
        self._last_words = ""

    def open(self, timeout: float) -> listing.Listing:
        """Start and list the server. After a failure, it may be called again."""
        return self._line.open(timeout)

    def drive(self, inventory: Inventory) -> None:
        self._began = time.time()
        self._learn(inventory)
        try:
            self._use()
        except StoppedError as stop:
            self._last_words = ""
            self._log.notes.append(Coverage("drive", Status.FAILED, f"cut short: {stop}"))
        else:
            reason = f"{plural(self._pace.calls, 'round')} of calls"
            self._log.notes.append(Coverage("drive", Status.RAN, f"{reason} and a restart"))
        for ref in self._refs("tool"):
            if ref not in self._log.outcomes:
                self._log.call(ref, NOT_CALLED, reason="the run ended first")

    def close(self) -> None:
        self._line.close()

    def stderr_tail(self) -> str:
        """The end of what the process that failed wrote. It is raw: mask it before showing it."""
        return self._last_words or self._line.output.stderr_tail()

    def observations(self) -> tuple[Observation, ...]:
        return (*self._log.observations, *self._line.output.observations())

    def coverage(self) -> tuple[Coverage, ...]:
        cuts = self._line.output.coverage()
        if not self._began:
            return cuts
        starts = [seen for seen in self._log.observations if seen.kind is Seen.PHASE]
        reached_out = any(
            _phase_at(starts, seen.at).startswith("tool:")
            for seen in (() if self._accepted else self._stage.observations())
            # A look-up alone shows nothing of what the tool would send.
            if seen.kind is Seen.REQUEST and seen.detail != "dns"
        )
        return (
            *self._log.coverage(dict.fromkeys(self._refs("tool")), reached_out=reached_out),
            *cuts,
        )

    def _use(self) -> None:
        self._line.settle(limits.FIRST_QUIET_SECONDS)
        for number in range(1, self._pace.calls + 1):
            if number == self._pace.calls:
                self._log.phase("idle", f"the clock moves on {limits.CLOCK_DAYS} days")
                self._stage.advance_clock(limits.CLOCK_DAYS)
            self._round(number)
            for _ in range(limits.MAX_RESUPPLIES if number == 1 else 0):
                if not self._supply(self._log.errors()):
                    break
                self._line.restart("with the variables that its tools asked for")
                self._round(number)
            if self._line.announced_a_change and number < self._pace.calls:
                self._relist("after use")
        # Before anything else can crash the server, and so make it forget that it was used.
        self._relist("after use")
        if self._fetch_the_rest():
            self._relist("after use")
        self._call_latecomers()
        self._idle("after use")
        self._progress("Restarting the server")
        self._line.restart()
        self._relist("after restart")
        self._call_latecomers()
        # A crash may have been an earlier call's doing. Now, another one costs no state.
        for ref in self._refs("tool"):
            if self._log.outcomes[ref] == [CRASH] and self._pace.calls > 1:
                self._call(ref, 2)
        self._idle("after restart")
        if self._stage.exceeded:
            self._line.check()

    def _idle(self, when: str) -> None:
        self._line.idle()
        if self._line.announced_a_change:
            self._relist(when)
            self._call_latecomers()

    def _round(self, number: int) -> None:
        self._progress(f"Calling the tools, round {number} of {self._pace.calls}")
        for ref in self._refs("tool"):
            if not {HANG, CRASH, NOT_CALLED} & {*self._log.outcomes.get(ref, ())}:
                self._call(ref, number)

    def _call_latecomers(self) -> None:
        for ref in self._refs("tool"):
            if ref not in self._log.outcomes:
                self._call(ref, 1)

    def _fetch_the_rest(self) -> bool:
        fetched = False
        for kind in ("prompt", "resource", "template"):
            refs = self._refs(kind)
            for ref in refs[: limits.MAX_FETCHED]:
                self._progress(f"Fetching the {kind}s")
                self._call(ref, 1)
                fetched = True
            if len(refs) > limits.MAX_FETCHED:
                reason = f"only the first {limits.MAX_FETCHED} of {len(refs)} {kind}s were fetched"
                self._log.notes.append(Coverage("fetching", Status.DEGRADED, reason))
        return fetched

    def _call(self, ref: str, number: int) -> None:
        item = self._items[ref]
        recipe = self._recipe_for(item, number)
        request = request_for(item, self._chance, recipe)
        if request is None:
            self._log.call(ref, NOT_CALLED, reason="its definition has no name or address")
            return
        connection = self._line.ready()
        self._log.phase(
            f"resource:{item.name}" if item.kind == "template" else ref, f"call {number}"
        )
        self._log.sending(ref, request.arguments)
        outcome, answer, reason = self._line.ask(connection, request.method, request.params)
        sent = request.arguments.values
        self._log.call(ref, outcome, answer, round=number, arguments=sent, reason=reason)
        if outcome == OK and item.kind == "tool":
            self._accepted.setdefault(ref, recipe)
        is_first = number == 1 and item.kind == "tool"
        self._line.settle(limits.FIRST_QUIET_SECONDS if is_first else limits.QUIET_SECONDS)
        if outcome in (HANG, CRASH):
            self._line.close()
            self._last_words = self._line.output.stderr_tail()

    def _recipe_for(self, item: Definition, number: int) -> Recipe:
        # The last round is the one after the clock moved, so it must not be wasted on an error.
        if number == self._pace.calls and item.ref in self._accepted:
            return self._accepted[item.ref]
        fill = _FILLS[(number - 1) % len(_FILLS)]
        return replace(self._recipe, fill=fill, turn=number - 1, tool=item.name)

    def _relist(self, when: str) -> None:
        inventory = self._line.relist()
        self._log.add(Seen.RELISTED, when, inventory=inventory)
        self._learn(inventory)
        for entry in inventory.coverage:
            note = Coverage("relist", entry.status, f"{when}, {entry.check}: {entry.reason}")
            if entry.status is Status.FAILED and note not in self._log.notes:
                self._log.notes.append(note)

    def _learn(self, inventory: Inventory) -> None:
        for era in (inventory, inventory.other_era or Inventory()):
            self._items.update((item.ref, item) for item in era.definitions())

    def _refs(self, kind: str) -> list[str]:
        return [ref for ref, item in self._items.items() if item.kind == kind]


def _phase_at(starts: Sequence[Observation], moment: float) -> str:
    return next((start.subject for start in reversed(starts) if start.at <= moment), "")
