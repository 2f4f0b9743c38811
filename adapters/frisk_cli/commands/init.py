"""`frisk init`."""

from __future__ import annotations

import json
import os
import re
import shlex
from pathlib import Path

import click

from frisk_cli import console
from frisk_cli.options.history import config_option, db_option
from frisk_core.escape import visible
from frisk_core.model import FriskError
from frisk_mcp import history
from frisk_mcp.history import settings
from frisk_system import files


@click.command("init")
@click.argument("servers", nargs=-1, metavar="[NAME=URL]...")
@config_option
@db_option
def command(servers: tuple[str, ...], config: Path | None, db: Path) -> None:
    """Make a config and an empty history for `frisk watch`.

    Neither is ever overwritten.
    """
    path = config or settings.default_config()
    if os.path.realpath(path) == os.path.realpath(db):
        raise click.UsageError("--config and --db name the same file. Change one.")
    listed = [re.fullmatch(r"([^=:/]+)=(https?://\S+)", server) for server in servers]
    urls = {match[1]: match[2] for match in listed if match}
    if len(urls) != len(servers):
        raise click.UsageError("give each server as NAME=URL, with a name of its own.")
    document = {
        "frisk_watch": settings.CONFIG_VERSION,
        "servers": [{"name": name, "url": url} for name, url in urls.items()],
        "interval_ms": settings.DEFAULT_INTERVAL_MS,
        "alert_on": settings.DEFAULT_ALERTS,
    }
    with history.opened(db, create=True):
        pass
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as cause:
        raise FriskError(f"can't write {path}: {cause.strerror}. Change --config.") from cause
    with files.exclusive(path):
        is_new = not os.path.lexists(path)
        if is_new:
            files.write(path, json.dumps(document, indent=2) + "\n")
            path.chmod(0o600)  # tokens tend to be added to it
        elif servers:
            raise FriskError(f"{path} exists, and was left as it is. Add the servers to it.")
    watch = shlex.join(["frisk", "watch", *(["--config", str(config)] if config else [])])
    lines = [
        f"Config   {path} ({'written' if is_new else 'already there'})",
        f"History  {db}",
        f"Add your servers to the config, then run `{watch}`."
        if is_new and not servers
        else f"Run `{watch}`.",
    ]
    console.write_text("".join(visible(line) + "\n" for line in lines))
