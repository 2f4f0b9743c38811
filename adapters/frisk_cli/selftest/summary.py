"""The selftest's results, as a table and as JSON."""

from __future__ import annotations

import json
from collections.abc import Sequence

from frisk_cli.selftest.trial import Result, Trial
from frisk_core.visible import visible

_HEADINGS = ("FIXTURE", "LANGUAGE", "EXPECTED", "ACTUAL", "RULE THAT MUST FIRE", "RESULT")


def overall(trials: Sequence[Trial]) -> Result:
    """A proven mismatch outranks a fixture that could not run."""
    results = {trial.result for trial in trials}
    return next((r for r in (Result.MISMATCH, Result.NOT_RUN) if r in results), Result.OK)


def as_json(trials: Sequence[Trial]) -> str:
    fixtures = [
        {
            "name": trial.fixture.name,
            "language": trial.fixture.language,
            "expected": trial.fixture.expected,
            "rule": trial.fixture.rule or None,
            "actual": trial.actual,
            "fired": trial.fired,
            "result": trial.result,
            "reason": trial.reason,
        }
        for trial in trials
    ]
    document = {"schema_version": 1, "result": overall(trials), "fixtures": fixtures}
    return json.dumps(document, indent=2) + "\n"


def as_table(trials: Sequence[Trial]) -> str:
    rows = [_HEADINGS, *map(_row, trials)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    # One cause, such as a missing Node.js, tends to stop many.
    for reason in dict.fromkeys(trial.reason for trial in trials if trial.reason):
        names = ", ".join(trial.fixture.name for trial in trials if trial.reason == reason)
        lines += ["", f"{names}:", *(f"  {visible(line)}" for line in reason.split("\n"))]
    results = [trial.result for trial in trials]
    total = f"{results.count(Result.OK)} of {len(trials)} as expected"
    for result, words in ((Result.MISMATCH, "judged wrongly"), (Result.NOT_RUN, "could not run")):
        if result in results:
            total += f", {results.count(result)} {words}"
    return "\n".join([*lines, "", f"{total}.\n"])


def _row(trial: Trial) -> tuple[str, ...]:
    fixture = trial.fixture
    rule = fixture.rule or "-"
    return fixture.name, fixture.language, fixture.expected, trial.actual, rule, trial.result
