"""The parts of an audit that run the server, always in a sandbox."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable
from functools import partial

from frisk_cli import gather
from frisk_cli.auditing import parts, sifting
from frisk_cli.auditing.scope import Scope
from frisk_cli.gather import Gathered
from frisk_cli.servers import NO_SANDBOX, LocalServer
from frisk_client import Listing, list_stdio
from frisk_client.probing import stdio_connect
from frisk_core.model import FriskError


def run(server: LocalServer, scope: Scope, progress: Callable[[str], None]) -> Gathered:
    found = gather.gather(server, progress, _list_and_question)
    if found.unreached:
        return found
    if not scope.fuzz:
        parts.skip(found, "--no-fuzz: no tool was called", parts.ROBUSTNESS)
    elif sys.platform != "linux":
        parts.skip(found, "fuzzing needs a Linux sandbox", parts.ROBUSTNESS)
    elif not (found.inventory.tools or scope.tools):
        parts.skip(found, "the server listed no tools", parts.ROBUSTNESS)
    else:
        with parts.part(parts.ROBUSTNESS, found):
            _fuzz(server, found, scope.seed, scope.tools or None, progress)
    return found


def _list_and_question(
    server: LocalServer, found: Gathered, progress: Callable[[str], None]
) -> None:
    """In a scan's sandbox, so that the definitions are those that `frisk scan` would judge."""
    from frisk_sandbox.session import open_session

    if server.backend == NO_SANDBOX:
        raise FriskError("an audit never runs a server without a sandbox. Use --no-run instead.")
    with gather.staged(open_session, server, found, progress) as session:
        progress(f"Listing {found.name}")
        gather.list_with_decoys(session, partial(_list, session.spawn), server, found)
        if not found.unreached:
            progress("Checking conformance")
            connect = stdio_connect(session.spawn, server.timeout)
            parts.check_conformance(found, connect, server.timeout)


def _list(spawn: Callable[[], subprocess.Popen[bytes]], seconds: float) -> Listing:
    return list_stdio(spawn, timeout=seconds)


def _fuzz(
    server: LocalServer,
    found: Gathered,
    seed: int,
    only: tuple[str, ...] | None,
    progress: Callable[[str], None],
) -> None:
    """On a detonation's stage: copies for folders, a stand-in for the network, and a watchdog."""
    from frisk_client.fuzzing import fuzz
    from frisk_sandbox.detonation import open_detonation

    on_stage, output = Gathered(found.target), sifting.new_output()
    try:
        with gather.staged(open_detonation, server, on_stage, progress) as stage:
            stage.install(server.fetch_timeout)
            gather.list_with_decoys(stage, partial(_list, stage.spawn), server, on_stage)
            if on_stage.unreached:
                raise FriskError(
                    "the server would not start again to be fuzzed. `frisk detonate` shows why; "
                    "--no-fuzz leaves fuzzing out."
                )
            probed = fuzz(
                stdio_connect(stage.spawn, server.timeout, output),
                found.inventory,
                seed=seed,
                only=only,
                folder=stage.folder,
                progress=progress,
            )
            parts.keep(found, *probed)
    finally:
        sifting.keep_of_stage(found, on_stage, output)
