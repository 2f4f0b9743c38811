"""`frisk badge sign`."""

from __future__ import annotations

from pathlib import Path

import click

from frisk_cli import options, signing
from frisk_cli.options.trust import index_option
from frisk_cli.reporting import Reporter
from frisk_system import files


@click.command("sign")
@click.argument("report", type=options.MAYBE_PATH)
@click.option(
    "--badge-out",
    "--output",
    "badge_out",
    type=options.OUTPUT_PATH,
    help="Where to write the badge.  [default: standard output]",
)
@signing.svg_option
@signing.key_option
@signing.publish_option
@index_option
@options.screen_options
def command(
    reporter: Reporter,
    report: str,
    badge_out: Path | None,
    badge_svg: Path | None,
    key: Path | None,
    publish: bool,
    index_location: str | None,
) -> int:
    """Sign a saved JSON report, as --sign would have.

    Sign only a report that you made: nothing in it is scanned again.

    \b
      frisk scan --format json --output report.json npx -y notes-server@1.2.0
      frisk badge sign report.json --badge-out badge.json
    """
    from frisk_trust.signing import load_report

    signing.refuse_overwriting(
        {"the report": Path(report)}, badge_out=badge_out, badge_svg=badge_svg
    )
    signer = signing.Signer.ready(key, badge_out, badge_svg, publish, index_location)
    signer.issue(load_report(files.read(report)), reporter)
    return 0
