"""`frisk badge`."""

from __future__ import annotations

import click

from frisk_cli.menu import Menu

_SECTIONS = {
    "Commands": {
        "keygen": "Make a signing key, and print its id.",
        "sign": "Sign a saved JSON report, as --sign would have.",
        "verify": "Say whether a badge is intact, trusted and current.",
        "svg": "Draw an intact badge as an SVG, for a README.",
        "publish": "Verify a badge, and add it to an index.",
        "revoke": "Revoke one version, whoever signed its badges.",
    }
}


@click.group("badge", cls=Menu, package=__name__, sections=_SECTIONS)
def command() -> None:
    """Sign a scan's result, and check what others have signed."""
