"""What D11 and D12 share. They find faults of quality, which say nothing of intent."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from fractions import Fraction

from frisk_core.detectors.evidence import finding, shorten
from frisk_core.masking import Secrets, secrets_of
from frisk_core.model import SERVER_ITEM, Finding, Observation, Severity

_MOST_MEDIUMS_OF_A_RULE = 2
_MOST_NAMED = 12


def hider(observations: Iterable[Observation]) -> Callable[[str], str]:
    """An observation quotes the listing as it was sent, so it may hold a canary."""
    values = secrets_of(observations)
    return Secrets(values).hide if values else str


def named(items: Iterable[str]) -> str:
    names = [item.removeprefix("tool:") for item in dict.fromkeys(items)]
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(shorten(name, 80) for name in names[:_MOST_NAMED]) + more


def percent(shares: Collection[Fraction]) -> int:
    """The mean, rounded down, so that 100 means no fault at all."""
    return int(100 * sum(shares) / len(shares))


def counted_once(findings: Sequence[Finding]) -> list[Finding]:
    """A fault that many tools share is one MEDIUM for the server, and a LOW for each tool."""
    items: dict[str, list[Finding]] = {}
    for found in findings:
        if found.severity is Severity.MEDIUM:
            items.setdefault(found.rule.id, []).append(found)
    common = {rule: its for rule, its in items.items() if len(its) > _MOST_MEDIUMS_OF_A_RULE}
    kept = [
        replace(found, severity=Severity.LOW) if found.rule.id in common else found
        for found in findings
    ]
    for its in common.values():
        message = f"in {len(its)} places, each with its own finding: {named(f.item for f in its)}"
        kept.append(finding(its[0].rule, SERVER_ITEM, "tools", message))
    return kept
