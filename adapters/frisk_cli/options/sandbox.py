"""The options that say how a local server runs."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

import click

from frisk_cli.options.base import Callback, Decorator, decorate, seconds_option
from frisk_cli.servers import CONTAINERS, DEFAULT_FETCH_TIMEOUT, DEFAULT_TIMEOUT

backend_option = click.option(
    "--backend",
    type=click.Choice(["bwrap", "namespace", "seatbelt", *CONTAINERS], case_sensitive=False),
    help="The sandbox to use.  [default: the first that works]",
)

image_option = click.option(
    "--sandbox-image",
    "image",
    metavar="IMAGE",
    envvar="FRISK_SANDBOX_IMAGE",
    help="The local image for Podman or Docker.  [default: $FRISK_SANDBOX_IMAGE, or frisk-sandbox]",
)

# They give a command `timeout`, `fetch_timeout`, `env`, `mount`, `backend` and `image`.
SANDBOX_OPTIONS: list[Decorator] = [
    seconds_option("--timeout", DEFAULT_TIMEOUT, "Limit on starting and listing the server."),
    seconds_option("--fetch-timeout", DEFAULT_FETCH_TIMEOUT, "Limit on downloading its package."),
    click.option(
        "--env",
        multiple=True,
        metavar="NAME[=VALUE]",
        help="Give the server a real variable instead of a decoy. Repeatable.",
    ),
    click.option(
        "--mount",
        multiple=True,
        type=click.Path(exists=True, resolve_path=True, path_type=Path),
        help="Let the server read this path too. Repeatable.",
    ),
    backend_option,
    image_option,
]


def sandbox_options(callback: Callback) -> Callback:
    return decorate(callback, SANDBOX_OPTIONS)


def _words(ctx: click.Context, param: click.Parameter, start: str | None) -> tuple[str, ...]:
    try:
        words = tuple(shlex.split(start or ""))
    except ValueError as error:
        raise click.UsageError(f"--command can't be split into words: {error}.") from error
    if start is not None and not words:
        raise click.UsageError("--command is empty. Give the command that starts the server.")
    return words


start_option = click.option(
    "--command",
    "start",
    callback=_words,
    metavar="COMMAND",
    help="What starts the server, from the project's folder.  [default: worked out]",
)


def granted_variables(entries: Sequence[str]) -> dict[str, str]:
    variables = {}
    for entry in entries:
        name, equals, value = entry.partition("=")
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_.-]*", name):
            raise click.UsageError("--env takes NAME or NAME=VALUE.")
        if not equals and name not in os.environ:
            raise click.UsageError(f"--env {name}: it is not set. Export it, or add =VALUE.")
        variables[name] = value if equals else os.environ[name]
    return variables
