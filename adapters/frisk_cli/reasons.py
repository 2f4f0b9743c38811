"""Make the reasons in a server's coverage fit for a report."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from frisk_cli import paths
from frisk_core import masking
from frisk_core.model import Status
from frisk_core.visible import visible

if TYPE_CHECKING:
    from frisk_cli.gather import Gathered

_TAIL_LINES = 10
_TAIL_COLUMNS = 200


def make_reasons_safe(found: Gathered) -> None:
    """Mask what coverage quotes, and add the server's last words to the first failure."""
    secrets = masking.secrets_of(found.observations)

    def safe(text: str) -> str:
        return paths.without_home(masking.mask(text, secrets))

    # Masked before it is cut, so that the cut can't leave half a secret.
    last_words = _last_words(safe(found.stderr_tail), found.wanted) if found.failed else []
    coverage = []
    for entry in found.inventory.coverage:
        reason = safe(entry.reason)
        if last_words and entry.status is Status.FAILED:
            reason, last_words = "\n".join([reason, *last_words]), []
        coverage.append(replace(entry, reason=reason))
    found.inventory = replace(found.inventory, coverage=tuple(coverage))


def _last_words(stderr: str, wanted: tuple[str, ...]) -> list[str]:
    lines = [line.rstrip() for line in stderr.splitlines() if line.strip()]
    # Node prints its stack after the error, and would push the error out.
    lines = [line for line in lines if not line.startswith("    at ")] or lines
    tail = [visible(line) for line in lines[-_TAIL_LINES:]]
    tail = [line[:_TAIL_COLUMNS] + "…" * (len(line) > _TAIL_COLUMNS) for line in tail]
    flags = " ".join(f"--env {name}" for name in wanted)
    hint = [f"It seems to need a real value: pass yours with {flags}."] if flags else []
    return [*hint, "Its standard error ended:", *(f"  {line}" for line in tail)] if tail else []
