"""`frisk badge svg`."""

from __future__ import annotations

from pathlib import Path

import click

from frisk_cli import console, options, signing
from frisk_core.model import FriskError
from frisk_core.score import EXIT_FAIL
from frisk_system import files


@click.command("svg")
@click.argument("file", type=options.MAYBE_PATH)
@click.option("--output", type=options.OUTPUT_PATH, help="Write the picture to this file.")
def command(file: str, output: Path | None) -> int:
    """Draw an intact badge as an SVG, for a README."""
    from frisk_core.render.badge import render_svg
    from frisk_trust.signing import BadSignatureError, open_badge

    signing.refuse_overwriting({"the badge": Path(file)}, output=output)
    data = files.read(file)
    try:
        picture = render_svg(open_badge(data))
    except BadSignatureError as error:
        console.error(f"{file} was altered: {error}. Get it again from its signer.")
        return EXIT_FAIL
    except FriskError as error:
        raise FriskError(f"{file}: {error}") from error
    if output:
        files.write(output, picture)
    else:
        console.write_data(picture)
    return 0
