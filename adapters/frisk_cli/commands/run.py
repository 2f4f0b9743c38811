"""`frisk run`."""

from __future__ import annotations

import os
import sys
from pathlib import Path

import click

from frisk_cli import console
from frisk_cli.options.base import MAYBE_PATH, OUTPUT_PATH, TargetCommand, lock_option
from frisk_cli.options.history import db_option
from frisk_cli.options.permissions import allow_folder_option, allow_host_option
from frisk_cli.options.servers import bearer_token, env_variables, mount_option, remote_options
from frisk_core.escape import visible
from frisk_core.lock.permissions import Permissions
from frisk_core.model import Policy
from frisk_core.score import EXIT_FAIL, EXIT_INCONCLUSIVE
from frisk_mcp import runs
from frisk_mcp.runs.approval import NotApproved
from frisk_mcp.servers import NO_SANDBOX, Transport, granted, is_url


@click.command("run", cls=TargetCommand)
@click.argument(
    "target", nargs=-1, required=True, type=MAYBE_PATH, metavar="COMMAND... | PACKAGE | URL"
)
@lock_option
@click.option("--name", default="", metavar="NAME", help="The server's name in the lock.")
@allow_host_option
@allow_folder_option
@mount_option
@click.option(
    "--env",
    multiple=True,
    metavar="NAME[=VALUE]",
    help="Give an approved variable this value, instead of frisk's own. Repeatable.",
)
@click.option(
    "--header",
    multiple=True,
    metavar="NAME",
    help="Send a URL this header, with the value of the variable of that name. Repeatable.",
)
@click.option("--policy", type=OUTPUT_PATH, help="The file that sets warn_on_results.")
@click.option(
    "--backend",
    type=click.Choice(["bwrap", "namespace"], case_sensitive=False),
    help="The sandbox to use.  [default: the first that works]",
)
@click.option("--no-sandbox", is_flag=True, help="Check its messages, but don't confine it.")
@remote_options
@db_option
# `frisk protect` notes here how the entry gave its URL, so that it can restore it.
@click.option("--replaces", hidden=True)
def command(
    target: tuple[str, ...],
    lock_path: Path,
    name: str,
    allow_host: tuple[str, ...],
    allow_folder: tuple[str, ...],
    mount: tuple[Path, ...],
    env: tuple[str, ...],
    header: tuple[str, ...],
    policy: Path | None,
    backend: str | None,
    no_sandbox: bool,
    transport: Transport,
    auth_env: str | None,
    db: Path,
    replaces: str | None,
) -> int:
    """Stand in for an approved server, and hold it to its approval.

    Put it in front of the server's command in your client's config, or let `frisk protect` do that.
    The server is confined to its own folders and its allowed hosts. Changed tools are hidden, and
    results with an injection are withheld.

    \b
      frisk run npx -y @modelcontextprotocol/server-memory
      frisk run --lock ~/frisk.lock --name notes https://mcp.example.test/mcp
    """
    is_remote = is_url(target[0])
    if ((header or replaces) and not is_remote) or (is_remote and (env or target[1:])):
        raise click.UsageError("--header is for a URL. --env and arguments are for a command.")
    if no_sandbox and backend:
        raise click.UsageError("choose --backend or --no-sandbox, not both.")
    if no_sandbox:
        console.say("warning: with --no-sandbox the server can reach your files and the network.")
    if policy:
        from frisk_mcp import policies
    headers = {one: os.environ[one] for one in header if one in os.environ}
    options = runs.RunOptions(
        lock_path,
        db,
        name,
        headers or granted(env_variables(env)),
        Permissions.of(allow_host, allow_folder),
        mount,
        NO_SANDBOX if no_sandbox else backend,
        policies.load(policy) if policy else Policy(),
        bearer_token(auth_env) if is_remote else "",
        transport,
    )
    client = (sys.stdin.fileno(), sys.stdout.fileno())
    try:
        problem = runs.run(target, options, client, console.say, _pass_on)
    except NotApproved as error:
        console.error(str(error))
        return EXIT_FAIL
    if problem:
        console.error(f"{problem.rstrip('.')}.")
    return EXIT_INCONCLUSIVE if problem else 0


def _pass_on(line: str) -> None:
    # With a mark of its own, the server's log can't pose as frisk's advice.
    console.write_error_stream(f"server: {visible(line)}\n")
