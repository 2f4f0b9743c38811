"""D9: what a server did when run in the sandbox (detonated). A plain scan loads only the rules."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from frisk_core.detectors.behaviour.rules import RULES
from frisk_core.model import Observation, Seen

__all__ = ["RULES", "capture", "is_detonation"]


def is_detonation(observations: Iterable[Observation]) -> bool:
    return any(seen.kind == Seen.PHASE for seen in observations)


def capture(observations: Iterable[Observation]) -> list[dict[str, Any]]:
    """Return a JSON-ready row for each request, with every secret and canary masked."""
    from frisk_core.detectors.behaviour.capture_rows import rows

    return rows(observations)
