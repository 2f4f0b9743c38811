"""`frisk install`."""

from __future__ import annotations

from pathlib import Path

import click

from frisk_cli import console, options
from frisk_cli.commands.pin import choice_options
from frisk_cli.reporting import Reporter
from frisk_core.model import Status
from frisk_core.score import EXIT_WARN
from frisk_mcp.servers import DEFAULT_FETCH_TIMEOUT
from frisk_trust.pinning import Choice, RefusedError
from frisk_trust.releases import NPM, launch_entry


@click.command("install")
@choice_options
@click.option("--dry-run", is_flag=True, help="Download and check it, but install nothing.")
@click.option(
    "--prefix",
    type=options.FOLDER,
    metavar="FOLDER",
    help="Install under this folder.  [default: frisk/servers in your data folder]",
)
@click.option(
    "--run-scripts",
    is_flag=True,
    help="Run install scripts and source builds, the dependencies' too, with no sandbox.",
)
@options.seconds_option(
    "--fetch-timeout", DEFAULT_FETCH_TIMEOUT, "Limit on downloading and installing."
)
def command(
    choice: Choice,
    reporter: Reporter,
    client: str,
    program: str | None,
    arguments: tuple[str, ...],
    dry_run: bool,
    prefix: Path | None,
    run_scripts: bool,
    fetch_timeout: float,
) -> int:
    """Install the very file that a trusted, passing badge signs.

    It takes the same PACKAGE and ARGUMENTS as `frisk pin`, and prints the launch entry.
    """
    from frisk_trust.installer import Installer, folder_for

    reporter.note(_summary(choice))
    _refuse_an_unscanned_program(choice)
    installer = Installer(
        choice, folder_for(choice.release, prefix), fetch_timeout, reporter.note, reporter.progress
    )
    if dry_run:
        installer.rehearse()
    else:
        argv = installer.install(program, run_scripts=run_scripts)
        console.write_text(launch_entry(client, choice.release.label, [*argv, *arguments]))
    return choice.exit_code


def _refuse_an_unscanned_program(choice: Choice) -> None:
    """Refuse if the badge's scan ran a dependency's program, not the one an install would run."""
    if choice.release.ecosystem == NPM and choice.badge.checks.get("program") is Status.DEGRADED:
        raise RefusedError(
            f"the scan behind this badge started a dependency's program, as npx does, and not that "
            f"of {choice.release} itself. Nothing was installed. `frisk pin` prints an entry that "
            "starts what was scanned.",
            EXIT_WARN,
        )


def _summary(choice: Choice) -> str:
    badge, release = choice.badge, choice.release
    counts = ", ".join(f"{count} {level}" for level, count in badge.counts.items() if count)
    checks = [n if how is Status.RAN else f"{n} ({how})" for n, how in badge.checks.items()]
    rows = {
        "verdict": f"{badge.verdict}, risk score {badge.risk_score}",
        "findings": counts or "none",
        "checks": ", ".join(checks) or "not stated",
        "hash": badge.integrity or "none",
        "signed": f"{badge.issued_at} with {badge.issuer}, by the trusted key {badge.key_id}",
    }
    return "\n".join(
        [
            f"the badge of {release} on {release.ecosystem}",
            *(f"{name:<9} {' '.join(text.splitlines())}" for name, text in rows.items()),
            "It covers this package's own file, not its dependencies, which are resolved now.",
        ]
    )
