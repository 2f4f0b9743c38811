"""`frisk badge verify`."""

from __future__ import annotations

import click

from frisk_cli import console, files, options
from frisk_cli.reporting import Reporter
from frisk_cli.trust_options import index_option, trusted_option
from frisk_core.model import FriskError


@click.command("verify")
@click.argument("file", type=options.MAYBE_PATH)
@click.option(
    "--report",
    type=options.MAYBE_PATH,
    metavar="FILE",
    help="Check that this JSON report is the one signed.",
)
@click.option("--offline", is_flag=True, help="Don't ask the index whether it is current.")
@index_option
@trusted_option
@click.option("--allow-untrusted", is_flag=True, help="Accept a signer that you don't know.")
@options.format_option
@options.screen_options
def command(
    reporter: Reporter,
    file: str,
    report: str | None,
    offline: bool,
    index_location: str | None,
    trusted: frozenset[str],
    allow_untrusted: bool,
    format: str,
) -> int:
    """Say whether a badge is intact, trusted and current.

    It may be frisk's or sigil's.

    \b
    Exit codes:
      0  all is well, and it records pass or warn
      1  an unknown signer, a superseded version, or it records fail or inconclusive
      2  altered or revoked
      3  no badge, or the index can't be read
    """
    from frisk_cli.signing.verifying import Questions, verify
    from frisk_cli.signing.wording import as_json, as_text

    if file == report == files.STDIN:
        raise click.UsageError("only one of the badge and the report can come from -.")
    data = files.read(file)
    saved = None if report is None else files.read(report)
    try:
        answers = verify(data, Questions(trusted, allow_untrusted, index_location, offline, saved))
    except FriskError as error:
        raise FriskError(f"{file}: {error}") from error
    for problem in answers.problems:
        reporter.warn(problem)
    if format == "json":
        console.write_data(as_json(answers))
    else:
        console.write_text(as_text(answers))
    return answers.exit_code
