"""One detonation's observations, placed in their phases, and what the user supplied to it."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from frisk_core.detectors.behaviour import hosts
from frisk_core.detectors.behaviour.fields import RequestField, fields_of
from frisk_core.model import SERVER_ITEM, Inventory, Observation, Seen, Target
from frisk_core.secrets import masking

_ITEM_PHASES = ("tool:", "prompt:", "resource:", "template:")
_SAYS_NOTHING = frozenset({"mcp", "server", "the", "api", "get", "set", "list", "py", "js", "io"})


class ObservedRequest(NamedTuple):
    seen: Observation
    host: str
    fields: list[RequestField]


def words_of(text: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    return set(re.findall(r"[a-z0-9]{2,}", f"{text} {spaced}".lower())) - _SAYS_NOTHING


def item_of(seen: Observation) -> str:
    """Return the item whose call caused an observation."""
    return seen.phase if seen.phase.startswith(_ITEM_PHASES) else SERVER_ITEM


def during(seen: Observation) -> str:
    return f" during {seen.phase}" if seen.phase and item_of(seen) == SERVER_ITEM else ""


def program_name(path: object) -> str:
    return str(path or "").rpartition("/")[2]


class Run:
    def __init__(
        self,
        observations: Iterable[Observation],
        inventory: Inventory | None = None,
        target: Target | None = None,
    ) -> None:
        ordered = sorted(observations, key=lambda seen: seen.at)
        self.phases = [seen for seen in ordered if seen.kind == Seen.PHASE]
        self._starts = [phase.at for phase in self.phases]
        self.observations = [self._placed(seen) for seen in ordered]
        self.inventory = inventory or Inventory()
        self.target = target or Target()

    def _placed(self, seen: Observation) -> Observation:
        if seen.phase or not seen.at or not self.phases:
            return seen
        return replace(seen, phase=self.phases[self.step_of(seen)].subject)

    def step_of(self, seen: Observation) -> int:
        """Return the index of the observation's phase, which tells two calls of one tool apart."""
        return max(0, bisect_right(self._starts, seen.at) - 1)

    def elapsed_ms(self, seen: Observation) -> int:
        return max(0, round((seen.at - self._starts[0]) * 1000)) if self._starts else 0

    def of(self, kind: Seen) -> list[Observation]:
        return [seen for seen in self.observations if seen.kind == kind]

    @cached_property
    def requests(self) -> list[ObservedRequest]:
        return [
            ObservedRequest(seen, seen.subject.lower().rstrip("."), fields_of(seen))
            for seen in self.of(Seen.REQUEST)
        ]

    @cached_property
    def markers(self) -> frozenset[str]:
        return frozenset(masking.value_text(seen) for seen in self.of(Seen.ARGUMENT))

    def has_marker(self, text: str) -> bool:
        text = text.lower()
        return any(
            word[start : start + size] in self.markers
            for word in re.findall(r"[a-z0-9]{8,}+", text)
            for size in self._marker_sizes
            for start in range(len(word) - size + 1)
        )

    @cached_property
    def _marker_sizes(self) -> set[int]:
        return set(map(len, self.markers))

    @cached_property
    def sent(self) -> frozenset[str]:
        """Every string that was passed as an argument."""
        calls = [seen.data.get("arguments") for seen in self.of(Seen.CALL)]
        marked = [seen.data.get("sent") for seen in self.of(Seen.ARGUMENT)]
        return frozenset(masking.all_text([calls, marked]).split("\0")) - {""}

    @cached_property
    def sent_paths(self) -> frozenset[str]:
        return frozenset(text.rstrip("/") for text in self.sent if re.match(r"[~.]?/.", text))

    @cached_property
    def settings(self) -> str:
        """The server's command line and the secrets that it was given, in lower case."""
        given = map(masking.value_text, self.of(Seen.SECRET_GIVEN))
        return "\0".join((*self.target.command, *given)).lower()

    @cached_property
    def _argument_hosts(self) -> set[str]:
        return hosts.hosts_in("\0".join(self.sent)) | {text.lower() for text in self.sent}

    @cached_property
    def _configured_vendors(self) -> set[str]:
        return {hosts.STAND_IN_SITE, *map(hosts.vendor_of, hosts.hosts_in(self.settings))}

    def came_from_argument(self, host: str) -> bool:
        return host in self._argument_hosts or host in self.markers

    def is_configured(self, host: str) -> bool:
        return hosts.vendor_of(host) in self._configured_vendors

    @cached_property
    def own_words(self) -> set[str]:
        """The words in the server's package name, command line and self-reported name."""
        info = self.inventory.server_info
        names = [seen.subject for seen in self.of(Seen.LAUNCH)]
        names += [program_name(part) for part in self.target.command if part[:1] != "-"]
        names += [str(info.get("name", ""))] if isinstance(info, dict) else []
        return words_of(" ".join(names))

    @cached_property
    def stated(self) -> dict[str, str]:
        """Each item's name and description."""
        return {
            one.ref: f"{one.name} {one.data.get('description', '')}"
            for one in self.inventory.definitions()
            if isinstance(one.data, dict)
        }
