"""What to make, and what was made."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple


class Fill(Enum):
    """Which optional fields are supplied."""

    REQUIRED = auto()
    ALL = auto()
    # Those with a default or an example, which is then used.
    SUGGESTED = auto()
    # About half, but never a further recipient, which could hide one that the server adds.
    SOME = auto()


@dataclass(frozen=True, slots=True)
class Recipe:
    fill: Fill = Fill.REQUIRED
    # Each turn takes the next enum value and the next branch of a union.
    turn: int = 0
    # The tool's name, which tells whether a path is read or written.
    tool: str = ""
    # A writable folder, and the names of files in it. The last is the one to move or delete.
    folder: str = "/tmp"
    samples: tuple[str, ...] = ()


class Marked(NamedTuple):
    path: str
    marker: str
    sent: str


class TooMuchWorkError(Exception):
    """The schema would take more than `limits.py` allows."""
