"""`frisk audit`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from frisk_cli import options
from frisk_cli.options.servers import examples_option
from frisk_cli.reporting import Reporter
from frisk_cli.signing import Signer, sign_options
from frisk_core.model import Policy
from frisk_mcp import baselines
from frisk_mcp.selection import Selection
from frisk_mcp.servers import ServerOptions, Transport

if TYPE_CHECKING:
    from frisk_client.arguments.examples import Examples

_FOR_A_PROJECT = ("start", "no_run", "env", "mount", "backend", "image", "arguments")
_FOR_A_URL = ("transport", "auth_env")
_FOR_A_RUN = ("start", "tools", "examples", "arguments")


@click.command("audit")
@options.report_options
@options.policy_options
@click.argument("target", required=False, type=options.MAYBE_PATH)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[-- ARGUMENTS...]")
@click.option("--url", metavar="URL", help="Audit this MCP endpoint instead of a project.")
@options.start_option
@click.option("--no-run", is_flag=True, help="Only read: start nothing of the project's.")
@click.option("--no-fuzz", is_flag=True, help="Call none of its tools.")
@click.option(
    "--seed", type=int, metavar="N", default=1, help="Chooses the fuzzer's inputs.  [default: 1]"
)
@click.option(
    "--tool",
    "tools",
    multiple=True,
    metavar="NAME",
    help="Fuzz only this tool. With --url it is really called, and no other is. Repeatable.",
)
@examples_option
@click.option(
    "--skip-audit",
    is_flag=True,
    help="Don't look up the dependencies' advisories.",
)
@click.option("--name", default="", metavar="NAME", help="The server's name in a baseline.")
@options.write_baseline_option
@options.sandbox_options
@options.remote_options
@sign_options
def command(
    reporter: Reporter,
    policy: Policy,
    signer: Signer,
    target: str | None,
    arguments: tuple[str, ...],
    url: str | None,
    start: tuple[str, ...],
    no_run: bool,
    no_fuzz: bool,
    seed: int,
    tools: tuple[str, ...],
    examples: Examples,
    skip_audit: bool,
    write_baseline: Path | None,
    settings: ServerOptions,
    transport: Transport,
    auth_env: str | None,
) -> int:
    """Check a server's definitions, protocol, source and dependencies.

    TARGET is a folder, an archive, npm:NAME, pypi:NAME or a git URL. The server runs, and its tools
    are fuzzed, only in a sandbox, with any ARGUMENTS added to its command. No lock is used.

    \b
      frisk audit .
      frisk audit npm:@modelcontextprotocol/server-filesystem -- .
      frisk audit --no-run https://git.example.test/notes-server.git
      frisk audit --url http://localhost:8000/mcp --tool search
    """
    from frisk_mcp.audits import audit_project, audit_remote, main_file
    from frisk_mcp.audits.parts import AuditOptions

    if bool(target) == bool(url):
        raise click.UsageError(
            "name one target: a folder, an archive, a package, a git URL, or --url URL."
        )
    options.refuse_unused(
        _FOR_A_PROJECT if url else _FOR_A_URL, "with --url" if url else "without --url"
    )
    options.refuse_unused(_FOR_A_RUN if no_run else (), "with --no-run")
    options.refuse_unused(("tools", "examples") if no_fuzz else (), "with --no-fuzz")
    signer.refuse_clashes(Selection(), output=reporter.output, write_baseline=write_baseline)
    server = settings.local(start)
    scope = AuditOptions(
        server, arguments, not no_run, not no_fuzz, seed, tools, not skip_audit, examples
    )
    remote = None
    if url:
        token = options.bearer_token(auth_env)
        remote = replace(settings, token=token, transport=transport).remote(url)
    options.warn_of_risks([remote or server], reporter)
    with reporter.progress() as progress:
        if remote:
            found = audit_remote(remote, scope, progress)
        else:
            found = audit_project(str(target), scope, progress)
        report = found.judge(policy)
    if anchor := main_file(found.target.file):
        reporter = replace(reporter, anchors={report.name: (anchor, 1)})
    writes = []
    if write_baseline:
        report = baselines.with_baseline_exit_code(report)
        writes.append(lambda: baselines.accept(write_baseline, report, reporter.note))
    return reporter.finish(report, *writes, lambda: signer.finish(report, reporter))
