"""List a local server that may need something first: settings, or a network."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from frisk_client.transport import Deadline
from frisk_core.model import Coverage, FriskError, Inventory, Seen, Status
from frisk_core.phrases import first_few

if TYPE_CHECKING:
    from frisk_client import Listing
    from frisk_mcp.server_evidence import ServerEvidence
    from frisk_sandbox.session import Session

# Servers often report only one missing variable each time they start.
_MAX_STARTS = 8
_MIN_RESTART_SECONDS = 0.5
# The start on the stand-in internet has a limit of its own, as the first may have timed out.
_STAND_IN_SECONDS = 10.0
_HOSTS_NAMED = 5
_SLOW = "; raise --timeout if the server is only slow"
_NO_REAL_ANSWER = (
    "no answer, as it waits for a real service. To let it connect, add --allow-host HOST, "
    "with --env for its real settings"
)

_Attempt = Callable[[Deadline], "Listing"]


def list_server(session: Session, attempt: _Attempt, timeout: float, found: ServerEvidence) -> None:
    """List the server. While it lists nothing, start it again with more of what it may need."""
    deadline = Deadline(timeout)
    found.keep(attempt(deadline))
    for _ in range(_MAX_STARTS - 1):
        if _lists_something(found.inventory) or deadline.remaining < _MIN_RESTART_SECONDS:
            break
        if not session.supply_missing(_complaints(found)):
            break
        _replace_listing(found, attempt(deadline))
    if not _lists_something(found.inventory):
        _try_with_network(session, attempt, min(timeout, _STAND_IN_SECONDS), found)


def _try_with_network(
    session: Session, attempt: _Attempt, seconds: float, found: ServerEvidence
) -> None:
    listing = None
    try:
        if session.add_stand_in_internet():
            listing = attempt(Deadline(seconds))
    except FriskError:
        return  # This machine can't make one, and the first failure is the one to report.
    requests = (seen for seen in session.observations() if seen.kind is Seen.REQUEST)
    hosts = first_few(sorted({seen.subject for seen in requests}), _HOSTS_NAMED)
    if listing and _lists_something(listing.inventory):
        _replace_listing(found, listing)
        _reword(found, rf"timed out after \S+ s{_SLOW}", _NO_REAL_ANSWER)
        if hosts:
            reason = f"it listed only once a stand-in answered for {hosts}, so it may list more"
            found.note(Coverage("network", Status.DEGRADED, reason))
        return
    found.observations += listing.observations if listing else ()
    if hosts:
        _reword(found, _SLOW, "")
        reason = (
            f"it tried to reach {hosts}, and listed nothing without a real answer. To let it "
            "connect, add --allow-host HOST, with --env for any key that it needs"
        )
        found.note(Coverage("network", Status.FAILED, reason))


def _reword(found: ServerEvidence, old: str, new: str) -> None:
    coverage = (replace(c, reason=re.sub(old, new, c.reason)) for c in found.inventory.coverage)
    found.inventory = replace(found.inventory, coverage=tuple(coverage))


def _lists_something(inventory: Inventory) -> bool:
    return any(inventory.definitions()) or any((inventory.other_era or Inventory()).definitions())


def _complaints(found: ServerEvidence) -> str:
    reasons = (entry.reason for entry in found.inventory.coverage if entry.status is Status.FAILED)
    return "\n".join((*reasons, found.stderr_tail))


def _replace_listing(found: ServerEvidence, listing: Listing) -> None:
    """Take the later listing, but keep the instructions of both, since a user may get either."""
    texts = (found.inventory.instructions, listing.inventory.instructions)
    if texts[0] and not _lists_something(listing.inventory):
        found.observations += listing.observations
        return
    found.keep(listing)
    if texts[0] and texts[0] != texts[1]:
        both = "\n\n".join(str(text) for text in texts if text)
        found.inventory = replace(found.inventory, instructions=both)
