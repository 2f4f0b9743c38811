"""The options that say how to talk to a URL."""

from __future__ import annotations

import os

import click

from frisk_cli.options.base import Callback, decorate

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
