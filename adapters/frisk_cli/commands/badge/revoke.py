"""`frisk badge revoke`."""

from __future__ import annotations

import os
from pathlib import Path

import click

from frisk_cli.options.base import OUTPUT_PATH
from frisk_cli.options.reports import screen_options
from frisk_cli.options.trust import index_option, require_index
from frisk_cli.reporting import Reporter
from frisk_core.badge import Revocation
from frisk_system import files
from frisk_trust.index import layout, open_index, publishing

_ECOSYSTEMS = ("npm", "pypi")


@click.command("revoke")
@click.option(
    "--server",
    required=True,
    metavar="NAME",
    help="The name on its badge, or npm:NAME or pypi:NAME.",
)
@click.option("--version", required=True, metavar="VERSION", help="The exact version.")
@click.option("--reason", required=True, help="Shown to whoever asks for that version.")
@click.option(
    "--ecosystem",
    type=click.Choice(_ECOSYSTEMS, case_sensitive=False),
    help="Only the package on this registry.",
)
@click.option("--key", type=OUTPUT_PATH, help="The index's private key.  [default: your own]")
@click.option(
    "--output",
    "--out",
    "out",
    type=OUTPUT_PATH,
    help="Write a new file, and leave the index as it is.",
)
@index_option
@screen_options
def command(
    server: str,
    version: str,
    reason: str,
    ecosystem: str | None,
    key: Path | None,
    out: Path | None,
    index_location: str | None,
    reporter: Reporter,
) -> int:
    """Revoke one version, whoever signed its badges.

    It needs the index's key, and is final.
    """
    from frisk_trust import keys, signing

    prefix, colon, package = server.partition(":")
    if colon and prefix.lower() in _ECOSYSTEMS:
        if ecosystem not in (None, prefix.lower()):
            raise click.UsageError("--server and --ecosystem name two registries. Leave one out.")
        ecosystem, server = prefix.lower(), package
    layout.check_names(server, version)
    if not reason.strip():
        raise click.UsageError("--reason is empty. Say why.")
    if out and (os.path.isfile(out) or out == Path("-")):
        raise click.UsageError(f"--output must name a new file, and {out} is not one.")
    signer = keys.load(key)
    document = signing.revoke(server, version, reason, signer)
    if ecosystem:
        document = signing.sign({**document, "ecosystem": ecosystem}, signer)
    revocation = Revocation.from_document(document)
    if out and index_location is None:
        reporter.note(f"no index is named. This counts only in one whose key is {signer.id}")
    else:
        location = require_index(index_location)
        with open_index(location) as index:
            publishing.check_revocation(revocation, ecosystem, index, reporter.note)
            if not out:
                publishing.submit(revocation, index, location, reporter.note)
    if out:
        files.write(out, signing.dump(document))
        place = layout.places(revocation)[0]
        reporter.note(f"wrote {out}. It counts once it is in the index, as {place}")
    return 0
