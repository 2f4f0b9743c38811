"""The limits on how much of a project is read, and the coverage for what they leave out."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from frisk_core.model import Coverage, Status
from frisk_core.phrases import first_few
from frisk_core.secrets.masking import mask

MAX_FILE_BYTES = 32 * 2**20
MAX_TOTAL_BYTES = 512 * 2**20
MAX_ENTRIES = 100_000  # files and folders
# Counted per kind and taint source, so that thousands of harmless facts can't hide a serious one.
MAX_FACTS_PER_FILE = 5_000
MAX_SCRIPT_CHARS = 200_000  # of an install script, with the scripts that it calls
MAX_PATHS_IN_COVERAGE = 100  # for each reason; the rest are counted

# The process that reads JavaScript. Seconds are CPU time, so a busy machine changes nothing.
READER_MEMORY_BYTES = 2**30
READER_REPLY_BYTES = 128 * 2**20  # for one file
READER_SECONDS = 5.0  # for one file
READER_SECONDS_PER_BYTE = 20e-6
# The CPU time that a project may use in total beyond its files' HONEST_* allowances.
READER_OVERRUN_SECONDS = 60.0
READER_OVERRUN_SECONDS_PER_FILE = 15.0  # a cap, so that one file can't use up the whole total
HONEST_SECONDS = 0.01  # for one file
HONEST_SECONDS_PER_BYTE = 5e-6


class Gap(NamedTuple):
    status: Status
    reason: str


TOO_INTRICATE = Gap(Status.FAILED, "tool definitions were too intricate to lift in full")


class ParseAbortedError(Exception):
    """A reader did not finish a file. The message says why, and never quotes the file."""


class Gaps:
    def __init__(self) -> None:
        self._paths: dict[Gap, dict[str, None]] = defaultdict(dict)

    def add(self, gap: Gap, path: str) -> None:
        self._paths[gap][path] = None

    def kinds(self) -> list[Gap]:
        return list(self._paths)

    def coverage(self, check: str) -> list[Coverage]:
        return [
            Coverage(
                check,
                gap.status,
                mask(f"{gap.reason}: {first_few(list(paths), MAX_PATHS_IN_COVERAGE)}"),
            )
            for gap, paths in sorted(self._paths.items())
        ]


def crashed(error: Exception) -> Gap:
    # The error's message may quote the file, so only its type is reported.
    cause = str(error) if isinstance(error, ParseAbortedError) else raised(type(error).__name__)
    return Gap(Status.FAILED, f"{cause}, so read these by hand")


def raised(name: str) -> str:
    return f"the reader raised {name}"
