"""`frisk badge keygen`."""

from __future__ import annotations

from pathlib import Path

import click

from frisk_cli import console, options
from frisk_cli.reporting import Reporter


@click.command("keygen")
@click.option(
    "--key",
    "path",
    type=options.OUTPUT_PATH,
    help="Where to write the private key.  [default: key.priv.json in frisk's config folder]",
)
@options.screen_options
def command(reporter: Reporter, path: Path | None) -> int:
    """Make a signing key, and print its id.

    No key is ever overwritten.
    """
    from frisk_trust import keys

    if path == Path("-"):
        raise click.UsageError("--key takes the name of a file, not -.")
    path = path or keys.own_path()
    key = keys.generate(path)
    reporter.note(
        f"wrote the private key to {path}; keep it to yourself.\n"
        f"Give {keys.public_path(path)} to those who should trust your badges."
    )
    console.write_text(f"{key.id}\n")
    return 0
