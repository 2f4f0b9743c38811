"""Gaps: lists that a server refuses to give, and that a person may approve it without."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

from frisk_core.model import Coverage, Inventory, Status

# The tools are not among these: an approval that has not seen them would vouch for nothing.
LISTS = ("prompts/list", "resources/list", "resources/templates/list")
# The client starts a reason with this if the server answered a list's first request with an error.
# No other failure is a gap, since a crash or a time-out also loses the lists that come after it.
REFUSED = "refused: "


def is_gap(entry: Coverage) -> bool:
    return (
        entry.status is Status.FAILED
        and entry.check in LISTS
        and bool(re.match(rf"(under protocol [\d-]+: )?{REFUSED}", entry.reason))
    )


def gaps_in(coverage: Iterable[Coverage]) -> frozenset[str]:
    return frozenset(entry.check for entry in coverage if is_gap(entry))


def accept(inventory: Inventory, gaps: Collection[str]) -> Inventory:
    """Mark the named gaps as degraded coverage. Every other failure stays one."""

    def accepted(entry: Coverage) -> Coverage:
        cause = entry.reason.partition("\n")[0]
        reason = f"{cause}\nThe approval accepts this gap: nobody has checked what the list holds."
        return Coverage(entry.check, Status.DEGRADED, reason)

    coverage = (accepted(c) if c.check in gaps and is_gap(c) else c for c in inventory.coverage)
    return replace(inventory, coverage=tuple(coverage))
