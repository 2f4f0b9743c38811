"""`frisk index`."""

from __future__ import annotations

import os
from pathlib import Path

import click

from frisk_cli import console, options
from frisk_cli.options.trust import index_option
from frisk_cli.reporting import Reporter
from frisk_core.escape import visible
from frisk_core.model import FriskError
from frisk_core.score import EXIT_FAIL
from frisk_system import files


@click.group("index")
def command() -> None:
    """Make, check and browse an index of badges."""


def _location_argument(callback: options.Callback) -> options.Callback:
    return click.argument(
        "location", required=False, type=options.MAYBE_PATH, metavar="[FOLDER|URL]"
    )(index_option(callback))


def _choose(location: str | None, index_location: str | None) -> str:
    """Return the index to use. A working folder that is an index wins over frisk.toml."""
    from frisk_trust.index.layout import KEY_FILE

    flag = click.get_current_context().params["index_location"]
    if location is not None and flag:
        raise click.UsageError("name the index once: as the argument, or with --index.")
    if location is not None:
        return location
    return flag or ("." if os.path.lexists(KEY_FILE) else index_location or ".")


def _print(*lines: str) -> None:
    console.write_text("".join(visible(line) + "\n" for line in lines))


@command.command("init")
@click.argument("folder", type=options.FOLDER, default=".")
@click.option(
    "--key", type=options.OUTPUT_PATH, help="The key that may revoke.  [default: your own]"
)
def init(folder: Path, key: Path | None) -> int:
    """Make an empty index in FOLDER.

    Only the key's public half is written.
    """
    from frisk_trust import keys
    from frisk_trust.index import adding

    signer = keys.load(key)
    adding.create(folder, signer)
    _print(
        f"Made an index in {folder}. The key {signer.id} may revoke.",
        "Commit its files, and then publish to it with `frisk badge publish`."
        if os.path.lexists(folder / ".git")
        else "Publish to it with `frisk badge publish`, or first make it a git repository.",
    )
    return 0


@command.command("validate")
@_location_argument
@click.option(
    "--base", metavar="REV", help="Allow only additions to this commit, and take the key from it."
)
def validate(location: str | None, index_location: str | None, base: str | None) -> int:
    """Check every file of an index.

    Exits 2 if one is at fault.
    """
    from frisk_trust.index import validating

    result = validating.validate(_choose(location, index_location), base)
    _print(
        *result.faults,
        f"{'INVALID' if result.faults else 'VALID'}  badges: {result.badges:,}, "
        f"revocations: {result.revocations:,}, faults: {len(result.faults):,}, "
        f"key: {result.key_id}",
        *(["Not checked: that files were only added. That needs --base REV."] * (base is None)),
    )
    return EXIT_FAIL if result.faults else 0


@command.command("build")
@_location_argument
@click.option(
    "--output",
    "out",
    type=options.FOLDER,
    metavar="FOLDER",
    default="site",
    show_default=True,
    help="The folder for index.html.",
)
@click.option("--title", default="MCP server badges", show_default=True, help="The page's heading.")
@options.screen_options
def build(
    reporter: Reporter, location: str | None, index_location: str | None, out: Path, title: str
) -> int:
    """Write a static page for browsing an index.

    Exits 1 if a file had to be left out.
    """
    from frisk_trust.index import open_index, page

    target = out / "index.html"
    # In an index's checkout, anyone may have left a link at the default place.
    if out.is_symlink() or target.is_symlink():
        raise FriskError(f"{target} is reached through a link. Choose another --output.")
    if target.exists() and not (target.is_file() and page.GENERATOR.encode() in files.read(target)):
        raise FriskError(f"{target} is not a page that frisk built. Choose another --output.")
    with open_index(_choose(location, index_location)) as index:
        entries = index.everything()
    for problem in index.problems:
        reporter.warn(problem)
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as cause:
        raise FriskError(f"can't make {out}: {cause.strerror}. Choose another --output.") from cause
    files.write(target, page.render(entries, index.key_id, index.problems, title))
    _print(f"Wrote {target}. Badges: {len(entries):,}")
    return 1 if index.problems else 0
