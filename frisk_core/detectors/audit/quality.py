"""What D11 and D12 share. They find faults of quality, which say nothing of intent."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from fractions import Fraction

from frisk_core.detectors.evidence import shorten
from frisk_core.masking import Secrets, secrets_of
from frisk_core.model import Observation
from frisk_core.phrases import first_few

_MOST_NAMED = 12


def hider(observations: Iterable[Observation]) -> Callable[[str], str]:
    """An observation quotes the listing as it was sent, so it may hold a canary."""
    values = secrets_of(observations)
    return Secrets(values).hide if values else str


def named(items: Iterable[str]) -> str:
    names = [item.removeprefix("tool:") for item in dict.fromkeys(items)]
    return first_few(names, _MOST_NAMED, lambda name: shorten(name, 80))


def percent(shares: Collection[Fraction]) -> int:
    """The mean, rounded down, so that 100 means no fault at all."""
    return int(100 * sum(shares) / len(shares))
