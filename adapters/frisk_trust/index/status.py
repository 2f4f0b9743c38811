"""Whether a badge is current. Only verified files have a say."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from enum import StrEnum
from typing import NamedTuple

from frisk_core.badge import Badge, Revocation
from frisk_trust.index import layout
from frisk_trust.index.versions import Rank, rank


class Status(StrEnum):
    ACTIVE = "active"
    SUPERSEDED = "superseded"
    REVOKED = "revoked"


class Entry(NamedTuple):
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
) -> list[Entry]:
    """Newest first. A badge is superseded only by its own signer's, or by a trusted signer's."""
    ranks = {path: rank(badge.version, badge.ecosystem) for path, badge in badges.items()}
    revoked = {kind: _by_rank(revocations, kind) for kind in {b.ecosystem for b in badges.values()}}
    # The newest rank by server, signer (None: any trusted one), passing, and pre-release.
    newest: dict[tuple[object, str | None, bool, bool], Rank] = {}
    found = []
    for path in sorted(badges, key=lambda one: (ranks[one], badges[one].issued_at), reverse=True):
        badge, own = badges[path], ranks[path]
        candidates = revoked[badge.ecosystem].get(own, ())
        if revocation := next((one for one in candidates if _covers(one, badge)), None):
            found.append(Entry(badge, Status.REVOKED, revocation, path))
            continue
        server, passes = subject(badge), badge.verdict == "pass"
        # Nobody should be sent from a passing version to one that isn't, or to a pre-release.
        superseded = own.ordered and any(
            newest.get((server, signer, passing, early), own) > own
            for signer in (badge.key_id, None)
            for passing in {True, passes}
            for early in {False, own.prerelease}
        )
        found.append(Entry(badge, Status.SUPERSEDED if superseded else Status.ACTIVE, None, path))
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
