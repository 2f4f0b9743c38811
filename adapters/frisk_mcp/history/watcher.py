"""One poll of `frisk watch`: list the servers, record what they show, and send alerts."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from frisk_core.model import FriskError
from frisk_core.secrets.masking import mask
from frisk_mcp import history, selection
from frisk_mcp.history import DiskFullError, queries, recording, webhook
from frisk_mcp.history.recording import Event
from frisk_mcp.server_evidence import ServerEvidence
from frisk_mcp.servers import ConfigEntry
from frisk_system.crashes import describe_crash
from frisk_system.files import without_home


@dataclass(slots=True)
class Watcher:
    db: sqlite3.Connection
    db_path: Path
    entries: list[ConfigEntry]
    lock_path: Path | None
    alert_on: frozenset[str]
    hook: webhook.Webhook | None
    keep: float | None
    # While the disk is full, alerts are worked out and sent from this copy of the history.
    _spare: sqlite3.Connection | None = None

    def poll(self, show: Callable[[Event], bool], progress: Callable[[str], None]) -> None:
        """Poll the servers, and pass each event to `show`, which returns whether it was printed.

        A failure, such as a full disk, becomes an error event, as the next poll may succeed.
        """
        collected: list[ServerEvidence] = []
        try:
            with history.naming_failure(self.db_path):
                earlier = recording.latest_listings(self.db)
                collected += selection.collect_many(self.entries, progress)
                self._record(self.db, collected, earlier, show)
                self._send_alerts(self.db, show)
            self._spare = None
        except DiskFullError as error:
            show(_error(str(error)))
            with history.naming_failure(self.db_path):
                self._spare = self._spare or history.copy_in_memory(self.db)
                self._record(self._spare, collected, recording.latest_listings(self._spare), show)
                self._send_alerts(self._spare, show)
        except FriskError as error:
            show(_error(str(error)))
            with suppress(sqlite3.Error, history.CorruptHistoryError):
                self._send_alerts(self.db, show)

    def _record(
        self,
        db: sqlite3.Connection,
        collected: list[ServerEvidence],
        earlier: dict[str, str],
        show: Callable[[Event], bool],
    ) -> None:
        """Record each server and remove it from `collected`, so that a retry skips it."""
        lock, now = queries.read_lock(self.lock_path), history.now()
        while collected:
            found = collected[0]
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
            except (sqlite3.Error, history.CorruptHistoryError):
                raise
            except Exception as crash:
                # What one server sent must not end the watch on the others.
                events = [_error(describe_crash(crash), server=found.name)]
            del collected[0]
            try:
                while events and show(events[0]):
                    del events[0]
            finally:
                recording.leave_due(db, events)
            for unseen in events[1:]:
                show(unseen)  # It still counts towards the exit code.
        if self.keep:
            recording.forget_before(db, history.now(minus=self.keep))

    def _send_alerts(self, db: sqlite3.Connection, show: Callable[[Event], bool]) -> None:
        for alert, reason in webhook.deliver(db, self.hook) if self.hook else ():
            show(_error(f"{reason}; the alert will be tried again at the next poll.", id=alert))


def _error(message: str, **fields: str) -> Event:
    return recording.event("error", history.now(), message=without_home(mask(message)), **fields)
