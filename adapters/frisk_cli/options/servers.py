"""The options that say how a local server runs, and how a remote one is reached."""

from __future__ import annotations

import functools
import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from frisk_cli.options.base import Callback, Decorator, IntParam, decorate, seconds_option
from frisk_mcp.servers import CONTAINERS, DEFAULT_FETCH_TIMEOUT, DEFAULT_TIMEOUT, ServerOptions

DEFAULT_AUTH_ENV = "FRISK_AUTH_TOKEN"

auth_option = click.option(
    "--auth-env",
    metavar="NAME",
    help=f"The variable that holds a URL's bearer token.  [default: {DEFAULT_AUTH_ENV}]",
)


def remote_options(callback: Callback) -> Callback:
    """Give the command `transport` and `auth_env`."""
    transport_option = click.option(
        "--transport",
        type=click.Choice(["auto", "http", "sse"], case_sensitive=False),
        default="auto",
        help="How to talk to a URL.  [default: auto]",
    )
    return decorate(callback, [transport_option, auth_option])


def bearer_token(variable: str | None) -> str:
    token = os.environ.get(variable or DEFAULT_AUTH_ENV, "").strip()
    if variable and not token:
        # Not quoted: it may be the token itself, typed in place of its name.
        raise click.UsageError("--auth-env takes the name of a variable, and that one is not set.")
    if not (token.isascii() and token.isprintable()):
        raise click.UsageError(
            f"the token in {variable or DEFAULT_AUTH_ENV} holds a character that HTTP can't send. "
            "Copy it again."
        )
    return token


backend_option = click.option(
    "--backend",
    type=click.Choice(
        ["bwrap", "namespace", "landlock", "seatbelt", *CONTAINERS], case_sensitive=False
    ),
    help="The sandbox to use.  [default: the first that works]",
)

image_option = click.option(
    "--sandbox-image",
    "image",
    metavar="IMAGE",
    envvar="FRISK_SANDBOX_IMAGE",
    help="The local image for Podman or Docker.  [default: $FRISK_SANDBOX_IMAGE, or frisk-sandbox]",
)

mount_option = click.option(
    "--mount",
    multiple=True,
    type=click.Path(exists=True, resolve_path=True, path_type=Path),
    help="Let the server read this path too. Repeatable.",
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
    mount_option,
    backend_option,
    image_option,
]


def sandbox_options(callback: Callback) -> Callback:
    """Give the command `settings`. They include `name`, if the command has that option."""

    @functools.wraps(callback)
    def wrapper(
        *,
        timeout: float,
        fetch_timeout: float,
        env: tuple[str, ...],
        mount: tuple[Path, ...],
        backend: str | None,
        image: str | None,
        name: str = "",
        **others: Any,
    ) -> int:
        variables = env_variables(env)
        settings = ServerOptions(name, variables, mount, backend, image, timeout, fetch_timeout)
        return callback(settings=settings, **others)

    return decorate(wrapper, SANDBOX_OPTIONS)


def calls_option(callback: Callback) -> Callback:
    # The client is slow to import, and most commands don't need it.
    from frisk_client.tool_calls.plan import CALLS

    text = f"How often to call each tool.  [default: {CALLS}]"
    return click.option("--calls", type=IntParam(1, 1_000), default=CALLS, help=text)(callback)


def _examples(ctx: click.Context, param: click.Parameter, path: str | None) -> object:
    from frisk_client.arguments.examples import load_examples

    return load_examples(path)


examples_option = click.option(
    "--examples",
    metavar="FILE",
    type=click.Path(),
    callback=_examples,
    help='Your own arguments for its tools, as JSON: {"TOOL": {"ARGUMENT": VALUE}}.',
)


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


def env_variables(entries: Sequence[str]) -> dict[str, str | None]:
    """Parse what `--env` was given. None stands for a variable that is inherited."""
    variables: dict[str, str | None] = {}
    for entry in entries:
        name, equals, value = entry.partition("=")
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_.-]*", name):
            raise click.UsageError("--env takes NAME or NAME=VALUE.")
        if not equals and name not in os.environ:
            raise click.UsageError(f"--env {name}: it is not set. Export it, or add =VALUE.")
        variables[name] = value if equals else None
    return variables
