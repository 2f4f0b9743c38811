"""Decide which results of an earlier run still hold."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from frisk_cli.batching import lists
from frisk_cli.batching.ledger import Ledger
from frisk_cli.batching.model import FORMAT_KEY, FORMAT_VERSION, Brief, Settings
from frisk_cli.batching.results import Results, aside_of
from frisk_cli.batching.tally import Tally
from frisk_core.model import FriskError

_OPENING = f'{{"{FORMAT_KEY}":'.encode()


def resume(
    results: Results,
    ledger: Ledger,
    settings: Settings,
    note: Callable[[str], None],
    *,
    retry: bool,
    restart: bool,
) -> Tally:
    """Count what holds, and move the rest aside. A refusal leaves the file as it was."""
    tally = Tally(ledger.total)

    def why_outdated(line: bytes) -> str:
        if restart:
            return "started over"
        try:
            record = json.loads(line)
            _check_version(record[FORMAT_KEY], results.path)
            brief, stamp, judged = Brief.of(record), dict(record["settings"]), record["input"]
            job = ledger.waiting(brief.id)
        except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
            return "cut short or damaged"
        _check_settings(stamp, settings, results.path)
        if job is None:
            return "repeated or no longer listed"
        if lists.loaded(job).input != judged:
            return "changed since"
        if retry and brief.failure:
            return "to be tried again"
        ledger.mark_done(brief.id)
        tally.add(brief)
        return ""

    reasons: Counter[str] = Counter()
    line = b"\n"
    for number, line in enumerate(results.lines()):
        if not number:
            _check_ours(line, results.path)
        if reason := why_outdated(line):
            reasons[reason] += 1
            ledger.mark_outdated(number)
    if reasons:
        results.move_aside(ledger.is_outdated)
        counts = ", ".join(f"{count:,} {reason}" for reason, count in reasons.items())
        note(f"moved results to {aside_of(results.path)}: {counts}")
    elif not line.endswith(b"\n"):
        results.append(b"\n")
    if tally.done:
        note(f"resuming: {tally.done:,} of {tally.total:,} are already in {results.path}")
    return tally


def _check_ours(first: bytes, path: Path) -> None:
    # The line may be cut short, or another program may have put its keys in another order.
    if not _OPENING.startswith(first) and _OPENING[1:] not in first:
        raise FriskError(
            f"{path} does not hold results as `frisk batch` writes them, so it was left as it is. "
            "Choose another --output."
        )


def _check_version(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise FriskError(
            f"{path} has format version {version}, and this frisk reads version {FORMAT_VERSION}. "
            "Upgrade frisk, or choose another --output."
        )


def _check_settings(stamp: dict[str, Any], settings: Settings, path: Path) -> None:
    calls = stamp.get("calls")
    if calls != settings.stamp()["calls"]:
        how = f"with --detonate --calls {calls}" if calls else "without --detonate"
    elif stamp != settings.stamp():
        how = "under other rules (another frisk, policy, baseline or --fail-on)"
    else:
        return
    raise FriskError(
        f"the results in {path} were made {how}, and can't be mixed with this run's. Run as "
        f"before, choose another --output, or add --restart to move them to {aside_of(path)}."
    )
