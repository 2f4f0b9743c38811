"""What a batch adds up to. Its size is bounded, and the order of the results doesn't matter."""

from __future__ import annotations

import bisect
from collections import Counter
from collections.abc import Callable
from typing import Any

from frisk_cli.batching import limits
from frisk_cli.batching.model import Brief
from frisk_core import score
from frisk_core.model import Severity, Verdict

VERDICTS = (Verdict.FAIL, Verdict.INCONCLUSIVE, Verdict.WARN, Verdict.PASS)
SCORE_STEP = 10


class Tally:
    def __init__(self, total: int) -> None:
        self.total = total
        self.done = 0
        self.definitions = 0
        self.incomplete = 0
        self.exit_code = 0
        self.verdicts: Counter[Verdict] = Counter()
        # Each of these counts targets.
        self.scores = [0] * (100 // SCORE_STEP)
        self.rules: Counter[str] = Counter()
        self.gaps: Counter[str] = Counter()
        self.severities: dict[str, Severity] = {}
        self.riskiest: list[Brief] = []
        self.unassessed: list[Brief] = []

    @property
    def verdict(self) -> Verdict:
        return score.worst_verdict(self.verdicts)

    @property
    def flagged(self) -> int:
        return self.verdicts[Verdict.FAIL] + self.verdicts[Verdict.WARN]

    def add(self, brief: Brief) -> None:
        self.done += 1
        self.definitions += brief.definitions
        self.exit_code = score.worst_exit_code((self.exit_code, brief.exit_code))
        self.verdicts[brief.verdict] += 1
        self.gaps.update(brief.gaps)
        for rule, severity in brief.rules:
            self.rules[rule] += 1
            self.severities[rule] = max(severity, self.severities.get(rule, severity))
        # The score of what could not be read would pass for a good one.
        if brief.verdict is not Verdict.INCONCLUSIVE:
            self.scores[min(brief.risk_score, 99) // SCORE_STEP] += 1
        if brief.verdict in (Verdict.FAIL, Verdict.WARN):
            _keep(self.riskiest, brief, lambda b: (b.verdict is Verdict.WARN, -b.risk_score, b.id))
        if brief.failure:
            self.incomplete += 1
            _keep(self.unassessed, brief, lambda b: b.id)


def _keep(rows: list[Brief], brief: Brief, order: Callable[[Brief], Any]) -> None:
    bisect.insort(rows, brief, key=order)
    del rows[limits.MAX_ROWS :]
