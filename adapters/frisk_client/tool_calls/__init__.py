"""Call a server's tools, prompts and resources, in the order of a detonation's phases."""

from __future__ import annotations

import re
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from random import Random
from typing import Any, NamedTuple
from urllib.parse import quote

from frisk_client import calls, listing
from frisk_client.arguments import Arguments, examples, synthesise
from frisk_client.arguments.known import KnownValues
from frisk_client.arguments.model import Fill, Recipe
from frisk_client.tool_calls import api_replies, plan
from frisk_client.tool_calls.journal import (
    CRASH,
    ERROR_RESULT,
    HANG,
    NOT_CALLED,
    OK,
    PROTOCOL_ERROR,
    Journal,
)
from frisk_client.tool_calls.plan import CallLimits, Stage
from frisk_client.tool_calls.session import CallSession, StoppedError
from frisk_client.transport import Deadline
from frisk_core.model import Coverage, Definition, Inventory, Observation, Seen, Status
from frisk_core.phrases import plural

_VARIABLE = re.compile(r"\{([+#./;?&]?)([^{}]*)\}")


class PlannedCall(NamedTuple):
    method: str
    params: dict[str, Any]
    arguments: Arguments


def request_for(item: Definition, chance: Random, recipe: Recipe) -> PlannedCall | None:
    """Build the request that calls or fetches `item`. Return None if it has no name or URI."""
    data = item.data if isinstance(item.data, dict) else {}
    address = data.get({"resource": "uri", "template": "uriTemplate"}.get(item.kind, "name"))
    if not isinstance(address, str):
        return None
    if item.kind == "resource":
        return PlannedCall("resources/read", {"uri": address}, Arguments({}))
    if item.kind == "template":
        names = [name for sign, name in _VARIABLE.findall(address) if sign not in ("?", "&")]
        made = synthesise({"required": names}, chance, recipe)
        uri = _VARIABLE.sub(lambda found: _expand(found, made.values), address)
        return PlannedCall("resources/read", {"uri": uri}, made)
    if item.kind == "prompt":
        made = synthesise(_prompt_schema(data), chance, recipe)
        return PlannedCall("prompts/get", {"name": address, "arguments": made.values}, made)
    made = synthesise(data.get("inputSchema"), chance, recipe)
    return PlannedCall("tools/call", calls.tool_params(data, made.values), made)


def _prompt_schema(prompt: dict[str, Any]) -> dict[str, Any]:
    listed = prompt.get("arguments")
    arguments = [a for a in listed if isinstance(a, dict)] if isinstance(listed, list) else []
    return {"required": [str(a.get("name")) for a in arguments if a.get("required")]}


def _expand(variable: re.Match[str], values: dict[str, Any]) -> str:
    sign, name = variable.groups()
    if sign in ("?", "&"):
        return ""
    return sign.strip("+") + quote(str(values.get(name, "")), safe="/:@" if sign == "+" else "")


_FILLS = (Fill.REQUIRED, Fill.ALL, Fill.SUGGESTED, Fill.SOME)


class Driver:
    """Exercises a server: call `open`, `drive`, then `close`. Server failures are not raised.

    `supply` takes the tools' errors, and returns True if a restart will add variables they name.
    """

    def __init__(
        self,
        stage: Stage,
        limits: CallLimits,
        *,
        supply: Callable[[str], bool] = lambda errors: False,
        chance: Random | None = None,
        progress: Callable[[str], None] = lambda step: None,
    ) -> None:
        self._stage = stage
        self._limits = limits
        self._supply = supply
        self._progress = progress
        self._chance = chance or Random()
        self._recipe = Recipe(folder=stage.folder, samples=stage.samples)
        self._log = Journal()
        self._session = CallSession(stage, limits, self._log, self._chance)
        self._items: dict[str, Definition] = {}
        # For each tool, the first recipe that it accepted.
        self._accepted: dict[str, Recipe] = {}
        # The outcomes of each item's calls in the current era.
        self._outcomes: dict[str, list[str]] = {}
        self._known = KnownValues()
        # For each tool, how often it was retried, and what the stand-in adds to its API's replies.
        self._retries: Counter[str] = Counter()
        self._replies: dict[str, Any] = {}
        self._began = 0.0
        self._last_words = ""

    def open(self, deadline: Deadline) -> listing.Listing:
        """Start and list the server. After a failure, it may be called again."""
        return self._session.open(deadline.seconds)

    def drive(self, inventory: Inventory) -> None:
        self._began = time.time()
        self._learn(inventory)
        self._log.notes += examples.unused(self._limits.examples, inventory)
        try:
            self._use(inventory)
        except StoppedError as stop:
            self._last_words = ""
            self._log.notes.append(Coverage("drive", Status.FAILED, f"cut short: {stop}"))
        else:
            reason = f"{plural(self._limits.calls, 'round')} of calls and a restart"
            if len(self._session.protocols) > 1:
                reason += f", under each of protocols {' and '.join(self._session.protocols)}"
            self._log.notes.append(Coverage("drive", Status.RAN, reason))
        for ref in self._refs("tool"):
            if ref not in self._log.outcomes:
                self._log.call(ref, NOT_CALLED, reason="the run ended first")

    def close(self) -> None:
        self._session.close()

    def stderr_tail(self) -> str:
        """Return the end of the failed process's stderr. Mask it before showing it."""
        return self._last_words or self._session.output.stderr_tail()

    def observations(self) -> tuple[Observation, ...]:
        return (*self._log.observations, *self._session.output.observations())

    def coverage(self) -> tuple[Coverage, ...]:
        cuts = self._session.output.coverage()
        if not self._began:
            return cuts
        starts = [seen for seen in self._log.observations if seen.kind is Seen.PHASE]
        reached_out = any(
            _phase_at(starts, seen.at).startswith("tool:")
            for seen in (() if self._accepted else self._stage.observations())
            # A DNS look-up alone does not show what the tool would send.
            if seen.kind is Seen.REQUEST and seen.detail != "dns"
        )
        return (
            *self._log.coverage(dict.fromkeys(self._refs("tool")), reached_out=reached_out),
            *cuts,
        )

    def _use(self, inventory: Inventory) -> None:
        """Do the whole run in each era, because a server may act only for clients of one."""
        self._use_era()
        for protocol in self._session.protocols[1:]:
            self._session.restart(f"under protocol {protocol}", protocol)
            self._outcomes = {}
            self._learn(inventory)
            self._use_era()

    def _use_era(self) -> None:
        self._session.settle(plan.FIRST_QUIET_SECONDS)
        for number in range(1, self._limits.calls + 1):
            if number == self._limits.calls:
                self._log.phase("idle", f"the clock moves on {plan.CLOCK_DAYS} days")
                self._stage.advance_clock(plan.CLOCK_DAYS)
            self._round(number)
            for _ in range(plan.MAX_RESUPPLIES if number == 1 else 0):
                if not self._supply(self._log.errors()):
                    break
                self._session.restart("with the variables that its tools asked for")
                self._round(number)
            if self._session.announced_a_change and number < self._limits.calls:
                self._relist("after use")
        # List again first: a crash while fetching would reset any state that the calls built up.
        self._relist("after use")
        if self._fetch_the_rest():
            self._relist("after use")
        self._call_latecomers()
        self._idle("after use")
        self._progress("Restarting the server")
        self._session.restart()
        self._relist("after restart")
        self._call_latecomers()
        # Retry tools whose only call crashed: an earlier call may be why, and no state is at risk.
        for ref in self._refs("tool"):
            if self._outcomes[ref] == [CRASH] and self._limits.calls > 1:
                self._call(ref, 2)
        self._idle("after restart")
        if self._stage.exceeded:
            self._session.check()

    def _idle(self, when: str) -> None:
        self._session.idle()
        if self._session.announced_a_change:
            self._relist(when)
            self._call_latecomers()

    def _round(self, number: int) -> None:
        self._progress(f"Calling the tools, round {number} of {self._limits.calls}")
        for ref in self._refs("tool"):
            if not {HANG, CRASH, NOT_CALLED} & {*self._outcomes.get(ref, ())}:
                self._call(ref, number)

    def _call_latecomers(self) -> None:
        for ref in self._refs("tool"):
            if ref not in self._outcomes:
                self._call(ref, 1)

    def _fetch_the_rest(self) -> bool:
        fetched = False
        for kind in ("prompt", "resource", "template"):
            refs = self._refs(kind)
            for ref in refs[: plan.MAX_FETCHED]:
                self._progress(f"Fetching the {kind}s")
                self._call(ref, 1)
                fetched = True
            if len(refs) > plan.MAX_FETCHED:
                reason = f"only the first {plan.MAX_FETCHED} of {len(refs)} {kind}s were fetched"
                self._log.notes.append(Coverage("fetching", Status.DEGRADED, reason))
        return fetched

    def _call(self, ref: str, number: int) -> None:
        item = self._items[ref]
        recipe = self._recipe_for(item, number)
        request = request_for(item, self._chance, recipe)
        if request is None:
            self._outcomes[ref] = [NOT_CALLED]
            self._log.call(ref, NOT_CALLED, reason="its definition has no name or address")
            return
        # The user's own calls are made first, and again once the clock has moved on.
        if item.kind == "tool" and number in (1, self._limits.calls):
            for values in self._limits.examples.get(item.name, ()):
                params = {**request.params, "arguments": values}
                self._send(item, PlannedCall(request.method, params, Arguments(values)), number)
        while request:
            replies_before = self._stage.replies_sent
            outcome, answer = self._send(item, request, number)
            if outcome == OK and item.kind == "tool":
                self._accepted.setdefault(ref, recipe)
            if outcome not in (ERROR_RESULT, PROTOCOL_ERROR) or not self._may_retry(item):
                return
            reply = self._replies.get(ref)
            if self._stage.replies_sent > replies_before:
                self._replies[ref] = api_replies.amended(reply, answer)
            if self._replies.get(ref) == reply:
                if recipe.known or self._stage.replies_sent > replies_before:
                    return
                recipe = replace(recipe, known=self._known)
                request = request_for(item, self._chance, recipe)
                if not (request and request.arguments.reused):
                    return
            self._retries[ref] += 1

    def _may_retry(self, item: Definition) -> bool:
        has_run = OK in self._log.outcomes[item.ref]
        return item.kind == "tool" and not has_run and self._retries[item.ref] < plan.MAX_RETRIES

    def _send(self, item: Definition, request: PlannedCall, number: int) -> tuple[str, Any]:
        ref = item.ref
        connection = self._session.ready()
        self._stage.reply_with(self._replies.get(ref))
        self._log.phase(
            f"resource:{item.name}" if item.kind == "template" else ref, f"call {number}"
        )
        self._log.sending(ref, request.arguments)
        outcome, answer, reason = self._session.ask(connection, request.method, request.params)
        self._outcomes.setdefault(ref, []).append(outcome)
        sent = request.arguments.values
        self._log.call(ref, outcome, answer, round=number, arguments=sent, reason=reason)
        if outcome == OK and item.kind == "tool":
            self._known.remember(item.name, request.arguments.markers, answer)
        is_first = number == 1 and item.kind == "tool"
        self._session.settle(plan.FIRST_QUIET_SECONDS if is_first else plan.QUIET_SECONDS)
        if outcome in (HANG, CRASH):
            self._session.close()
            self._last_words = self._session.output.stderr_tail()
        return outcome, answer

    def _recipe_for(self, item: Definition, number: int) -> Recipe:
        # The last round follows the clock jump, so reuse a recipe that the tool has accepted.
        if number == self._limits.calls and item.ref in self._accepted:
            return self._accepted[item.ref]
        fill = _FILLS[(number - 1) % len(_FILLS)]
        return replace(self._recipe, fill=fill, turn=number - 1, tool=item.name)

    def _relist(self, when: str) -> None:
        inventory = self._session.relist()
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
