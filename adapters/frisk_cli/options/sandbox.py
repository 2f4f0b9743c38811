"""The options that say how a local server runs."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

import click

from frisk_cli.options.base import Decorator, seconds_in_range
from frisk_cli.servers import CONTAINERS, DEFAULT_FETCH_TIMEOUT, DEFAULT_TIMEOUT

backend_option = click.option(
    "--backend",
    type=click.Choice(["bwrap", "namespace", "seatbelt", *CONTAINERS]),
    help="The sandbox to use.  [default: the first that works]",
)

image_option = click.option(
    "--sandbox-image",
    "image",
    metavar="IMAGE",
    envvar="FRISK_SANDBOX_IMAGE",
    show_envvar=True,
    help="The local image for Podman or Docker.  [default: frisk-sandbox]",
)

# They give a command `timeout`, `fetch_timeout`, `env`, `mount`, `backend` and `image`.
SANDBOX_OPTIONS: list[Decorator] = [
    click.option(
        "--timeout",
        type=float,
        callback=seconds_in_range,
        metavar="SECONDS",
        default=DEFAULT_TIMEOUT,
        help=f"Limit on starting and listing the server.  [default: {DEFAULT_TIMEOUT:g}]",
    ),
    click.option(
        "--fetch-timeout",
        type=float,
        callback=seconds_in_range,
        metavar="SECONDS",
        default=DEFAULT_FETCH_TIMEOUT,
        help=f"Limit on downloading its package.  [default: {DEFAULT_FETCH_TIMEOUT:g}]",
    ),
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
