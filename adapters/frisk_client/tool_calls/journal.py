"""Record each call to a server as an observation, and summarise the calls as coverage."""

from __future__ import annotations

import json
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from frisk_client.arguments import Arguments
from frisk_client.stdio import Capture
from frisk_client.tool_calls import plan
from frisk_core.model import Coverage, Observation, Seen, Status
from frisk_core.phrases import first_few

OK, ERROR_RESULT, PROTOCOL_ERROR = "ok", "error-result", "protocol-error"
HANG, CRASH, NOT_CALLED = "hang", "crash", "not-called"

_ERROR_CHARS = 500
_MAX_NAMED = 12
_MAX_NAME_CHARS = 100
_SHORTFALLS = {
    NOT_CALLED: "not called",
    HANG: "hung",
    CRASH: "crashed the server",
    ERROR_RESULT: "gave only errors",
}


class Journal:
    def __init__(self) -> None:
        self.observations: list[Observation] = []
        self.notes: list[Coverage] = []
        # The outcomes of each item's calls, in order.
        self.outcomes: dict[str, list[str]] = {}
        self._misfits: dict[str, str] = {}
        self._cut: dict[str, None] = {}
        self._kept_bytes = 0
        self._questions = 0

    def add(self, kind: Seen, subject: str, detail: str = "", value: str = "", **data: Any) -> None:
        seen = Observation(kind, subject, detail, value=value, data=data, at=time.time())
        self.observations.append(seen)

    def phase(self, name: str, detail: str = "") -> None:
        self.add(Seen.PHASE, name, detail)

    def sending(self, item: str, arguments: Arguments) -> None:
        for path, marker, sent in arguments.markers:
            self.add(Seen.ARGUMENT, item, path, marker, sent=sent)
        if arguments.problem:
            self._misfits[item] = arguments.problem

    def call(self, item: str, outcome: str, answer: Any = None, **data: Any) -> None:
        self.outcomes.setdefault(item, []).append(outcome)
        text = "" if answer is None else self._kept(item, answer)
        self.add(Seen.CALL, item, outcome, text, **{"round": 0, "arguments": {}, **data})

    def errors(self) -> str:
        """Return the first 500 characters of each distinct error reply, joined by newlines."""
        failed = (s for s in self.observations if s.detail in (ERROR_RESULT, PROTOCOL_ERROR))
        texts = dict.fromkeys(str(s.value[:_ERROR_CHARS]) for s in failed if s.kind is Seen.CALL)
        return "\n".join(texts).replace("\\n", "\n")

    def question(self, method: str, params: Any) -> None:
        """Record a sampling or elicitation request, which could carry stolen data."""
        self._questions += 1
        if self._questions <= plan.MAX_QUESTIONS:
            channel = f"{method.partition('/')[0]} request"
            self.add(Seen.OUTPUT, channel, value=self._kept(channel, params))

    def coverage(self, tools: Collection[str], *, reached_out: bool) -> Iterator[Coverage]:
        """Yield coverage. `reached_out` means a tool made a request, so errors are expected."""
        yield self._tools_ran(tools, reached_out)
        for problem in dict.fromkeys(self._misfits.values()):
            items = _named([item for item, its in self._misfits.items() if its == problem])
            yield Coverage("arguments", Status.DEGRADED, f"{problem}, so they are a guess: {items}")
        if unanswered := [
            item
            for item, outcomes in self.outcomes.items()
            if item not in tools and {HANG, CRASH, NOT_CALLED} & {*outcomes}
        ]:
            yield Coverage("fetching", Status.DEGRADED, f"no answer from {_named(unanswered)}")
        if self._cut:
            reason = f"too long to keep whole, so the middle was dropped: {_named([*self._cut])}"
            yield Coverage("answers", Status.DEGRADED, reason)
        yield from self.notes

    def _tools_ran(self, tools: Collection[str], reached_out: bool) -> Coverage:
        if not tools:
            return Coverage("tools-ran", Status.SKIPPED, "the server listed no tools")
        ran = sum(OK in self.outcomes.get(tool, ()) for tool in tools)
        short: dict[str, list[str]] = {}
        for tool in tools:
            if shortfall := _shortfall(self.outcomes.get(tool, [NOT_CALLED])):
                short.setdefault(shortfall, []).append(tool.removeprefix("tool:"))
        parts = [f"{ran} of {len(tools)} tools really ran"]
        parts += (
            f"{said}: {_named(short[key])}" for key, said in _SHORTFALLS.items() if key in short
        )
        if ran or (reached_out and ERROR_RESULT in short):
            return Coverage("tools-ran", Status.DEGRADED if short else Status.RAN, "; ".join(parts))
        advice = "If it needs a setting or a folder, give it with --env or --mount."
        return Coverage("tools-ran", Status.FAILED, f"{'; '.join(parts)}. {advice}")

    def _kept(self, item: str, answer: Any) -> str:
        is_full = self._kept_bytes > plan.MAX_ALL_ANSWERS_BYTES
        capture = Capture(plan.LATE_ANSWER_BYTES if is_full else plan.MAX_ANSWER_BYTES)
        capture.add(json.dumps(answer).encode())
        if capture.dropped:
            self._cut[item] = None
        self._kept_bytes += capture.total - capture.dropped
        return capture.kept().decode()


def _shortfall(outcomes: Iterable[str]) -> str:
    had = set(outcomes)
    worst = next((outcome for outcome in (NOT_CALLED, HANG, CRASH) if outcome in had), "")
    return worst or ("" if OK in had else ERROR_RESULT)


def _named(names: Sequence[str]) -> str:
    # Omit a long name rather than truncate it: masking would not recognise half of a secret.
    shown = [name if len(name) <= _MAX_NAME_CHARS else "(a long name)" for name in names]
    return first_few(shown, _MAX_NAMED)
