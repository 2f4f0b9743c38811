"""Send a badge or a revocation to an index, and say what is left to do."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Mapping
from typing import Any

from frisk_core.badge import Revocation
from frisk_core.model import FriskError
from frisk_system.programs import without_login
from frisk_trust import signing
from frisk_trust.index import Index, adding, layout, open_index, status, validating
from frisk_trust.index.layout import Signed


def publish(badge_document: Mapping[str, Any], location: str, note: Callable[[str], None]) -> None:
    """Verify the badge and add it to the index. `note` is told what is left to do."""

    badge = signing.open_badge(signing.dump(dict(badge_document)).encode())
    layout.places(badge)  # refuses a bad name before anything is fetched
    with open_index(location) as index:
        if revocation := index.entry_of(badge).revocation:
            raise FriskError(
                f"the index has revoked this version: {layout.shown(revocation.reason)}. "
                "Publish a new version."
            )
        submit(badge, index, location, note)


def submit(signed: Signed, index: Index, location: str, note: Callable[[str], None]) -> None:

    validating.check_schema(signed)
    added = adding.add(signed, index, location)
    for problem in index.problems:
        note(f"warning: {problem}")
    where = without_login(location)
    if added.branch is None:
        note(f"added {added.path} to {where}")
    elif added.pushed_to is None:
        git = shlex.join(["git", "-C", where])
        note(
            f"committed {added.path} to the branch {added.branch}. It counts once it is merged:\n"
            f"{git} merge {added.branch}\n"
            f"or, for a pull request: {git} push origin {added.branch}"
        )
    else:
        note(f"pushed {added.path} to the branch {added.branch} of {where}")
        address = adding.open_pull_request(added)
        note(
            "it counts once it is merged. Open a pull request for that branch, or merge it."
            if address is None
            else f"it counts once this pull request is merged: {address}"
        )


def check_revocation(
    revocation: Revocation, ecosystem: str | None, index: Index, note: Callable[[str], None]
) -> None:
    """Refuse a revocation that would not count in this index, or could mean two packages."""
    if revocation.key_id != index.key_id:
        raise FriskError(
            f"only the index's key {index.key_id} may revoke, and this is {revocation.key_id}. "
            "Give that key with --key, or ask the index's keeper."
        )
    badges, _ = index.filed_under(revocation.server)
    badges |= {entry.path: entry.badge for entry in index.versions(revocation.server)}
    hit = [entry.badge for entry in status.entries(badges, [revocation], ()) if entry.revocation]
    if not hit:
        note(
            f"warning: the index has no badge for {revocation.server} {revocation.version}, so "
            "this applies only to badges from elsewhere. Check the name and the version."
        )
    elif ecosystem is None and {"npm", "pypi"} <= {badge.ecosystem for badge in hit}:
        raise FriskError(
            "that name and version has badges from both npm and PyPI. Choose with --ecosystem."
        )
