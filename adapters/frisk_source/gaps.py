"""Collects the files that were left out or half read, and says so in coverage."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from frisk_core.masking import mask
from frisk_core.model import Coverage, Status
from frisk_core.phrases import first_few
from frisk_source import limits


class Gap(NamedTuple):
    status: Status
    reason: str


TOO_INTRICATE = Gap(Status.FAILED, "tool definitions were too intricate to lift in full")


class Unread(Exception):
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
            Coverage(check, gap.status, mask(f"{gap.reason}: {_listed(list(paths))}"))
            for gap, paths in sorted(self._paths.items())
        ]


def crashed(error: Exception) -> Gap:
    # The error's message may quote the file, so only its type is reported.
    cause = str(error) if isinstance(error, Unread) else raised(type(error).__name__)
    return Gap(Status.FAILED, f"{cause}, so read these by hand")


def raised(name: str) -> str:
    return f"the reader raised {name}"


def _listed(paths: list[str]) -> str:
    return first_few(paths, limits.MAX_PATHS_IN_COVERAGE)
