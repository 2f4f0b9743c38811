"""The result type of every audit detector, and helpers for their messages and scores."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from frisk_core.detectors.evidence import shorten
from frisk_core.model import CheckResult, Coverage, Finding, Observation
from frisk_core.phrases import first_few
from frisk_core.secrets.masking import Secrets, secrets_of

if TYPE_CHECKING:
    from fractions import Fraction


class Judgement(NamedTuple):
    findings: Sequence[Finding] = ()
    coverage: Sequence[Coverage] = ()
    checks: Sequence[CheckResult] = ()
    scores: Sequence[tuple[str, int]] = ()


_MOST_NAMED = 12


def hider(observations: Iterable[Observation]) -> Callable[[str], str]:
    """Return a function that masks secrets, since observations quote the unmasked listing."""
    values = secrets_of(observations)
    return Secrets(values).hide if values else str


def named(items: Iterable[str]) -> str:
    names = [item.removeprefix("tool:") for item in dict.fromkeys(items)]
    return first_few(names, _MOST_NAMED, lambda name: shorten(name, 80))


def percent(shares: Collection[Fraction]) -> int:
    """Return the mean as a percentage, rounded down so that 100 means no fault at all."""
    return int(100 * sum(shares) / len(shares))
