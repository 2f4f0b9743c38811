"""`frisk history`."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from contextlib import nullcontext, suppress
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
from frisk_mcp.runs.call_log import CallLog

_OBSERVED = ("id", "first_seen", "last_seen", "polls", "class", "sha256", "server", "item")


@click.command("history")
@click.argument("server", required=False)
@click.argument("tool", required=False)
@db_option
@click.option(
    "--limit",
    type=options.IntParam(1, 10**9),
    default=50,
    help="Show this many of the newest rows.  [default: 50]",
)
@options.format_option
@click.option(
    "--export", "export_path", type=options.OUTPUT_PATH, help="Write all of it to a signed file."
)
@click.option(
    "--verify", "verify_path", type=options.OUTPUT_PATH, help="Check an exported file's signature."
)
@click.option(
    "--release", metavar="KEY", help="Show a withheld result, and let it through from now on."
)
@click.option("--yes", is_flag=True, help="Release it without asking.")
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
    release: str | None,
    yes: bool,
) -> int:
    """Show what `frisk watch` saw, and what `frisk run` decided.

    --export and --verify take their key from FRISK_HISTORY_KEY.
    """
    log = CallLog(db)
    if release:
        return _release(log, release, reporter, yes=yes)
    if verify_path:
        if export_path or server is not None:
            raise click.UsageError("--verify takes a file and nothing else.")
        return _verify(verify_path)
    if export_path and os.path.realpath(export_path) == os.path.realpath(db):
        raise click.UsageError("--export names the history itself. Choose another file.")
    calls, rows = [] if export_path else log.newest(limit + 1, server, tool), []
    # A server may have been run and never watched.
    with suppress(history.NoHistory) if calls else nullcontext(), history.opened(db) as connection:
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
        document |= {"calls": calls[-limit:]} if calls else {}
        console.write_text(json.dumps(document, indent=2) + "\n")
    else:
        observed = [{**one, "sha256": one["sha256"][:12] or "-"} for one in shown]
        tables = [_table(_OBSERVED, observed)] if shown or not calls else []
        tables += [_table(list(calls[0]), calls[-limit:])] if calls else []
        console.write_text("\n".join(tables))
    if max(len(rows), len(calls)) > limit:
        reporter.note(f"these are the newest {limit:,}; raise --limit for older ones")
    return 0


def _verify(path: Path) -> int:
    count = export.verify(path, export.read_key())
    if count is None:
        console.error(f"the signature of {path} is wrong: it was changed, or the key is another.")
        return EXIT_FAIL
    console.write_text(f"The signature is good: {count:,} observations.\n")
    return 0


def _release(log: CallLog, key: str, reporter: Reporter, *, yes: bool) -> int:
    text = json.dumps(json.loads(log.read_withheld(key)), indent=2, ensure_ascii=False)
    console.write_text("".join(f"{visible(line)}\n" for line in text.split("\n")))
    if not (yes or console.agrees("Let this result reach the model?")):
        return EXIT_FAIL
    log.release(key)
    reporter.note("released: call the tool again")
    return 0


def _table(columns: Sequence[str], entries: list[dict[str, Any]]) -> str:
    rows = [[column.replace("_", " ").upper() for column in columns]]
    rows += ([visible(str(one[column])) for column in columns] for one in entries)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "".join("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in rows)
