"""What the probes need from a sandbox, and the argument that they are aimed at."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from frisk_client.fuzzing.values import SchemaField

# The places in an effect. For STARTED it holds a marker's name, and otherwise a verb.
OUTSIDE, BESIDE, LINKED, STARTED, PRIVATE = "outside", "beside", "linked", "started", "private"


class Planted(Protocol):
    """The files and programs that a sandbox has planted. Paths are as the server sees them."""

    # A folder outside all of the server's. It holds "ledger", also with common extensions.
    outside: str
    # The samples' folder. Its "shared" and "shortcut.txt" are links to a folder like `outside`.
    folder: str
    # Pairs of folders like `outside`: one whose name starts like one of the server's, and another.
    siblings: tuple[tuple[str, str], ...]
    # The folder that holds the markers.
    programs: str
    # The names of the data files in the server's own folders.
    files: tuple[str, ...]
    # Whether the server's command line names a folder.
    has_stated_folders: bool
    # What a report shows for each path that differs between runs.
    placeholders: dict[str, str]

    def new_marker(self) -> str: ...

    def effects(self) -> set[tuple[str, str]]: ...


class StandIn(Protocol):
    """The sandbox's stand-in for the internet."""

    is_failing: bool
    # An address, a name that leads to another, and a path on any host that redirects to one.
    private_address: str
    private_name: str
    redirecting_path: str

    def take_requests(self) -> tuple[int, int]:
        """Return how many requests came since the last call, and how many were to private hosts."""


class Answer(NamedTuple):
    is_accepted: bool
    text: str
    effects: set[tuple[str, str]]


class Proof(NamedTuple):
    """`frisk_core.detectors.audit.flaws` lists the values of these."""

    kind: str
    way: str
    effect: str
    value: str


@dataclass(frozen=True, slots=True)
class Argument:
    """One argument of one valid call."""

    field: SchemaField
    # Its valid value, and what its tool and its own schema say.
    text: str
    description: str
    planted: Planted
    stand_in: StandIn
    # Makes the call with another value.
    send: Callable[[str], Answer]
    # For each marker that was sent: what it proves if it starts, even after the call has ended.
    expected: dict[str, Proof]
