"""Call each tool with seeded bad input, and record the outcome of each call."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from frisk_client import calls
from frisk_client.arguments import Arguments
from frisk_client.arguments.examples import Examples, unused
from frisk_client.arguments.known import KnownValues
from frisk_client.arguments.model import Recipe
from frisk_client.fuzzing import values
from frisk_client.fuzzing.cases import Case, cases_for, expanded, valid_calls, written
from frisk_client.probing import CRASH, DENIED, HANG, RESULT, Caller, Connect, Probed
from frisk_client.transport import Deadline, ServerError
from frisk_core.model import Coverage, Definition, FriskError, Inventory, Observation, Seen, Status

_USUAL_FOLDER = "/tmp"


class _StoppedError(Exception):
    """The run can't go on. The message says why."""

    def __init__(self, reason: str, status: Status):
        super().__init__(reason)
        self.status = status


class _Sent(NamedTuple):
    tool: Definition
    case: Case
    # The index of its observation in `_Run.seen`.
    place: int


def fuzz(
    connect: Connect,
    inventory: Inventory,
    *,
    seed: int = 1,
    only: Collection[str] | None = None,
    folder: str = _USUAL_FOLDER,
    samples: tuple[str, ...] = (),
    examples: Examples | None = None,
    legacy: Connect | None = None,
    progress: Callable[[str], None] = lambda step: None,
    call_timeout: float = values.CALL_SECONDS,
    run_timeout: float = values.RUN_SECONDS,
) -> Probed:
    """Fuzz every tool, or those named in `only`. Server failures are recorded, not raised.

    `legacy` opens the older era of a server that speaks two. The tools that are listed only there
    are fuzzed there, and the others are called once, since a server may act only for its clients.
    """
    newest = _tools(inventory)
    tools = newest | _tools(inventory.other_era or Inventory())
    coverage = list(unused(examples or {}, inventory))
    if not tools:
        coverage.append(Coverage("fuzzing", Status.SKIPPED, "the server listed no tools"))
    if unknown := sorted(set(only or ()) - tools.keys()):
        reason = f"the server lists no tool named {', '.join(unknown)}; check the spelling"
        coverage.append(Coverage("fuzzing", Status.FAILED, reason))
    recipe = Recipe(folder=folder, samples=samples, known=KnownValues())
    run = _Run(seed, recipe, examples or {}, call_timeout, run_timeout)
    for opening, listed in ((connect, newest), (legacy, tools)):
        if opening is None:
            continue
        with closing(Caller(opening)) as run.caller:
            for number, tool in enumerate(listed.values(), 1):
                is_repeat = opening is legacy and tool.name in newest
                if only is not None and tool.name not in only:
                    run.note(tool, "skipped", "not named")
                elif not isinstance(tool.data, dict) or tool.data.get("name") != tool.name:
                    run.note(tool, "cut", "no name to call it by")
                else:
                    progress(f"Fuzzing tool {number} of {len(listed)}")
                    run.visit(tool, is_repeat=is_repeat)
            run.finish()
    if run.stop:
        coverage.append(Coverage("fuzzing", run.stop.status, f"cut short: {run.stop}"))
    for name in () if legacy else tools.keys() - newest.keys():
        run.note(tools[name], "cut", "listed only in the other protocol era")
    return Probed(tuple(run.seen), tuple(coverage))


def _tools(inventory: Inventory) -> dict[str, Definition]:
    return {item.name: item for item in inventory.definitions() if item.kind == "tool"}


class _Run:
    caller: Caller

    def __init__(self, seed: int, recipe: Recipe, examples: Examples, call: float, whole: float):
        self.seen: list[Observation] = []
        self.stop: _StoppedError | None = None
        self._seed = seed
        self._recipe = recipe
        self._examples = examples
        # Each tool's valid call, and the result of the latest call of any.
        self._valid: dict[str, Arguments] = {}
        self._result: Any = None
        self._call_seconds = call
        self._deadline = Deadline(whole)
        # The latest cases that the running server answered.
        self._answered: deque[_Sent] = deque(maxlen=values.CASES_PER_TOOL)

    def note(self, tool: Definition, detail: str, reason: str) -> None:
        note = Observation(Seen.FUZZ, tool.ref, detail, data={"reason": reason})
        if note not in self.seen:
            self.seen.append(note)

    def visit(self, tool: Definition, *, is_repeat: bool) -> None:
        """Fuzz a tool. If it has been fuzzed in another era, only make its valid call again."""
        try:
            if self.stop is None and not is_repeat:
                self._fuzz(tool)
            elif self.stop is None and tool.name in self._valid:
                self._send(tool, self._valid[tool.name].values)
        except _StoppedError as stop:
            self.stop = stop
        if self.stop and not is_repeat:
            self.note(tool, "cut", "the run ended first")

    def _fuzz(self, tool: Definition) -> None:
        start = len(self.seen)
        schema, recipe = tool.data.get("inputSchema"), replace(self._recipe, tool=tool.name)
        for least in valid_calls(schema, self._seed, recipe, self._examples.get(tool.name, ())):
            # Only the last of these tries is recorded.
            del self.seen[start:]
            if self._answered and self._answered[-1].place >= start:
                self._answered.pop()
            self._valid[tool.name] = least
            valid, *cases = cases_for(schema, self._seed, recipe, least)
            if (outcome := self._try(tool, valid)) not in ("error-result", "protocol-error"):
                break
        if outcome in (HANG, CRASH):
            del self._valid[tool.name]
            return self.note(tool, "cut", "valid input already hangs or crashes")
        if outcome == "accepted" and recipe.known:
            recipe.known.remember(tool.name, least.markers, self._result)
        for case in cases:
            if outcome == DENIED:
                break
            outcomes = Counter(seen.detail for seen in self.seen[start:])
            if (
                outcomes[CRASH] >= values.CRASHES_PER_TOOL
                or outcomes[HANG] >= values.HANGS_PER_TOOL
            ):
                return self.note(tool, "cut", "left after repeated crashes or hangs")
            outcome = self._try(tool, case)
        if outcome == DENIED:
            self.note(tool, "cut", "the server denied access or limited the rate")
        return None

    def finish(self) -> None:
        if self._answered and self.caller.dies_within(values.LATE_CRASH_SECONDS):
            tool = self._answered[-1].tool
            try:
                self._find_late_crashes(tool)
            except _StoppedError:
                self.note(tool, "stray", CRASH)
        self._answered.clear()

    def _try(self, tool: Definition, case: Case) -> str:
        first = self._send(tool, case.arguments)
        sent = _Sent(tool, case, len(self.seen))
        # Record the outcome before confirming it, because the server may fail to restart.
        self.seen.append(self._observation(tool, case, first))
        if first not in (HANG, CRASH):
            self._answered.append(sent)
        elif first == HANG and (case.kind == "valid" or "sets-a-wait" in case.traits):
            # These hangs don't count against the tool, so they aren't worth a second timeout.
            self._answered.clear()
        elif (again := self._send(tool, case.arguments)) == first:
            self._answered.clear()
            self._blame(sent, first, lambda: self._send(tool, case.control) == first)
        else:
            self.seen[sent.place] = self._observation(tool, case, again)
            self._answered.append(sent)
            if first == CRASH:
                self._find_late_crashes(tool)
            else:
                self.note(tool, "stray", first)
        return self.seen[sent.place].detail

    def _blame(self, sent: _Sent, outcome: str, control_fails: Callable[[], bool]) -> None:
        tool, case, place = sent
        self.seen[place] = self._observation(tool, case, outcome, repeated=True)
        if case.kind != "valid" and control_fails():
            valid = replace(case, arguments=case.control, invalid=False)
            self.seen[place] = self._observation(
                tool, valid, outcome, repeated=True, also_valid=True
            )

    def _find_late_crashes(self, during: Definition) -> None:
        """Resend the latest cases slowly, to find any that crash the server after it replies."""
        suspects = [*self._answered]
        self._answered.clear()
        self.caller.close()
        found = 0
        for sent in suspects:
            if found < values.CRASHES_PER_TOOL and self._dies_of(sent.tool, sent.case.arguments):
                found += 1
                self._blame(sent, CRASH, partial(self._dies_of, sent.tool, sent.case.control))
        if not found:
            self.note(during, "stray", CRASH)

    def _dies_of(self, tool: Definition, arguments: dict[str, Any]) -> bool:
        crashed = self._send(tool, arguments) == CRASH
        return crashed or self.caller.dies_within(values.LATE_CRASH_SECONDS)

    def _send(self, tool: Definition, arguments: dict[str, Any]) -> str:
        if not self._deadline.remaining:
            limit = f"the limit of {self._deadline.seconds:g} s was reached"
            raise _StoppedError(limit, Status.DEGRADED)
        if self.caller.starts > values.MAX_STARTS:
            limit = f"the server had to be restarted {values.MAX_STARTS} times"
            raise _StoppedError(limit, Status.DEGRADED)
        params = calls.tool_params(tool.data, expanded(arguments))
        try:
            schema = tool.data.get("inputSchema")
            reply = self.caller.ask("tools/call", params, self._call_seconds, schema)
        except (ServerError, FriskError) as error:
            raise _StoppedError(f"the server would not start: {error}", Status.FAILED) from error
        self._result = reply.result
        if reply.outcome != RESULT:
            return reply.outcome
        if not isinstance(reply.result, dict):
            return "protocol-error"
        refused = reply.result.get("isError") or reply.result.get("resultType") == "input_required"
        return "error-result" if refused else "accepted"

    def _observation(self, tool: Definition, case: Case, outcome: str, **more: bool) -> Observation:
        sent = written(case.arguments)
        # The folder's name and the server's ids may differ between runs, so record placeholders.
        if self._recipe.folder.rstrip("/") not in (_USUAL_FOLDER, ""):
            sent = sent.replace(f'"{self._recipe.folder}', '"$FOLDER')
        for known in self._valid.get(tool.name, Arguments({})).reused:
            sent = sent if known.marker else sent.replace(f'"{known.value}"', '"$ID"')
        data = {
            "kind": case.kind,
            "field": case.field,
            "invalid": case.invalid,
            "traits": case.traits,
            "seed": self._seed,
        }
        return Observation(Seen.FUZZ, tool.ref, outcome, value=sent, data=data | more)
