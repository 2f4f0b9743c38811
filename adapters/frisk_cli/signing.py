"""`--sign` and its options, for every command that can end in a badge."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from frisk_cli import console, options
from frisk_cli.options.trust import index_option
from frisk_cli.reporting import Reporter
from frisk_core.model import FriskError
from frisk_core.report import MultiReport, Report
from frisk_mcp.selection import Selection
from frisk_system import files

if TYPE_CHECKING:
    from frisk_trust.keys import Key

DEFAULT_BADGE = Path("frisk-badge.json")
_KEY_FILE_BYTES = 1024

key_option = click.option(
    "--key", type=options.OUTPUT_PATH, help="The private key to sign with.  [default: your own]"
)
svg_option = click.option(
    "--badge-svg", type=options.OUTPUT_PATH, help="Also draw the badge, as an SVG in this file."
)
publish_option = click.option("--publish", is_flag=True, help="Also send the badge to the index.")


@dataclass(frozen=True, slots=True)
class Signer:
    """Signs a report as a badge. If `key` is None, no badge was requested and it does nothing."""

    key: Key | None = None
    key_path: Path | None = None
    # None means standard output.
    badge_out: Path | None = None
    badge_svg: Path | None = None
    publish_to: str | None = None

    @classmethod
    def ready(
        cls,
        key: Path | None,
        badge_out: Path | None,
        badge_svg: Path | None,
        publish: bool,
        index_location: str | None,
    ) -> Signer:
        """Check the options and load the key, so that a mistake shows before a long scan."""
        from frisk_trust import keys

        if publish and not index_location:
            raise click.UsageError("--publish needs an index. Add --index FOLDER or a git URL.")
        refuse_overwriting({}, badge_out=badge_out, badge_svg=badge_svg)
        for path in (badge_out, badge_svg):
            if path and not path.parent.is_dir():
                raise FriskError(f"can't write {path}: its folder is missing. Create it first.")
        publish_to = index_location if publish else None
        return cls(keys.load(key), key or keys.own_path(), badge_out, badge_svg, publish_to)

    def refuse_clashes(self, selection: Selection, **written: Path | None) -> None:
        """Run `options.refuse_clashes` with the badge's files, and refuse to sign many servers."""
        ours = {"key": self.key_path, "badge_out": self.badge_out, "badge_svg": self.badge_svg}
        options.refuse_clashes(selection, **written, **ours)
        if self.key and len(selection.entries) > 1:
            raise click.UsageError(
                f"a badge is for one server, and there are {len(selection.entries)}. "
                "Choose one with --server NAME."
            )

    def finish(self, report: Report | MultiReport, reporter: Reporter) -> None:
        if self.key:
            self.issue(report.to_dict(), reporter)

    def issue(self, report: Any, reporter: Reporter) -> None:
        from frisk_core.badge import Badge
        from frisk_core.render.badge import render_svg
        from frisk_trust import signing

        assert self.key
        try:
            document = signing.issue(report, self.key)
        except FriskError as error:
            raise FriskError(f"no badge was written: {error}") from error
        badge = Badge.from_document(document)
        if self.badge_out:
            files.write(self.badge_out, signing.dump(document))
        else:
            console.write_data(signing.dump(document))
        place = f", in {self.badge_out}" if self.badge_out else ""
        reporter.note(f'signed "{badge.verdict}" for {badge.server} {badge.version}{place}')
        for waiver in badge.waivers:
            reporter.warn(f"the badge records that {waiver}.")
        if self.badge_svg:
            files.write(self.badge_svg, render_svg(badge))
        if self.publish_to:
            from frisk_trust.index.publishing import publish

            publish(document, self.publish_to, reporter.note)


def sign_options(callback: options.Callback) -> options.Callback:
    """Give the command a `signer`."""

    @functools.wraps(callback)
    def wrapper(
        *,
        sign: bool,
        badge_out: Path | None,
        badge_svg: Path | None,
        key: Path | None,
        publish: bool,
        index_location: str | None,
        **others: Any,
    ) -> int:
        signer = Signer()
        if sign or badge_out or badge_svg or publish:
            badge_out = badge_out or DEFAULT_BADGE
            options.refuse_default_link("badge_out", badge_out)
            signer = Signer.ready(key, badge_out, badge_svg, publish, index_location)
        elif key:
            raise click.UsageError("--key has no use without --sign. Add that, or leave it out.")
        return callback(signer=signer, **others)

    return options.decorate(
        wrapper,
        [
            click.option("--sign", is_flag=True, help="Sign the result, as a badge."),
            click.option(
                "--badge-out",
                type=options.OUTPUT_PATH,
                help=f"Where to write the badge.  [default: {DEFAULT_BADGE}]",
            ),
            svg_option,
            key_option,
            publish_option,
            index_option,
        ],
    )


def refuse_overwriting(read: Mapping[str, Path], **written: Path | None) -> None:
    """No output may replace an input, another output or anybody's private key."""
    owners = {os.path.realpath(path): name for name, path in read.items()}
    for name, path in written.items():
        if path is None:
            continue
        flag = f"--{name.replace('_', '-')}"
        if path == Path("-"):
            raise click.UsageError(f"{flag} takes the name of a file, not -.")
        owner = owners.setdefault(os.path.realpath(path), flag)
        if owner != flag:
            raise click.UsageError(f"{owner} and {flag} are the same file. Change one.")
        if _holds_private_key(path):
            raise click.UsageError(f"{flag} names a private key, which is never overwritten.")


def _holds_private_key(path: Path) -> bool:
    with contextlib.suppress(OSError):
        if path.is_file():
            with open(path, "rb") as file:
                head = file.read(_KEY_FILE_BYTES)
            return b'"private_key":' in head or b'"privateKey":' in head
    return False
