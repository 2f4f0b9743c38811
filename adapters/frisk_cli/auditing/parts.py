"""Keeps the parts of an audit apart, so that one's failure loses nothing of the others."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from frisk_cli import console
from frisk_cli.gather import Gathered
from frisk_client.errors import ServerError
from frisk_client.probing import Connect
from frisk_core.model import DETECTORS, Coverage, FriskError, Observation, Status

CONFORMANCE, ROBUSTNESS, SOURCE, ADVISORIES = (DETECTORS[f"D{n}"] for n in (11, 12, 13, 14))


@contextmanager
def part(check: str, found: Gathered) -> Iterator[None]:
    try:
        yield
    except (FriskError, ServerError) as error:
        found.note(Coverage(check, Status.FAILED, str(error)))
    except Exception as crash:
        if os.environ.get("FRISK_DEBUG"):
            raise
        found.note(Coverage(check, Status.FAILED, console.describe_crash(crash)))


def keep(
    found: Gathered, observations: Iterable[Observation], coverage: Iterable[Coverage]
) -> None:
    found.observations += tuple(observations)
    found.note(*coverage)


def skip(found: Gathered, reason: str, *checks: str) -> None:
    found.note(*(Coverage(check, Status.SKIPPED, reason) for check in checks))


def check_conformance(found: Gathered, connect: Connect, timeout: float) -> None:
    from frisk_client import conformance

    with part(CONFORMANCE, found):
        keep(found, *conformance.check_schemas(found.inventory))
    with part(CONFORMANCE, found):
        keep(found, *conformance.probe(connect, found.inventory, timeout=timeout))
