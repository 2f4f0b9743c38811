"""The options that say which index to ask, and whose signatures to believe."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any

import click

from frisk_cli.options.base import MAYBE_PATH, OUTPUT_PATH, Callback
from frisk_core.model import FriskError
from frisk_mcp import policies


def index_option(callback: Callback) -> Callback:
    """Give the command an `index_location`, which is None if no index is named."""

    @functools.wraps(callback)
    def wrapper(*, index_location: str | None, **others: Any) -> int:
        if index_location is None:
            index_location = policies.index(click.get_current_context().params.get("policy"))
        elif not index_location:
            raise click.UsageError("--index is empty. Name a folder or a git URL.")
        return callback(index_location=index_location, **others)

    return click.option(
        "--index",
        "index_location",
        type=MAYBE_PATH,
        metavar="FOLDER|URL",
        help="The index of badges.  [default: `index` in frisk.toml]",
    )(wrapper)


def trusted_option(callback: Callback) -> Callback:
    """Give the command `trusted` key ids. frisk.toml can't set them, as a checkout supplies it."""

    @functools.wraps(callback)
    def wrapper(*, trusted_keys: Path | None, **others: Any) -> int:
        from frisk_trust import keys

        return callback(trusted=keys.trusted_ids(trusted_keys), **others)

    return click.option(
        "--trusted-keys",
        type=OUTPUT_PATH,
        envvar="FRISK_TRUSTED_KEYS",
        help="A file of signers to trust, beside your own key.  [default: $FRISK_TRUSTED_KEYS]",
    )(wrapper)


def require_index(index_location: str | None) -> str:
    if index_location is None:
        raise FriskError(
            "no index is named. Give --index a folder or a git URL, or set `index` in frisk.toml."
        )
    return index_location
