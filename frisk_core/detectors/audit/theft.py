"""D8 during fuzzing: reports decoys sent in requests, whichever input triggered them."""

from __future__ import annotations

from collections.abc import Sequence

from frisk_core.detectors.behaviour import theft
from frisk_core.detectors.behaviour.redaction import Redactor
from frisk_core.detectors.behaviour.run import Run
from frisk_core.detectors.behaviour.tracking import DECOY, Tracking
from frisk_core.model import (
    DETECTORS,
    Coverage,
    Finding,
    Inventory,
    Observation,
    Status,
    Target,
)


def check_theft(
    inventory: Inventory, observations: Sequence[Observation], target: Target | None
) -> tuple[list[Finding], list[Coverage]]:
    run = Run(observations, inventory, target)
    tracking = Tracking(run)
    sent = [one for one in tracking.sightings if one.source.kind == DECOY and one.is_sent]
    findings = list(theft.report(theft.stolen(run, sent), Redactor(run, tracking)))
    if tracking.complete:
        return findings, []
    reason = "the search for canaries in its requests ran out of budget: too large once decoded"
    return findings, [Coverage(DETECTORS["D8"], Status.FAILED, reason)]
