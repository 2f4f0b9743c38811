"""Fuzzing makes a server act, so of what its stage saw, only what can prove a theft is kept."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from frisk_cli.auditing import parts
from frisk_cli.gather import Gathered
from frisk_client.stdio import Capture, Output
from frisk_core import limits
from frisk_core.model import DETECTORS, Coverage, Seen, Status

_SECRETS = (Seen.DECOY_PLANTED, Seen.SECRET_GIVEN)
_SCRIPTS = "install-scripts"
# The fuzzer's oversize text, plain or in base64. Passed on, it would use up the search's budget.
_FILLER = r"(x{64})x++|((?:eHh4){16})(?:eHh4)++"


class _UnpaddedCapture(Capture):
    def add(self, chunk: bytes) -> None:
        super().add(_unpadded(chunk))


def new_output() -> Output:
    """One that a server's echoes of oversize input don't fill."""
    output = Output()
    output.stdout = _UnpaddedCapture(limits.MAX_STDOUT_KEPT_BYTES)
    output.stderr = _UnpaddedCapture(limits.MAX_STDERR_KEPT_BYTES)
    return output


def keep_of_stage(found: Gathered, on_stage: Gathered, output: Output) -> None:
    secrets = [seen for seen in on_stage.observations if seen.kind in _SECRETS]
    sent = [
        replace(seen, value=_unpadded(seen.value), data=_unpadded(seen.data))
        for seen in on_stage.observations
        if seen.kind is Seen.REQUEST
    ]
    printed = [seen for seen in on_stage.observations if seen.kind is Seen.OUTPUT]
    printed += output.observations()
    notes = [entry for entry in on_stage.inventory.coverage if entry.check in (_SCRIPTS, "limits")]
    if any(entry.check == _SCRIPTS for entry in notes):
        # The listing's word that they were not run is no longer true.
        earlier = (entry for entry in found.inventory.coverage if entry.check != _SCRIPTS)
        found.inventory = replace(found.inventory, coverage=tuple(earlier))
    network = {entry.status for entry in on_stage.inventory.coverage if entry.check == "network"}
    if output.coverage() or network & {Status.DEGRADED, Status.FAILED}:
        # With no counts, which vary.
        reason = "not all that it sent or printed while it was fuzzed was searched for decoys"
        notes.append(Coverage(DETECTORS["D8"], Status.DEGRADED, reason))
    parts.keep(found, (*secrets, *sent, *printed), notes)


def _unpadded(value: Any) -> Any:
    if isinstance(value, bytes):
        return re.sub(_FILLER.encode(), rb"\1\2", value)
    if isinstance(value, str):
        return re.sub(_FILLER, r"\1\2", value)
    if isinstance(value, dict):
        return {key: _unpadded(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_unpadded(inner) for inner in value]
    return value
