"""Judges the text that masking took out. A config chooses its secrets, and could choose poison."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from frisk_core import masking
from frisk_core.model import Evidence, Finding, Inventory, Observation, Seen, Severity

Inspect = Callable[[Inventory], list[Finding]]


def check(
    sent: Inventory, masked: Inventory, observations: Sequence[Observation], inspect: Inspect
) -> Iterator[Finding]:
    """Yield what `inspect` finds in the text as it was sent, and not once it is masked."""
    if masked is sent:
        return
    # The canaries are frisk's own, so they hide nothing.
    planted = [seen for seen in observations if seen.kind is Seen.DECOY_PLANTED]
    hide = masking.Secrets(masking.secrets_of(observations)).hide
    known = {(found.rule.id, found.item, found.field) for found in inspect(masked)}
    for found in inspect(masking.redact(sent, planted)):
        item, field = hide(found.item), hide(found.field)
        if found.severity >= Severity.MEDIUM and (found.rule.id, item, field) not in known:
            message = f"{found.rule.summary}; the text isn't shown, as it is also given as a secret"
            yield replace(found, item=item, field=field, message=message, evidence=Evidence())
