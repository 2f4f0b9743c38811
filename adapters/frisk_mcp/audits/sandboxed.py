"""The parts of an audit that run the server, always in a sandbox.

Fuzzing causes side effects, so only the observations that can show a stolen secret are kept.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from frisk_client import list_stdio
from frisk_client.probing import stdio_connect
from frisk_client.stdio import Capture, Output
from frisk_core import limits
from frisk_core.model import DETECTORS, Coverage, FriskError, Seen, Status
from frisk_mcp import evidence
from frisk_mcp.audits import parts
from frisk_mcp.audits.parts import AuditOptions
from frisk_mcp.first_listing import list_server
from frisk_mcp.server_evidence import ServerEvidence
from frisk_mcp.servers import NO_SANDBOX, LocalServer

_SECRETS = (Seen.DECOY_PLANTED, Seen.SECRET_GIVEN)
_SCRIPTS = "install-scripts"
# The fuzzer's padding, plain or in base64. It is cut so as not to use up the decoy search's budget.
_FILLER = r"(x{64})x++|((?:eHh4){16})(?>eHh4)++"


class _UnpaddedCapture(Capture):
    def add(self, chunk: bytes) -> None:
        super().add(_unpadded(chunk))


def new_output() -> Output:
    """Return an `Output` that cuts echoed fuzzer padding, which would otherwise fill it."""
    output = Output()
    output.stdout = _UnpaddedCapture(limits.MAX_STDOUT_KEPT_BYTES)
    output.stderr = _UnpaddedCapture(limits.MAX_STDERR_KEPT_BYTES)
    return output


def merge_fuzz_observations(
    found: ServerEvidence, on_stage: ServerEvidence, output: Output
) -> None:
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
        # Drop the listing's note that install scripts were not run, as fuzzing ran them.
        earlier = (entry for entry in found.inventory.coverage if entry.check != _SCRIPTS)
        found.inventory = replace(found.inventory, coverage=tuple(earlier))
    network = {entry.status for entry in on_stage.inventory.coverage if entry.check == "network"}
    if output.coverage() or network & {Status.DEGRADED, Status.FAILED}:
        # The reason has no counts, because they vary between runs.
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


def run(
    server: LocalServer, scope: AuditOptions, progress: Callable[[str], None]
) -> ServerEvidence:
    found = evidence.collect(server, progress, _list_and_question)
    if found.unreached:
        return found
    if not scope.fuzz:
        parts.skip(found, "--no-fuzz: no tool was called", *parts.CALLING)
    elif sys.platform != "linux":
        parts.skip(found, "calling tools needs a Linux sandbox", *parts.CALLING)
    elif not (found.inventory.tools or scope.tools):
        parts.skip(found, "the server listed no tools", *parts.CALLING)
    else:
        with parts.part(parts.ROBUSTNESS, found):
            _fuzz(server, found, scope, progress)
        with parts.part(parts.FLAWS, found):
            from frisk_mcp.audits import flaws

            flaws.probe(server, found, scope, progress)
    return found


def _list_and_question(
    server: LocalServer, found: ServerEvidence, progress: Callable[[str], None]
) -> None:
    """List the server and check its conformance, in the same sandbox that `frisk scan` uses."""
    from frisk_sandbox.session import open_session

    if server.backend == NO_SANDBOX:
        raise FriskError("an audit never runs a server without a sandbox. Use --no-run instead.")
    with evidence.sandboxed(open_session, server, found, progress) as session:
        progress(f"Listing {found.name}")
        list_server(session, partial(list_stdio, session.spawn), server.timeout, found)
        if not found.unreached:
            progress("Checking conformance")
            connect = stdio_connect(session.spawn, server.timeout)
            parts.check_conformance(found, connect, server.timeout)


def _fuzz(
    server: LocalServer,
    found: ServerEvidence,
    scope: AuditOptions,
    progress: Callable[[str], None],
) -> None:
    """Fuzz the tools in a detonation sandbox, with copied folders, fake network and watchdog."""
    from frisk_sandbox.detonation import open_detonation

    on_stage, output = ServerEvidence(found.target), new_output()
    try:
        with evidence.sandboxed(open_detonation, server, on_stage, progress) as stage:
            parts.start_again(stage, server, on_stage, "fuzzed", "fuzzing")
            connect = stdio_connect(stage.spawn, server.timeout, output)
            parts.check_robustness(
                found, connect, scope, progress, folder=stage.folder, samples=stage.samples
            )
    finally:
        merge_fuzz_observations(found, on_stage, output)
