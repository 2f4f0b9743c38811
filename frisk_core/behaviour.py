"""What a detonated server did, as a report shows it. Every string here is already masked."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from frisk_core.escape import visible
from frisk_core.model import AmbiguousObject, FriskError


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
    """The calls made to one tool. `ran` is true if any returned a result that was not an error."""

    item: str
    calls: int
    ran: bool
    outcome: str


@dataclass(frozen=True, slots=True)
class Profile:
    """The parts of a server's behaviour that are stable between detonations, each sorted."""

    hosts: tuple[str, ...] = ()
    request_fields: tuple[str, ...] = ()  # such as "api.mail.test body.bcc"
    files: tuple[str, ...] = ()  # such as "read ~/.npmrc" or "write ./notes.json"
    programs: tuple[str, ...] = ()

    @classmethod
    def from_dict(cls, document: Any) -> Profile:
        """Read what `to_dict` wrote. Raises `FriskError` for anything else."""
        if not isinstance(document, dict):
            raise FriskError("the profile is not an object")
        if isinstance(document, AmbiguousObject):
            raise FriskError("the profile repeats a key")
        if unknown := [key for key in document if key not in cls.__slots__]:
            raise FriskError(f'the profile has the unknown key "{visible(str(unknown[0])[:80])}"')
        for part in cls.__slots__:
            names = document.get(part)
            if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
                raise FriskError(f'the profile needs "{part}" as an array of strings')
        return cls(**{part: tuple(sorted(set(names))) for part, names in document.items()})

    def to_dict(self) -> dict[str, list[str]]:
        return {part: sorted(set(getattr(self, part))) for part in self.__slots__}

    def beyond(self, other: Profile) -> Profile:
        """Return what `other` lacks: `new.beyond(old)` was gained, `old.beyond(new)` is gone."""
        return Profile(
            **{
                part: tuple(sorted(set(getattr(self, part)) - set(getattr(other, part))))
                for part in self.__slots__
            }
        )


@dataclass(frozen=True, slots=True)
class Behaviour:
    timeline: tuple[Event, ...] = ()
    flows: tuple[Flow, ...] = ()
    tools: tuple[ToolRun, ...] = ()
    profile: Profile = Profile()

    @property
    def tools_ran(self) -> int:
        return sum(tool.ran for tool in self.tools)

    def unexpected_first(self) -> list[Flow]:
        """Return the flows: the unexpected ones first, and among equals, secrets first."""
        return sorted(self.flows, key=lambda flow: (flow.expected, flow.kind == "argument"))

    def to_dict(self) -> dict[str, Any]:
        return {
            "tools_total": len(self.tools),
            "tools_ran": self.tools_ran,
            "tools": [tool._asdict() for tool in self.tools],
            "flows": [flow._asdict() for flow in self.unexpected_first()],
            "timeline": [event._asdict() for event in self.timeline],
            "profile": self.profile.to_dict(),
        }
