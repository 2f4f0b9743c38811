"""One poll of `frisk watch`: list the servers, record what they show, and send alerts."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from frisk_cli import configs, console, fleet
from frisk_cli.gather import Gathered
from frisk_cli.history import database, recording, showing, webhook
from frisk_cli.history.database import DiskFullError
from frisk_cli.history.recording import Event
from frisk_cli.paths import without_home
from frisk_cli.progress import Progress
from frisk_core.masking import mask
from frisk_core.model import FriskError


@dataclass(slots=True)
class Watcher:
    db: sqlite3.Connection
    db_path: Path
    entries: list[configs.Entry]
    lock_path: Path | None
    alert_on: frozenset[str]
    hook: webhook.Webhook | None
    keep: float | None
    # While the disk is full, alerts are worked out and sent from this copy of the history.
    _spare: sqlite3.Connection | None = None

    def poll(self, show: Callable[[Event], bool], *, quiet: bool) -> None:
        """Give each event to `show`, which says whether anybody got it.

        A failure is an event too: the disk may have room again by the next poll.
        """
        gathered: list[Gathered] = []
        try:
            with database.naming_failure(self.db_path):
                earlier = recording.latest_listings(self.db)
                with Progress(quiet=quiet) as progress:
                    gathered += fleet.gather_all(self.entries, progress)
                self._record(self.db, gathered, earlier, show)
                self._send_alerts(self.db, show)
            self._spare = None
        except DiskFullError as error:
            show(_error(str(error)))
            with database.naming_failure(self.db_path):
                self._spare = self._spare or database.copy_in_memory(self.db)
                self._record(self._spare, gathered, recording.latest_listings(self._spare), show)
                self._send_alerts(self._spare, show)
        except FriskError as error:
            show(_error(str(error)))
            with suppress(sqlite3.Error, database.Damaged):
                self._send_alerts(self.db, show)

    def _record(
        self,
        db: sqlite3.Connection,
        gathered: list[Gathered],
        earlier: dict[str, str],
        show: Callable[[Event], bool],
    ) -> None:
        """Each server leaves `gathered` once it is recorded."""
        lock, now = showing.read_lock(self.lock_path), database.now()
        while gathered:
            found = gathered[0]
            try:
                events = recording.record(
                    db,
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
                events = [_error(console.describe_crash(crash), server=found.name)]
            del gathered[0]
            try:
                while events and show(events[0]):
                    del events[0]
            finally:
                recording.leave_due(db, events)
            for unseen in events[1:]:
                show(unseen)  # It still counts towards the exit code.
        if self.keep:
            recording.forget_before(db, database.now(minus=self.keep))

    def _send_alerts(self, db: sqlite3.Connection, show: Callable[[Event], bool]) -> None:
        for alert, reason in webhook.deliver(db, self.hook) if self.hook else ():
            show(_error(f"{reason}; the alert will be tried again at the next poll.", id=alert))


def _error(message: str, **fields: str) -> Event:
    console.error(message)
    return recording.event("error", database.now(), message=without_home(mask(message)), **fields)
