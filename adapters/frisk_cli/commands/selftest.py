"""`frisk selftest`."""

from __future__ import annotations

import click

from frisk_cli import console, options
from frisk_cli.progress import Progress
from frisk_cli.selftest import summary
from frisk_cli.selftest.fixtures import FIXTURES
from frisk_cli.selftest.trial import Result, compare, detonate_fixtures
from frisk_cli.servers import CONTAINERS

_EXIT_CODES = {
    Result.OK: 0,
    Result.MISMATCH: console.EXIT_FAIL,
    Result.NOT_RUN: console.EXIT_INCONCLUSIVE,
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
    console.write_text(summary.as_json(trials) if format == "json" else summary.as_table(trials))
    return _EXIT_CODES[summary.overall(trials)]
