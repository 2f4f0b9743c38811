"""The options that say how to judge, and where the results go."""

from __future__ import annotations

import functools
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from frisk_cli import reporting
from frisk_cli.options.base import OUTPUT_PATH, Callback, decorate
from frisk_cli.reporting import FORMATS, Reporter
from frisk_core.model import Severity
from frisk_mcp import policies
from frisk_mcp.selection import Selection

no_lock_option = click.option("--no-lock", is_flag=True, help="Neither read nor write the lock.")

write_baseline_option = click.option(
    "--write-baseline",
    type=OUTPUT_PATH,
    help="Accept today's findings by writing them to this file. No lock is written.",
)

save_option = click.option(
    "--save", type=OUTPUT_PATH, help="Keep the listing, with secrets removed, for --file."
)


quiet_option = click.option(
    "--quiet", is_flag=True, help="No progress or warnings; errors still show."
)

format_option = click.option(
    "--format",
    type=click.Choice(["human", "json"], case_sensitive=False),
    default="human",
    help="The answer's form.  [default: human]",
)

allow_option = click.option(
    "--allow",
    multiple=True,
    metavar="CLASS,...",
    help="Let these classes of drift through, such as reworded,version-bump. Repeatable.",
)


def report_options(callback: Callback) -> Callback:
    """Give the command a `reporter`."""

    @functools.wraps(callback)
    def wrapper(*, format: str, output: Path | None, quiet: bool, **others: Any) -> int:
        reporter, context = Reporter(format, output, quiet), click.get_current_context()
        try:
            return callback(reporter=reporter, **others)
        except reporting.SetupError as error:
            if context.command.name == "compare":  # its report needs two sides
                raise
            return reporting.report_setup_error(error, reporter, context.params)

    return decorate(
        wrapper,
        [
            click.option(
                "--format",
                type=click.Choice(FORMATS, case_sensitive=False),
                default="human",
                help="The report's form.  [default: human]",
            ),
            click.option("--output", type=OUTPUT_PATH, help="Write the report to this file."),
            quiet_option,
        ],
    )


def screen_options(callback: Callback) -> Callback:
    """Give a `reporter` to a command that writes no report. It adds only --quiet."""

    @functools.wraps(callback)
    def wrapper(*, quiet: bool, **others: Any) -> int:
        return callback(reporter=Reporter(quiet=quiet), **others)

    return quiet_option(wrapper)


def policy_options(callback: Callback) -> Callback:
    """Give the command a `policy`, which includes --allow if the command has that option."""

    @functools.wraps(callback)
    def wrapper(
        *,
        policy: Path | None,
        fail_on: str | None,
        baseline: Path | None,
        allow: tuple[str, ...] = (),
        **others: Any,
    ) -> int:
        with reporting.reading_setup("policy", policy):
            loaded = policies.load(
                policy,
                fail_on=Severity(fail_on) if fail_on else None,
                allow=allow,
                warn=others["reporter"].warn,
            )
        if baseline:
            from frisk_mcp import baselines

            with reporting.reading_setup("baseline", baseline):
                loaded = replace(loaded, baseline=baselines.load(baseline))
        return callback(policy=loaded, **others)

    levels = click.Choice([level.lower() for level in Severity], case_sensitive=False)
    return decorate(
        wrapper,
        [
            click.option(
                "--fail-on", type=levels, help="Exit 2 at this level and above, and 0 below it."
            ),
            click.option("--baseline", type=OUTPUT_PATH, help="Accept the findings in this file."),
            click.option(
                "--policy",
                type=OUTPUT_PATH,
                help="The team's threshold and rules.  [default: what tightens in ./frisk.toml]",
            ),
        ],
    )


def refuse_clashes(selection: Selection, **written: Path | None) -> None:
    """Don't let one output overwrite another, the lock, or a file being read."""
    given = click.get_current_context().params
    read = [(flag, given[flag]) for flag in ("policy", "baseline") if given.get(flag)]
    owners = {os.path.realpath(path): flag for flag, path in (*selection.files_read(), *read)}
    for name, path in written.items():
        if path is None:
            continue
        flag = name.replace("_", "-")
        if path == Path("-"):
            raise click.UsageError(f"--{flag} takes the name of a file, not -.")
        owner = owners.setdefault(os.path.realpath(path), flag)
        renews = (owner, flag) == ("baseline", "write-baseline")
        if owner != flag and not renews and (os.path.isfile(path) or not os.path.exists(path)):
            raise click.UsageError(f"--{owner} and --{flag} name the same file. Change one.")
