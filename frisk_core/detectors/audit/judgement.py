"""What each of these detectors gives the engine."""

from collections.abc import Sequence
from typing import NamedTuple

from frisk_core.model import CheckResult, Coverage, Finding


class Judgement(NamedTuple):
    findings: Sequence[Finding] = ()
    coverage: Sequence[Coverage] = ()
    checks: Sequence[CheckResult] = ()
    scores: Sequence[tuple[str, int]] = ()
