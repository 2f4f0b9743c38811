"""One poll of `frisk watch`: list the servers, record what they show, and send alerts."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from frisk_cli import configs, console, fleet
from frisk_cli.history import database, recording, showing, webhook
from frisk_cli.history.recording import Event
from frisk_cli.identity import without_home
from frisk_cli.progress import Progress
from frisk_core.masking import mask
from frisk_core.model import FriskError


@dataclass(frozen=True, slots=True)
class Watcher:
    db: sqlite3.Connection
    db_path: Path
    entries: list[configs.Entry]
    lock_path: Path | None
    alert_on: frozenset[str]
    hook: webhook.Webhook | None
    keep: float | None

    def poll(self, *, quiet: bool) -> Iterator[Event]:
        """A failure is an event too: the disk may have room again by the next poll."""
        for step in (self._observe(quiet), self._send_alerts()):
            try:
                with database.naming_failure(self.db_path):
                    yield from step
            except FriskError as error:
                yield _error(str(error))

    def _observe(self, quiet: bool) -> Iterator[Event]:
        earlier = recording.latest_listings(self.db)
        with Progress(quiet=quiet) as progress:
            gathered = fleet.gather_all(self.entries, progress)
        lock, now = showing.read_lock(self.lock_path), database.now()
        for found in gathered:
            try:
                yield from recording.record(
                    self.db,
                    found,
                    lock,
                    now,
                    alert_on=self.alert_on,
                    queue=bool(self.hook),
                    earlier=earlier.get(found.name),
                )
            except (sqlite3.Error, database.Damaged):
                raise
            except Exception as crash:
                # What one server sent must not end the watch on the others.
                yield _error(console.describe_crash(crash), server=found.name)
        if self.keep:
            recording.forget_before(self.db, database.now(minus=self.keep))

    def _send_alerts(self) -> Iterator[Event]:
        for alert, reason in webhook.deliver(self.db, self.hook) if self.hook else ():
            yield _error(f"{reason}; the alert will be tried again at the next poll.", id=alert)


def _error(message: str, **fields: str) -> Event:
    console.error(message)
    return recording.event("error", database.now(), message=without_home(mask(message)), **fields)
