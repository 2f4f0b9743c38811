"""Work out from verified files whether each badge is active, superseded or revoked."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from frisk_core.badge import Badge, Revocation
from frisk_trust.index import layout
from frisk_trust.index.layout import MAX_VERSION_CHARS

_SEMVER = re.compile(
    r"v?([0-9]+)\.([0-9]+)\.([0-9]+)(?:-([0-9A-Za-z.-]+))?(?:\+[0-9A-Za-z.-]+)?", re.ASCII
)
_EARLY, _FINAL, _LATE = range(3)


class Rank(NamedTuple):
    """A version's sort key, oldest first. Two spellings of one version have the same rank."""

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


class Status(StrEnum):
    ACTIVE = "active"
    SUPERSEDED = "superseded"
    REVOKED = "revoked"


class IndexEntry(NamedTuple):
    badge: Badge
    status: Status
    revocation: Revocation | None
    path: str

    @property
    def prerelease(self) -> bool:
        return rank(self.badge.version, self.badge.ecosystem).prerelease


def subject(badge: Badge) -> tuple[str, str | None]:
    name = layout.pypi_name(badge.server) if badge.ecosystem == "pypi" else badge.server
    return name, badge.ecosystem


def is_named(badge: Badge, server: str) -> bool:
    if badge.ecosystem == "pypi":
        return layout.pypi_name(server) == layout.pypi_name(badge.server)
    return server == badge.server


def entries(
    badges: Mapping[str, Badge], revocations: Collection[Revocation], trusted: Collection[str]
) -> list[IndexEntry]:
    """Return entries, newest first. Only the same or a trusted signer can supersede a badge."""
    ranks = {path: rank(badge.version, badge.ecosystem) for path, badge in badges.items()}
    revoked = {kind: _by_rank(revocations, kind) for kind in {b.ecosystem for b in badges.values()}}
    # The newest rank by server, signer (None: any trusted one), passing, and pre-release.
    newest: dict[tuple[object, str | None, bool, bool], Rank] = {}
    found = []
    for path in sorted(badges, key=lambda one: (ranks[one], badges[one].issued_at), reverse=True):
        badge, own = badges[path], ranks[path]
        candidates = revoked[badge.ecosystem].get(own, ())
        if revocation := next((one for one in candidates if _covers(one, badge)), None):
            found.append(IndexEntry(badge, Status.REVOKED, revocation, path))
            continue
        server, passes = subject(badge), badge.verdict == "pass"
        # Only a pass supersedes a pass, and a pre-release supersedes only other pre-releases.
        superseded = own.ordered and any(
            newest.get((server, signer, passing, early), own) > own
            for signer in (badge.key_id, None)
            for passing in {True, passes}
            for early in {False, own.prerelease}
        )
        found.append(
            IndexEntry(badge, Status.SUPERSEDED if superseded else Status.ACTIVE, None, path)
        )
        for signer in (badge.key_id, None) if badge.key_id in trusted else (badge.key_id,):
            newest.setdefault((server, signer, passes, own.prerelease), own)
    return found


def _covers(revocation: Revocation, badge: Badge) -> bool:
    ecosystem = layout.ecosystem_of(revocation)
    named = is_named(badge, revocation.server) or revocation.server == layout.written_name(badge)
    return named and ecosystem in (None, badge.ecosystem)


def _by_rank(
    revocations: Iterable[Revocation], ecosystem: str | None
) -> dict[Rank, list[Revocation]]:
    grouped = defaultdict(list)
    for revocation in revocations:
        grouped[rank(revocation.version, ecosystem)].append(revocation)
    return grouped
