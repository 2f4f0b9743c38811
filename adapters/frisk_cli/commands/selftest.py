"""`frisk selftest`."""

from __future__ import annotations

import json
from collections.abc import Sequence

import click

from frisk_cli import console, options
from frisk_cli.progress import Progress
from frisk_core.escape import visible
from frisk_core.score import EXIT_FAIL, EXIT_INCONCLUSIVE
from frisk_mcp.selftest import FIXTURES, Result, Trial, compare, detonate_fixtures
from frisk_mcp.servers import CONTAINERS

_HEADINGS = ("FIXTURE", "LANGUAGE", "EXPECTED", "ACTUAL", "RULE THAT MUST FIRE", "RESULT")


def overall(trials: Sequence[Trial]) -> Result:
    """Return the worst result. A mismatch is worse than a fixture that could not run."""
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
    # Group fixtures by reason, as one cause, such as a missing Node.js, often stops many.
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


_EXIT_CODES = {
    Result.OK: 0,
    Result.MISMATCH: EXIT_FAIL,
    Result.NOT_RUN: EXIT_INCONCLUSIVE,
}


@click.command("selftest", epilog=f"Fixtures: {', '.join(FIXTURES)}.")
@click.argument("names", nargs=-1, type=click.Choice(list(FIXTURES)), metavar="[FIXTURE]...")
@options.format_option
@options.quiet_option
@options.backend_option
@options.image_option
def command(
    names: tuple[str, ...], format: str, quiet: bool, backend: str | None, image: str | None
) -> int:
    """Detonate the bundled, inert servers, and check each verdict.

    Exits 0 if all ran and were judged as expected, 2 if one was judged wrongly, and 3 if one could
    not run.
    """
    if options.was_typed("image") and backend not in CONTAINERS:
        raise click.UsageError("--sandbox-image applies only to a container. Add --backend podman.")
    fixtures = [FIXTURES[name] for name in dict.fromkeys(names or FIXTURES)]
    with Progress(quiet=quiet) as progress:
        found = detonate_fixtures(fixtures, progress, backend, image)
        trials = list(map(compare, fixtures, found))
    console.write_text(as_json(trials) if format == "json" else as_table(trials))
    return _EXIT_CODES[overall(trials)]
