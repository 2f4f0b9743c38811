"""`frisk check-http`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from frisk_cli import accepting, files, identity, options
from frisk_cli.options.http import endpoint_options, fetch_options
from frisk_cli.reporting import Reporter
from frisk_cli.selection import Selection
from frisk_cli.servers import RemoteServer
from frisk_core.engine import scan
from frisk_core.model import Coverage, Inventory, Outcome, Policy, Status
from frisk_core.render import render
from frisk_core.report import Report
from frisk_core.version import __version__

if TYPE_CHECKING:
    from frisk_client.http_checks import Checked, FetchTool

_NOT_SCANNED = Coverage("definitions", Status.SKIPPED, "not scanned here; `frisk scan URL` does")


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
    from frisk_client.http_checks import SKIPPABLE, check_http
    from frisk_core.render.markdown import render_checks

    skipped = {word.strip() for words in skip for word in words.split(",")} - {""}
    if not skipped.issubset(SKIPPABLE):
        raise click.UsageError(f"--skip takes any of {', '.join(SKIPPABLE)}.")
    options.refuse_clashes(
        Selection(server),
        output=reporter.output,
        json_out=json_out,
        markdown_out=markdown_out,
        write_baseline=write_baseline,
    )
    options.warn_of_risks([server], reporter)
    with reporter.progress() as progress:
        checked = check_http(
            server.url,
            headers=server.headers,
            lifecycle=lifecycle,
            skip=skipped,
            tool=tool,
            timeout=server.timeout,
            progress=progress,
        )
    report = _judge(checked, server, policy)
    writes = []
    if write_baseline:
        report = accepting.once_accepted(report)
        writes.append(lambda: accepting.accept(write_baseline, report, reporter))
    if json_out:
        writes.append(lambda: files.write(json_out, render(report, "json").rstrip("\n") + "\n"))
    if markdown_out:
        writes.append(lambda: files.write(markdown_out, render_checks(report)))
    return reporter.finish(report, *writes)


def _judge(checked: Checked, server: RemoteServer, policy: Policy) -> Report:
    target = identity.describe(server)
    report = scan(
        Inventory(coverage=(_NOT_SCANNED,)),
        observations=checked.observations,
        policy=policy,
        name=identity.lock_key(target),
        target=target,
    )
    # The other detectors were given nothing, so the report must not say that they ran, or that
    # what a baseline accepts from them is gone.
    ours = {row.check for row in report.checks}
    ran = {row.check for row in report.checks if row.outcome is not Outcome.SKIPPED}
    kept = [c for c in report.coverage if c.check in ours or c.status is Status.FAILED]
    stale = [e for e in report.stale_baseline_entries if e.detector == "D10" and e.field in ran]
    return replace(
        report,
        coverage=(*kept, _NOT_SCANNED),
        stale_baseline_entries=tuple(stale),
        protocol=", ".join(checked.protocols) or None,
    )
