"""The types and limits for generating arguments."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from frisk_client.arguments.known import KnownValues

ATTEMPTS = 8
# Per attempt. Past MAX_VALUES / 2 or MAX_OPTIONAL_DEPTH, only required values are made.
MAX_VALUES = 2_000
MAX_OPTIONAL_DEPTH = 4
MAX_DEPTH = 40
MAX_MERGES = 10_000
MAX_ITEMS = 200
MAX_STRING_CHARS = 4_096
MAX_TOTAL_CHARS = 256 * 1024
# For all attempts together.
MAX_CHECKED_KEYWORDS = 50_000
MAX_PATTERNS = 200
# A pattern's length, and its size once its repeats are written out.
MAX_PATTERN_SIZE = 10_000
PATTERN_SECONDS = 0.25
# A backstop for the counts above, because a schema can also make each step slow.
CPU_SECONDS = 2.0


class Fill(Enum):
    """Which optional fields are supplied."""

    REQUIRED = auto()
    ALL = auto()
    # Those with a default or an example, which is then used.
    SUGGESTED = auto()
    # A random half, but never a cc, bcc or the like, which could hide one that the server adds.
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
    # The name of a SQLite file in that folder, if it has one.
    database: str = ""
    # If set, a field that names something takes a value from an earlier call.
    known: KnownValues | None = None


class Marked(NamedTuple):
    path: str
    marker: str
    sent: str


class TooMuchWorkError(Exception):
    """The schema needs more work than the limits in this module allow."""
