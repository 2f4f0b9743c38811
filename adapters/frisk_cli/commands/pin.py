"""`frisk pin`, and the options that `frisk install` shares with it."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import click

from frisk_cli import console, options
from frisk_cli.options.trust import index_option, require_index, trusted_option
from frisk_cli.reporting import Reporter
from frisk_trust.index import open_index
from frisk_trust.pinning import Choice, RefusedError, choose, parse_query
from frisk_trust.releases import CLIENTS, DEFAULT_CLIENT, is_program_name, launch_entry


def _program(ctx: click.Context, param: click.Parameter, name: str | None) -> str | None:
    if name is not None and not is_program_name(name):
        raise click.BadParameter("must be the plain name of one of the package's programs.")
    return name


def choice_options(callback: Callable[..., int]) -> Callable[..., int]:
    """Give a command `choice`, `reporter`, `client`, `program` and `arguments`."""

    @click.argument("package", metavar="PACKAGE[@VERSION]")
    @click.argument("arguments", nargs=-1, metavar="[-- ARGUMENTS...]")
    @index_option
    @trusted_option
    @click.option("--offline", is_flag=True, help="Use the copy of a git index fetched last.")
    @click.option(
        "--client",
        type=click.Choice(list(CLIENTS), case_sensitive=False),
        default=DEFAULT_CLIENT,
        show_default=True,
        metavar="CLIENT",
        help=f"Whose syntax to print: {', '.join(CLIENTS)}.",
    )
    @click.option(
        "--program",
        metavar="NAME",
        callback=_program,
        help="The program to start, if the package has several.",
    )
    @options.screen_options
    @functools.wraps(callback)
    def run(
        package: str,
        index_location: str | None,
        trusted: frozenset[str],
        offline: bool,
        reporter: Reporter,
        **rest: Any,
    ) -> int:
        try:
            choice = _look_up(package, index_location, trusted, offline, reporter)
            return callback(choice=choice, reporter=reporter, **rest)
        except RefusedError as refusal:
            console.error(str(refusal))
            return refusal.code

    return run


def _look_up(
    package: str, location: str | None, trusted: frozenset[str], offline: bool, reporter: Reporter
) -> Choice:
    wanted = parse_query(package)
    with open_index(require_index(location), offline=offline, trusted=trusted) as index:
        try:
            choice = choose(index, wanted, trusted, reporter.note)
        finally:
            for problem in index.problems:
                reporter.warn(problem)
    for waiver in choice.badge.waivers:
        reporter.note(f"in the scan behind this badge, {waiver}")
    for warning in choice.warnings:
        reporter.warn(warning)
    return choice


@click.command("pin")
@choice_options
def command(
    choice: Choice, reporter: Reporter, client: str, program: str | None, arguments: tuple[str, ...]
) -> int:
    """Print a launch entry for a version with a trusted badge.

    PACKAGE is NAME, npm:NAME or pypi:NAME. With no VERSION, the newest that passes is chosen. Any
    ARGUMENTS are added to the server's command.
    """
    release, badge = choice.release, choice.badge
    reporter.note(
        f"{release} on {release.ecosystem}: {badge.verdict}, signed by {badge.key_id}. "
        "This pins the version; `frisk install` checks the bytes too."
    )
    console.write_text(launch_entry(client, release.label, [*release.runner(program), *arguments]))
    return choice.exit_code
