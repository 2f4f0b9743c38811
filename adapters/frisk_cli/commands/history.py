"""`frisk history`."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

import click

from frisk_cli import console, options
from frisk_cli.options.history import db_option
from frisk_cli.reporting import Reporter
from frisk_core.escape import visible
from frisk_core.score import EXIT_FAIL
from frisk_mcp import history
from frisk_mcp.history import export, queries


@click.command("history")
@click.argument("server", required=False)
@click.argument("tool", required=False)
@db_option
@click.option(
    "--limit",
    type=options.IntParam(1, 10**9),
    default=50,
    help="Show this many of the newest observations.  [default: 50]",
)
@options.format_option
@click.option(
    "--export", "export_path", type=options.OUTPUT_PATH, help="Write all of it to a signed file."
)
@click.option(
    "--verify", "verify_path", type=options.OUTPUT_PATH, help="Check an exported file's signature."
)
@options.screen_options
def command(
    reporter: Reporter,
    server: str | None,
    tool: str | None,
    db: Path,
    limit: int,
    format: str,
    export_path: Path | None,
    verify_path: Path | None,
) -> int:
    """Show what `frisk watch` has seen of a server or a tool.

    --export and --verify take their key from FRISK_HISTORY_KEY.
    """
    if verify_path:
        if export_path or server is not None:
            raise click.UsageError("--verify takes a file and nothing else.")
        return _verify(verify_path)
    if export_path and os.path.realpath(export_path) == os.path.realpath(db):
        raise click.UsageError("--export names the history itself. Choose another file.")
    with history.opened(db) as connection:
        scope = {}
        if server is not None:
            scope["server"] = queries.find_server(connection, server)
        if tool is not None:
            scope["item"] = queries.find_item(connection, scope["server"], tool)
        if export_path:
            header = {"exported": history.now(), **scope}
            count = export.write(
                export_path, export.read_key(), header, queries.all_observations(connection, scope)
            )
            reporter.note(f"wrote {count:,} observations to {export_path}")
            return 0
        rows = queries.newest_observations(connection, scope, limit + 1)
    shown = rows[:limit][::-1]
    if format == "json":
        document = {"frisk_history": export.EXPORT_VERSION, "observations": shown}
        console.write_text(json.dumps(document, indent=2) + "\n")
    else:
        console.write_text(_table(shown))
    if len(rows) > limit:
        reporter.note(f"these are the newest {limit:,}; raise --limit for older ones")
    return 0


def _verify(path: Path) -> int:
    count = export.verify(path, export.read_key())
    if count is None:
        console.error(f"the signature of {path} is wrong: it was changed, or the key is another.")
        return EXIT_FAIL
    console.write_text(f"The signature is good: {count:,} observations.\n")
    return 0


def _table(observations: list[dict[str, Any]]) -> str:
    columns = ("id", "first_seen", "last_seen", "polls", "class", "sha256", "server", "item")
    rows = [[column.replace("_", " ").upper() for column in columns]]
    for one in observations:
        cells = {**one, "sha256": one["sha256"][:12] or "-"}
        rows.append([visible(str(cells[column])) for column in columns])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "".join("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in rows)
