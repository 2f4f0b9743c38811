"""D5: a definition that governs, displaces or imitates other tools."""

from __future__ import annotations

from collections.abc import Iterator

from frisk_core.detectors.shadowing import forcing, foreign, governing, names, steering
from frisk_core.detectors.subject import Server
from frisk_core.model import Finding

RULES = (*governing.RULES, *forcing.RULES, *steering.RULES, *names.RULES, *foreign.RULES)
_CHECKS = governing.CHECKS + forcing.CHECKS + steering.CHECKS


def check(server: Server) -> Iterator[Finding]:
    for subject in server.with_fields:
        yield from _CHECKS.run(subject)
    yield from names.check(server)
