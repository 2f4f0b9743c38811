"""`frisk check-http`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from frisk_cli import options
from frisk_cli.options.http import endpoint_options, fetch_options
from frisk_cli.reporting import Reporter
from frisk_core.model import Policy
from frisk_core.render import render
from frisk_core.version import __version__
from frisk_mcp import baselines
from frisk_mcp.selection import Selection
from frisk_mcp.servers import RemoteServer
from frisk_system import files

if TYPE_CHECKING:
    from frisk_client.http_checks.ssrf import FetchTool


@click.command("check-http")
@options.report_options
@options.policy_options
@endpoint_options
@click.option(
    "--lifecycle",
    type=click.Choice(["auto", "stateless", "stateful"], case_sensitive=False),
    default="auto",
    help="The protocol era to check.  [default: auto, each one that the server speaks]",
)
@click.option(
    "--skip",
    multiple=True,
    metavar="CHECK,...",
    help="Leave out any of host, origin, origin-null, session and ssrf. Repeatable.",
)
@fetch_options
@click.option("--json-out", type=options.OUTPUT_PATH, help="Also write the JSON report here.")
@click.option("--markdown-out", type=options.OUTPUT_PATH, help="Also write a Markdown table here.")
@options.write_baseline_option
@click.version_option(
    __version__, message="frisk %(version)s", hidden=True
)  # as mcp-ssrf-check has
def command(
    server: RemoteServer,
    tool: FetchTool | None,
    reporter: Reporter,
    policy: Policy,
    lifecycle: str,
    skip: tuple[str, ...],
    json_out: Path | None,
    markdown_out: Path | None,
    write_baseline: Path | None,
) -> int:
    """Check the HTTP endpoint of a server that you operate.

    It should refuse a foreign Host or Origin and a session id that it never issued, and its tools
    should not fetch loopback. frisk talks only to that server and to a listener of its own.

    \b
      frisk check-http http://127.0.0.1:8000/mcp
      frisk check-http http://127.0.0.1:8000/mcp --fetch-tool fetch
    """
    from frisk_core.render.markdown import render_checks
    from frisk_mcp.http_checks import run_http_checks

    skipped = {word.strip() for words in skip for word in words.split(",")} - {""}
    options.refuse_clashes(
        Selection(server),
        output=reporter.output,
        json_out=json_out,
        markdown_out=markdown_out,
        write_baseline=write_baseline,
    )
    options.warn_of_risks([server], reporter)
    with reporter.progress() as progress:
        report = run_http_checks(server, policy, progress, lifecycle, skipped, tool)
    writes = []
    if write_baseline:
        report = baselines.with_baseline_exit_code(report)
        writes.append(lambda: baselines.accept(write_baseline, report, reporter.note))
    if json_out:
        writes.append(lambda: files.write(json_out, render(report, "json").rstrip("\n") + "\n"))
    if markdown_out:
        writes.append(lambda: files.write(markdown_out, render_checks(report)))
    return reporter.finish(report, *writes)
