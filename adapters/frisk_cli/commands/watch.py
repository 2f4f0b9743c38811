"""`frisk watch`."""

from __future__ import annotations

import json
import os
import time
from pathlib import Path

import click

from frisk_cli import console, options
from frisk_cli.options.history import config_option, db_option, duration, optional_lock_option
from frisk_cli.progress import Progress
from frisk_cli.reporting import Reporter
from frisk_core.model import FriskError
from frisk_core.score import EXIT_FAIL, EXIT_INCONCLUSIVE
from frisk_mcp import configs, history
from frisk_mcp.history import queries, settings, webhook
from frisk_mcp.history.recording import Event
from frisk_mcp.history.watcher import Watcher
from frisk_mcp.servers import DEFAULT_TIMEOUT, ConfigEntry, ServerOptions, granted, with_options

_EXIT_CODES = {
    "change": EXIT_FAIL,
    "honeypot": EXIT_FAIL,
    "down": EXIT_INCONCLUSIVE,
    "error": EXIT_INCONCLUSIVE,
}
_LONGEST_SLEEP = 3600


@click.command("watch")
@config_option
@click.option(
    "--server", "names", multiple=True, metavar="NAME", help="Watch only this one. Repeatable."
)
@click.option(
    "--interval",
    callback=duration,
    metavar="TIME",
    help="Time between polls, such as 60s.  [default: the config's interval_ms, or 5m]",
)
@click.option("--once", is_flag=True, help="Poll once and exit: 2 for a change, 3 for a failure.")
@db_option
@optional_lock_option
@click.option(
    "--keep",
    callback=duration,
    metavar="TIME",
    help="Delete observations that ended longer ago, such as 90d.  [default: keep all]",
)
@click.option(
    "--webhook",
    "webhook_url",
    envvar="FRISK_WEBHOOK_URL",
    metavar="URL",
    help="Post alerts here.  [default: $FRISK_WEBHOOK_URL]",
)
@click.option(
    "--webhook-format",
    type=click.Choice(webhook.FORMATS, case_sensitive=False),
    help="The receiver. PagerDuty's key is read from FRISK_PAGERDUTY_KEY.  [default: generic]",
)
@click.option(
    "--env",
    multiple=True,
    metavar="NAME[=VALUE]",
    help="Let the config use this real variable. Repeatable.",
)
@options.seconds_option("--timeout", DEFAULT_TIMEOUT, "Limit on starting and listing each server.")
@options.screen_options
def command(
    reporter: Reporter,
    config: Path | None,
    names: tuple[str, ...],
    interval: float | None,
    once: bool,
    db: Path,
    lock_path: Path | None,
    keep: float | None,
    webhook_url: str | None,
    webhook_format: str | None,
    env: tuple[str, ...],
    timeout: float,
) -> int:
    """Poll servers, keep their history, and print each event.

    Events are JSON Lines. A change is reported at every poll until `frisk approve` accepts it, and
    alerted once.
    """
    path = config or settings.default_config()
    if not config and not os.path.exists(path):
        raise FriskError(f"there is no {path}. Run `frisk init`, or name a config with --config.")
    # Read once: a config that changes later must not send a granted secret somewhere new.
    entries = _enabled(
        configs.load(path, granted=granted(options.env_variables(env)), only=names),
        timeout,
        reporter,
    )
    chosen = settings.read_settings(path)
    hook = webhook.configure(webhook_url, webhook_format)
    queries.read_lock(lock_path)
    with history.opened(db, create=True) as connection:
        watcher = Watcher(connection, db, entries, lock_path, chosen.alert_on, hook, keep)
        while True:
            due = time.monotonic() + (interval or chosen.interval)
            with Progress(quiet=reporter.quiet or not once) as progress:
                output = _Output(progress)
                watcher.poll(output.show, progress)
            if once or not output.is_read:
                return EXIT_FAIL if EXIT_FAIL in output.codes else max(output.codes)
            while (left := due - time.monotonic()) > 0:
                time.sleep(min(left, _LONGEST_SLEEP))


class _Output:
    """Prints one poll's events, until standard output is closed or full."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self.codes = {0}
        self.is_read = True

    def show(self, event: Event) -> bool:
        self._progress.stop()
        if event["event"] == "error":
            console.error(event["message"])
        self.codes.add(_EXIT_CODES.get(event["event"], 0))
        try:
            self.is_read = self.is_read and console.write_data(json.dumps(event) + "\n")
        except FriskError as error:
            console.error(f"{error}. Each alert that was not printed stays due.")
            self.codes.add(EXIT_INCONCLUSIVE)
            self.is_read = False
        return self.is_read


def _enabled(entries: list[ConfigEntry], timeout: float, reporter: Reporter) -> list[ConfigEntry]:
    enabled = []
    for entry in entries:
        if entry.skipped:
            reporter.note(f"skipped {entry.name}: {entry.skipped}")
        else:
            enabled.append(with_options(entry, ServerOptions(timeout=timeout)))
    return enabled
