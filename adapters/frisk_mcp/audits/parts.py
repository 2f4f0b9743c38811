"""An audit's options, and helpers that record a failed part as coverage so the rest can run."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from frisk_client import list_stdio
from frisk_client.arguments.examples import Examples
from frisk_client.probing import Connect, Opener
from frisk_client.transport import ServerError
from frisk_core.model import DETECTORS, Coverage, FriskError, Observation, Status
from frisk_mcp.first_listing import list_server
from frisk_mcp.server_evidence import ServerEvidence
from frisk_mcp.servers import LocalServer
from frisk_system.crashes import describe_crash

if TYPE_CHECKING:
    from frisk_sandbox.detonation import Detonation


@dataclass(frozen=True, slots=True)
class AuditOptions:
    # The sandbox's settings and the report's name. Its `argv`, if any, replaces the start command.
    server: LocalServer = LocalServer(())  # noqa: RUF009 (frozen)
    # Added to the start command.
    arguments: tuple[str, ...] = field(default=(), repr=False)
    run: bool = True
    fuzz: bool = True
    seed: int = 1
    # The tools to fuzz. If empty, fuzz all of a local server's tools and none of a remote one's.
    tools: tuple[str, ...] = ()
    advisories: bool = True
    examples: Examples = field(default_factory=dict, repr=False)


CONFORMANCE, ROBUSTNESS, SOURCE, ADVISORIES, FLAWS = (DETECTORS[f"D{n}"] for n in range(11, 16))
# The parts that call tools.
CALLING = (ROBUSTNESS, FLAWS)


@contextmanager
def part(check: str, found: ServerEvidence) -> Iterator[None]:
    try:
        yield
    except (FriskError, ServerError) as error:
        found.note(Coverage(check, Status.FAILED, str(error)))
    except Exception as crash:
        if os.environ.get("FRISK_DEBUG"):
            raise
        found.note(Coverage(check, Status.FAILED, describe_crash(crash)))


def keep(
    found: ServerEvidence, observations: Iterable[Observation], coverage: Iterable[Coverage]
) -> None:
    found.observations += tuple(observations)
    found.note(*coverage)


def skip(found: ServerEvidence, reason: str, *checks: str) -> None:
    found.note(*(Coverage(check, Status.SKIPPED, reason) for check in checks))


def start_again(
    stage: Detonation, server: LocalServer, found: ServerEvidence, participle: str, activity: str
) -> None:
    """Install and list the server in a new sandbox. The two words say why, in the error."""
    stage.install(server.fetch_timeout)
    list_server(stage, partial(list_stdio, stage.spawn), server.timeout, found)
    if found.unreached:
        raise FriskError(
            f"the server would not start again to be {participle}. `frisk detonate` shows why; "
            f"--no-fuzz leaves {activity} out."
        )


def check_robustness(
    found: ServerEvidence,
    connect: Opener,
    scope: AuditOptions,
    progress: Callable[[str], None],
    **place: Any,
) -> None:
    """Fuzz the tools. `place` has the `folder` and the `samples` that a sandbox offers them."""
    from frisk_client.fuzzing import fuzz

    probed = fuzz(
        connect,
        found.inventory,
        seed=scope.seed,
        only=scope.tools or None,
        examples=scope.examples,
        legacy=connect.older if len(found.protocols) > 1 else None,
        progress=progress,
        **place,
    )
    keep(found, *probed)


def check_conformance(found: ServerEvidence, connect: Connect, timeout: float) -> None:
    from frisk_client import conformance

    with part(CONFORMANCE, found):
        keep(found, *conformance.check_schemas(found.inventory))
    with part(CONFORMANCE, found):
        keep(found, *conformance.probe(connect, found.inventory, timeout=timeout))
