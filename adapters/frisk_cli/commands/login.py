"""`frisk login`."""

from __future__ import annotations

import os
import threading
import webbrowser

import click

from frisk_cli import console
from frisk_cli.options.base import IntParam, seconds_option
from frisk_cli.options.servers import DEFAULT_AUTH_ENV
from frisk_core.escape import visible
from frisk_system.files import without_home

SECRET_ENV = "FRISK_CLIENT_SECRET"


@click.command("login")
@click.argument("url")
@click.option(
    "--scope", multiple=True, help="Ask for this, instead of what the server suggests. Repeatable."
)
@click.option("--no-browser", is_flag=True, help="Only print the address to open.")
@click.option(
    "--client-id",
    metavar="ID",
    help=f"A client that you registered. Its secret, if it has one, is read from {SECRET_ENV}.",
)
@click.option("--client-credentials", is_flag=True, help="Log in as that client, with no browser.")
@click.option("--issuer", metavar="URL", help="The authorization server that you trust.")
@click.option(
    "--port",
    type=IntParam(0, 65_535),
    default=0,
    help="The loopback port that the browser returns to.  [default: any free one]",
)
@seconds_option("--timeout", 300, "Limit on finishing in the browser.")
def command(
    url: str,
    scope: tuple[str, ...],
    no_browser: bool,
    client_id: str | None,
    client_credentials: bool,
    issuer: str | None,
    port: int,
    timeout: float,
) -> int:
    """Log in to a remote server, with OAuth.

    Every command that takes this URL then uses the login, and refreshes it.

    \b
      frisk login https://mcp.example.test/mcp
      frisk login --client-credentials --client-id ci https://mcp.example.test/mcp
    """
    from frisk_client.oauth.store import ClientSettings
    from frisk_mcp import logins

    secret = os.environ.get(SECRET_ENV, "").strip() if client_id else ""
    if client_credentials and not secret:
        raise click.UsageError(f"--client-credentials needs --client-id, and {SECRET_ENV} set.")

    def open_browser(address: str, start_url: str) -> None:
        click.echo(f"Open this address to log in:\n\n  {visible(address)}\n", err=True)
        if not no_browser:
            # Only frisk's own loopback address is handed to a program. Some browsers don't return.
            threading.Thread(target=webbrowser.open, args=(start_url,), daemon=True).start()

    scopes = tuple(word for words in scope for word in words.split())
    settings = ClientSettings(
        client_id or "", secret, client_credentials, issuer or "", scopes, port
    )
    path = logins.log_in(url, settings, open_browser, timeout)
    place = without_home(f"{path}, which only you can read") if path else "the system keyring"
    console.write_text(f"Logged in. The login is kept in {visible(place)}.\n")
    if os.environ.get(DEFAULT_AUTH_ENV):
        console.write_text(f"{DEFAULT_AUTH_ENV} is set, and is used instead until you unset it.\n")
    return 0
