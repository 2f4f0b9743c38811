"""What a detonated server did, as a report shows it. Every string here is already masked."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple


class Event(NamedTuple):
    """A step of the timeline. Repeats within a phase are one event, with a count."""

    at_ms: int
    phase: str
    kind: str  # call, request, read, write, spawn, listing or limit
    text: str
    times: int = 1


class Flow(NamedTuple):
    """One place that an argument or a secret went to."""

    kind: str  # argument, decoy or given-secret
    source: str  # such as "tool:send_mail › to", "~/.ssh/id_rsa" or "$API_KEY"
    value: str
    destination: str  # a host, "result", "file:PATH" or "program:NAME"
    field: str  # such as "body.bcc", "header.authorization" or "name"
    encoding: str
    phase: str
    expected: bool


class ToolRun(NamedTuple):
    """A tool really ran if a call of it gave a result that was not an error."""

    item: str
    calls: int
    ran: bool
    outcome: str


@dataclass(frozen=True, slots=True)
class Profile:
    """What stays the same from one detonation of a server to the next. Each part is sorted."""

    hosts: tuple[str, ...] = ()
    request_fields: tuple[str, ...] = ()  # such as "api.mail.test body.bcc"
    files: tuple[str, ...] = ()  # such as "read ~/.npmrc" or "write ./notes.json"
    programs: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Behaviour:
    timeline: tuple[Event, ...] = ()
    flows: tuple[Flow, ...] = ()
    tools: tuple[ToolRun, ...] = ()
    profile: Profile = Profile()
