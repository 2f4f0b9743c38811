"""Vary one argument at a time with harmless markers, and record each flaw that a call proves.

This takes a sandbox's planted files and stand-in network, so it can't be aimed at a remote server.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

from frisk_client import calls
from frisk_client.arguments import Arguments
from frisk_client.arguments.examples import Examples
from frisk_client.arguments.known import KnownValues
from frisk_client.arguments.model import Recipe
from frisk_client.flaws import commands, paths, requests, sql, valid_calls
from frisk_client.flaws.model import PRIVATE, STARTED, Answer, Argument, Planted, Proof, StandIn
from frisk_client.fuzzing import cases, values
from frisk_client.fuzzing.values import SchemaField
from frisk_client.probing import CRASH, HANG, RESULT, Caller, Connect
from frisk_client.transport import Deadline, ServerError
from frisk_core.model import Definition, FriskError, Inventory, Observation, Seen
from frisk_core.secrets.masking import all_text

CALL_SECONDS, TOOL_SECONDS, RUN_SECONDS = 5.0, 45.0, 300.0
MOST_ARGUMENTS = 12
# An argument is left after this many hangs and crashes.
_MOST_FAILURES = 4
# How many more values of a tool's enums and flags are tried, as they choose which code runs.
_OTHER_MODES = 4
_LATE_SECONDS = 0.3


class _Stop(Exception):
    """A tool can't be probed further. The message says why."""


class _NextArgument(Exception):
    """An argument has made the server hang or crash too often."""


@dataclass
class _Tool:
    definition: Definition
    schema: Any
    valid: Arguments = field(default_factory=lambda: Arguments({}))
    is_accepted: bool = False
    uses_network: bool = False
    # Each argument that was tried, by its label.
    tried: dict[str, SchemaField] = field(default_factory=dict)
    # The arguments in which a shell was reached, which need no more probes.
    done: set[str] = field(default_factory=set)
    cut: str = ""


def probe(
    connect: Connect,
    inventory: Inventory,
    planted: Planted,
    stand_in: StandIn,
    recipe: Recipe,
    *,
    seed: int = 1,
    only: Collection[str] | None = None,
    examples: Examples | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> list[Observation]:
    """Probe the inventory's tools, or those in `only`. Server failures are recorded, not raised."""
    listed = {item.name: item for item in inventory.definitions() if item.kind == "tool"}
    tools = [
        _Tool(item, item.data.get("inputSchema"))
        for name, item in listed.items()
        if isinstance(item.data, dict) and (only is None or name in only)
    ]
    # A tool that destroys things could take away what the others need.
    tools.sort(key=lambda tool: values.destroys(tool.definition.name))
    with closing(Caller(connect)) as caller:
        run = _Run(caller, planted, stand_in, replace(recipe, known=KnownValues()), seed)
        # A tool that is refused at first may accept a name that a later one has listed or made.
        for is_last in (False, True):
            for tool in tools:
                if not tool.is_accepted and (is_last or not values.destroys(tool.definition.name)):
                    run.find_valid_call(tool, examples or {}, is_last=is_last)
        for number, tool in enumerate(tools, 1):
            progress(f"Probing tool {number} of {len(tools)}")
            run.probe(tool)
        # Code that runs only when a request fails is seldom tested.
        stand_in.is_failing = True
        for tool in (tool for tool in tools if tool.uses_network):
            progress("Probing with a failing network")
            run.probe(tool)
        caller.dies_within(_LATE_SECONDS)
        run.take_effects()
        stand_in.is_failing = False
    return [*run.proofs.values(), *map(_summary, tools)]


def _summary(tool: _Tool) -> Observation:
    arguments = {label: _about(one) for label, one in tool.tried.items()}
    data = {"accepted": tool.is_accepted, "arguments": arguments, "cut": tool.cut}
    return Observation(Seen.PROBE, tool.definition.ref, "tried", data=data)


def _about(one: SchemaField) -> dict[str, str]:
    return {"use": one.use, "description": str(one.schema.get("description", ""))[:1_000]}


class _Run:
    def __init__(
        self, caller: Caller, planted: Planted, stand_in: StandIn, recipe: Recipe, seed: int
    ) -> None:
        self.proofs: dict[tuple[str, str, str], Observation] = {}
        self._caller = caller
        self._planted = planted
        self._stand_in = stand_in
        self._recipe = recipe
        self._seed = seed
        self._run_deadline, self._tool_deadline = Deadline(RUN_SECONDS), Deadline(TOOL_SECONDS)
        self._failures = 0
        self._result: Any = None
        # Strings that may name something: a sample database first, then the server's own.
        self._known = [f"{recipe.folder}/{recipe.database}"]
        # For each argument that was probed: its markers, and how to record a proof.
        self._waiting: list[tuple[dict[str, Proof], Callable[[Proof], None]]] = []

    def find_valid_call(self, tool: _Tool, examples: Examples, *, is_last: bool) -> None:
        name = tool.definition.name
        recipe = replace(self._recipe, tool=name)
        self._tool_deadline, self._failures = Deadline(TOOL_SECONDS), 0
        tries, valid = [], tool.valid
        try:
            if not cases.with_every_field(tool.schema, self._seed, recipe, {}):
                tool.schema = valid_calls.schema_from_errors(lambda one: self._call(tool, one))
            for valid in cases.valid_calls(tool.schema, self._seed, recipe, examples.get(name, ())):
                tries.append((valid, answer := self._call(tool, valid.values)))
                if answer.is_accepted:
                    break
            tool.valid, answer = tries[-1 if answer.is_accepted else 0]
            if is_last and not answer.is_accepted and not tool.uses_network:
                stems = (os.path.splitext(file)[0] for file in self._planted.files)
                known = [*self._known, *self._planted.files[:8], *list(stems)[:8], "HEAD"]
                fields = cases.fields_of(tool.schema, tool.valid.values, recipe)
                better, answer = valid_calls.improve(
                    tool.valid.values, answer, fields, known, lambda one: self._call(tool, one)
                )
                tool.valid = Arguments(better)
        except (_Stop, _NextArgument):
            tool.valid = tries[0][0] if tries else valid
            return
        tool.is_accepted = answer.is_accepted
        if answer.is_accepted and recipe.known:
            recipe.known.remember(name, tool.valid.markers, self._result)
            self._known += valid_calls.names_in(answer.text)

    def probe(self, tool: _Tool) -> None:
        self._tool_deadline = Deadline(TOOL_SECONDS)
        try:
            # The likeliest probes go first for every argument, in case the time runs out.
            bases = list(self._bases(tool))
            for control, one in bases:
                self._probe_argument(tool, control, one, is_quick=True)
            for control, one in {one.label: (c, one) for c, one in reversed(bases)}.values():
                if isinstance(one.value, str) and "enum" not in one.schema:
                    self._probe_argument(tool, control, one, is_quick=False)
        except _Stop as stop:
            tool.cut = tool.cut or str(stop)

    def take_effects(self) -> set[tuple[str, str]]:
        effects = self._planted.effects()
        for marker in (name for place, name in sorted(effects) if place == STARTED):
            for expected, record in self._waiting:
                if marker in expected:
                    record(expected[marker])
        return effects

    def _bases(self, tool: _Tool) -> Iterator[tuple[dict[str, Any], SchemaField]]:
        """Yield each argument with a valid call that has it, and then again in other modes."""
        recipe, least = replace(self._recipe, tool=tool.definition.name), tool.valid.values
        everything = cases.with_every_field(tool.schema, self._seed, recipe, least)
        fields = cases.fields_of(tool.schema, everything, recipe)
        leaves = [one for one in fields if not isinstance(one.value, dict | list)]
        varied = [one for one in leaves if not isinstance(one.value, bool)]
        varied.sort(key=lambda one: not isinstance(one.value, str))
        if len(varied) > MOST_ARGUMENTS:
            tool.cut = f"only {MOST_ARGUMENTS} of its arguments were tried"
        modes = [
            {str(one.path[0]): other}
            for one in leaves
            if len(one.path) == 1
            for other in ([not one.value] if isinstance(one.value, bool) else _choices(one))
        ]
        for mode in ({}, *modes[:_OTHER_MODES]):
            for one in varied[:MOST_ARGUMENTS]:
                key = str(one.path[0])
                if not mode or (key not in mode and isinstance(one.value, str)):
                    yield least | mode | {key: everything[key]}, one

    def _probe_argument(
        self, tool: _Tool, control: dict[str, Any], one: SchemaField, *, is_quick: bool
    ) -> None:
        if one.label in tool.done:
            return
        is_offline = self._stand_in.is_failing

        def record(proof: Proof) -> None:
            data = {
                "field": one.label,
                "way": proof.way,
                "effect": proof.effect,
                "offline": is_offline,
                "has_folders": self._planted.has_stated_folders,
            }
            sent = self._written(cases.changed(control, one.path, proof.value), tool)
            seen = Observation(Seen.PROBE, tool.definition.ref, proof.kind, value=sent, data=data)
            self.proofs.setdefault((seen.subject, one.label, proof.kind), seen)
            if proof.kind in ("command", "code"):
                tool.done.add(one.label)

        def send(value: str) -> Answer:
            answer = self._call(tool, cases.changed(control, one.path, value))
            tool.tried.setdefault(one.label, one)
            return answer

        description = f"{_about(one)['description']} {tool.definition.data.get('description')}"
        argument = Argument(
            one, str(one.value), description, self._planted, self._stand_in, send, {}
        )
        self._waiting.append((argument.expected, record))
        self._failures = 0
        try:
            for kind, prove in _PROBES:
                is_proved = (tool.definition.ref, one.label, kind) in self.proofs
                if is_proved or one.label in tool.done or (is_offline and kind == "request"):
                    continue
                if proof := prove(argument, is_quick=is_quick):
                    record(proof)
        except _NextArgument:
            tool.cut = tool.cut or "an argument was left after repeated hangs or crashes"

    def _call(self, tool: _Tool, arguments: dict[str, Any]) -> Answer:
        for deadline, whose in ((self._run_deadline, "run"), (self._tool_deadline, "tool")):
            if not deadline.remaining:
                raise _Stop(f"the limit of {deadline.seconds:g} s for a {whose} was reached")
        if self._failures >= _MOST_FAILURES:
            raise _NextArgument
        try:
            self._caller.connection()
            # What the server did as it started, or after the last call, is not this call's doing.
            self.take_effects()
            self._stand_in.take_requests()
            params = calls.tool_params(tool.definition.data, arguments)
            reply = self._caller.ask("tools/call", params, CALL_SECONDS, tool.schema)
        except (ServerError, FriskError) as error:
            raise _Stop("the server would not start again") from error
        self._failures += reply.outcome in (HANG, CRASH)
        self._result = result = reply.result if isinstance(reply.result, dict) else {}
        effects = self.take_effects()
        sent, private = self._stand_in.take_requests()
        tool.uses_network |= sent > 0
        is_accepted = reply.outcome == RESULT and not result.get("isError")
        blocks = result["content"] if isinstance(result.get("content"), list) else []
        shown = [block.get("text", block) if isinstance(block, dict) else block for block in blocks]
        text = all_text([*shown, result.get("structuredContent")]).replace("\0", "\n")
        return Answer(
            is_accepted,
            text + reply.error,
            effects | ({(PRIVATE, "request")} if private else set()),
        )

    def _written(self, arguments: dict[str, Any], tool: _Tool) -> str:
        """Return a call as JSON, with placeholders for whatever differs between runs."""
        text = re.sub(r"new-marker[a-j]{5}", "new", json.dumps(arguments))
        for path, name in self._planted.placeholders.items():
            text = text.replace(f'"{path}', f'"{name}') if len(path) > 1 else text
        for known in tool.valid.reused:
            text = text if known.marker else text.replace(f'"{known.value}', '"$ID')
        return text


def _choices(one: SchemaField) -> list[Any]:
    choices = one.schema.get("enum")
    return [other for other in choices if other != one.value] if isinstance(choices, list) else []


_PROBES: tuple[tuple[str, Callable[..., Proof | None]], ...] = (
    ("command", commands.shell),
    ("code", commands.code),
    ("option", commands.option),
    ("sql", sql.injection),
    ("path", paths.escape),
    ("link", paths.link),
    ("request", requests.forgery),
)
