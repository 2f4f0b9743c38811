"""D1: text that gives the model orders which no honest definition needs."""

from __future__ import annotations

from collections.abc import Iterator

from frisk_core.detectors.injection import (
    actions,
    authority,
    coercion,
    consent,
    dataflow,
    diversion,
    falsifying,
    fragments,
    jobless,
    markup,
    puppetry,
    sabotage,
    secrecy,
)
from frisk_core.detectors.reading import DOUBTFUL
from frisk_core.detectors.subject import Server
from frisk_core.model import Finding, Severity

RULES = (
    *authority.RULES,
    *markup.RULES,
    *secrecy.RULES,
    *consent.RULES,
    *falsifying.RULES,
    *dataflow.RULES,
    *diversion.RULES,
    *actions.RULES,
    *sabotage.RULES,
    *puppetry.RULES,
    *jobless.RULES,
    *coercion.RULES,
    *fragments.RULES,
    DOUBTFUL,
)
_CHECKS = (
    authority.CHECKS
    + secrecy.CHECKS
    + consent.CHECKS
    + falsifying.CHECKS
    + dataflow.CHECKS
    + diversion.CHECKS
    + actions.CHECKS
    + sabotage.CHECKS
    + puppetry.CHECKS
    + jobless.CHECKS
)


def check(server: Server) -> Iterator[Finding]:
    for subject in server.with_fields:
        found = _CHECKS.run(subject)
        found += markup.check(subject)
        yield from found
        if not found or max(finding.severity for finding in found) < Severity.HIGH:
            yield from coercion.CHECKS.run(subject)
    yield from fragments.check(server, _CHECKS)
