"""`frisk logout`."""

from __future__ import annotations

import click

from frisk_cli import console

_OUTCOMES = {
    True: "Logged out, and the tokens were revoked.",
    False: "Logged out. The tokens were deleted here, but the server did not revoke them.",
    None: "There is no login for this URL, so nothing was changed.",
}


@click.command("logout")
@click.argument("url")
def command(url: str) -> None:
    """Revoke and delete the login to a remote server."""
    from frisk_mcp import logins

    console.write_text(_OUTCOMES[logins.log_out(url)] + "\n")
