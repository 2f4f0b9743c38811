"""Send a badge or a revocation to an index, and say what is left to do."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from frisk_cli.reporting import Reporter
from frisk_cli.trust_options import require_index
from frisk_core.model import FriskError

if TYPE_CHECKING:
    from frisk_trust.index import Index
    from frisk_trust.index.layout import Signed


def publish(
    badge_document: Mapping[str, Any], index_location: str | None, reporter: Reporter
) -> None:
    """It speaks on standard error, as standard output may hold a scan's report."""
    from frisk_trust import signing
    from frisk_trust.index import layout, open_index

    location = require_index(index_location)
    badge = signing.open_badge(signing.dump(dict(badge_document)).encode())
    layout.places(badge)  # refuses a bad name before anything is fetched
    with open_index(location) as index:
        if revocation := index.entry_of(badge).revocation:
            raise FriskError(
                f"the index has revoked this version: {layout.shown(revocation.reason)}. "
                "Publish a new version."
            )
        submit(badge, index, location, reporter)


def submit(signed: Signed, index: Index, location: str, reporter: Reporter) -> None:
    from frisk_trust.index import adding, pull_request, validating
    from frisk_trust.index.git import without_login

    validating.check_schema(signed)
    added = adding.add(signed, index, location)
    for problem in index.problems:
        reporter.note(f"warning: {problem}")
    where = without_login(location)
    if added.branch is None:
        reporter.note(f"added {added.path} to {where}")
    elif added.pushed_to is None:
        git = shlex.join(["git", "-C", where])
        reporter.note(
            f"committed {added.path} to the branch {added.branch}. It counts once it is merged:\n"
            f"{git} merge {added.branch}\n"
            f"or, for a pull request: {git} push origin {added.branch}"
        )
    else:
        reporter.note(f"pushed {added.path} to the branch {added.branch} of {where}")
        address = pull_request.open_for(added)
        reporter.note(
            "it counts once it is merged. Open a pull request for that branch, or merge it."
            if address is None
            else f"it counts once this pull request is merged: {address}"
        )
