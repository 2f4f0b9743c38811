"""The order of versions: PEP 440 for PyPI, and semver first for everything else."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from frisk_trust.index.limits import MAX_VERSION_CHARS

_SEMVER = re.compile(
    r"v?([0-9]+)\.([0-9]+)\.([0-9]+)(?:-([0-9A-Za-z.-]+))?(?:\+[0-9A-Za-z.-]+)?", re.ASCII
)
_EARLY, _FINAL, _LATE = range(3)


class Rank(NamedTuple):
    """Sorts oldest first. Two spellings of one version have the same rank."""

    ordered: bool
    release: tuple[int, ...]
    stage: int
    detail: tuple[str, Any]

    @property
    def prerelease(self) -> bool:
        return self.stage == _EARLY


def rank(version: str, ecosystem: str | None) -> Rank:
    unordered = Rank(False, (), _FINAL, ("text", version))
    if len(version) > MAX_VERSION_CHARS:
        return unordered
    if ecosystem != "pypi" and (match := _SEMVER.fullmatch(version)):
        release = _release(0, *map(int, match.group(1, 2, 3)))
        if match[4] is None:
            return Rank(True, release, _FINAL, ("", ()))
        words = [(0, int(w), "") if w.isdigit() else (1, 0, w) for w in match[4].split(".")]
        return Rank(True, release, _EARLY, ("semver", tuple(words)))

    from packaging.version import Version

    try:
        parsed = Version(version)
    except ValueError:
        return unordered
    release = _release(parsed.epoch, *parsed.release)
    if not (parsed.is_prerelease or parsed.is_postrelease or parsed.local):
        return Rank(True, release, _FINAL, ("", ()))
    return Rank(True, release, _EARLY if parsed.is_prerelease else _LATE, ("pep440", parsed))


def _release(*numbers: int) -> tuple[int, ...]:
    while numbers and numbers[-1] == 0:
        numbers = numbers[:-1]
    return numbers
