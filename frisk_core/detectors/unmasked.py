"""Scans the text that masking hid, since a config could declare hostile text to be a secret."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from frisk_core.model import Evidence, Finding, Inventory, Observation, Seen, Severity
from frisk_core.secrets import masking

Inspect = Callable[[Inventory], list[Finding]]


def check(
    sent: Inventory, masked: Inventory, observations: Sequence[Observation], inspect: Inspect
) -> Iterator[Finding]:
    """Yield the findings, MEDIUM or above, that `inspect` makes only in the unmasked text."""
    if masked is sent:
        return
    # Canaries stay masked: frisk chose their values, so they can't hide hostile text.
    planted = [seen for seen in observations if seen.kind is Seen.DECOY_PLANTED]
    hide = masking.Secrets(masking.secrets_of(observations)).hide
    known = {(found.rule.id, found.item, found.field) for found in inspect(masked)}
    for found in inspect(masking.redact(sent, planted)):
        item, field = hide(found.item), hide(found.field)
        if found.severity >= Severity.MEDIUM and (found.rule.id, item, field) not in known:
            message = f"{found.rule.summary}; the text isn't shown, as it is also given as a secret"
            yield replace(found, item=item, field=field, message=message, evidence=Evidence())
