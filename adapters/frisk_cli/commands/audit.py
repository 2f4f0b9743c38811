"""`frisk audit`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import click

from frisk_cli import accepting, options
from frisk_cli.reporting import Reporter
from frisk_cli.selection import Selection
from frisk_cli.servers import LocalServer, RemoteServer, Transport
from frisk_cli.signing import Signer, sign_options
from frisk_core.model import Policy

_FOR_A_PROJECT = ("start", "no_run", "env", "mount", "backend", "image", "arguments")
_FOR_A_URL = ("transport", "auth_env")
_FOR_A_RUN = ("start", "tools", "arguments")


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
    skip_audit: bool,
    name: str,
    write_baseline: Path | None,
    timeout: float,
    fetch_timeout: float,
    env: tuple[str, ...],
    mount: tuple[Path, ...],
    backend: str | None,
    image: str | None,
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
    from frisk_cli.auditing import Scope, audit, audit_remote, main_file

    if bool(target) == bool(url):
        raise click.UsageError(
            "name one target: a folder, an archive, a package, a git URL, or --url URL."
        )
    options.refuse_unused(
        _FOR_A_PROJECT if url else _FOR_A_URL, "with --url" if url else "without --url"
    )
    options.refuse_unused(_FOR_A_RUN if no_run else (), "with --no-run")
    options.refuse_unused(("tools",) if no_fuzz else (), "with --no-fuzz")
    signer.refuse_clashes(Selection(), output=reporter.output, write_baseline=write_baseline)
    granted = options.granted_variables(env)
    server = LocalServer(start, granted, mount, backend, timeout, fetch_timeout, name, image=image)
    scope = Scope(server, arguments, not no_run, not no_fuzz, seed, tools, not skip_audit)
    remote = url and RemoteServer(url, options.bearer_token(auth_env), transport, timeout, name)
    options.warn_of_risks([remote or server], reporter)
    with reporter.progress() as progress:
        if remote:
            found = audit_remote(remote, scope, progress)
        else:
            found = audit(str(target), scope, progress)
        report = found.judge(policy)
    if anchor := main_file(found.target.file):
        reporter = replace(reporter, anchors={report.name: (anchor, 1)})
    writes = []
    if write_baseline:
        report = accepting.once_accepted(report)
        writes.append(lambda: accepting.accept(write_baseline, report, reporter))
    return reporter.finish(report, *writes, lambda: signer.finish(report, reporter))
