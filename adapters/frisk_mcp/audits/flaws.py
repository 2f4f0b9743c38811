"""Probe a local server's tools for flaws, in a sandbox of their own."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from frisk_client import flaws
from frisk_client.arguments.model import Recipe
from frisk_client.probing import stdio_connect
from frisk_core.model import FriskError, Seen
from frisk_mcp import evidence
from frisk_mcp.audits import parts
from frisk_mcp.audits.parts import AuditOptions
from frisk_mcp.server_evidence import ServerEvidence
from frisk_mcp.servers import LocalServer
from frisk_sandbox.detonation import open_detonation, work_files


def probe(
    server: LocalServer, found: ServerEvidence, scope: AuditOptions, progress: Callable[[str], None]
) -> None:
    """Add the proofs of flaws to `found`.

    The server's other actions are not judged, because the probes cause most of them.
    """
    on_stage = ServerEvidence(found.target)
    opening = partial(open_detonation, for_probes=True)
    with evidence.sandboxed(opening, server, on_stage, progress) as stage:
        parts.start_again(stage, server, on_stage, "probed", "probing")
        assert stage.planted
        connect, newest = stdio_connect(stage.spawn, server.timeout), found.inventory
        names = {item.ref for item in newest.definitions()}
        older = newest.other_era.definitions() if newest.other_era else ()
        rest = tuple(one.data for one in older if one.kind == "tool" and one.ref not in names)
        recipe = Recipe(folder=stage.folder, samples=stage.samples, database=work_files.DATABASE)
        for opener, listed in ((connect, newest), (connect.older, replace(newest, tools=rest))):
            if listed.tools:
                found.observations += tuple(
                    flaws.probe(
                        opener,
                        listed,
                        stage.planted,
                        stage.stand_in,
                        recipe,
                        seed=scope.seed,
                        only=scope.tools or None,
                        examples=scope.examples,
                        progress=progress,
                    )
                )
        if stage.exceeded:
            raise FriskError("the server passed one of the sandbox's limits while it was probed.")
    # These are kept so that the report masks them.
    secrets = [seen for seen in on_stage.observations if seen.kind is Seen.SECRET_GIVEN]
    parts.keep(found, secrets, ())
