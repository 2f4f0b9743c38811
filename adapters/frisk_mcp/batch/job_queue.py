"""The queue of pending targets. It is kept in SQLite on disk, as a list may be very long."""

from __future__ import annotations

import hashlib
import pickle
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from frisk_core.model import FriskError
from frisk_mcp.batch.model import Job

_SETUP = """
PRAGMA journal_mode = OFF;
PRAGMA cache_size = -512;
CREATE TABLE jobs (id TEXT UNIQUE, given TEXT, mark BLOB UNIQUE, job BLOB);
CREATE INDEX namesakes ON jobs (given);
CREATE TABLE done (id TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE outdated (line INTEGER PRIMARY KEY);
"""


class JobQueue:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute
        self.total = 0
        self.repeated = 0
        self.renamed = 0

    def add(self, job: Job) -> None:
        """Queue a job, unless it is a duplicate. If its id is taken, add a suffix such as " #2"."""
        spelled = f"{job.id!a} {job.kind} {job.text}"
        mark = hashlib.sha256(spelled.encode("utf-8", "surrogatepass")).digest()
        if self._run("SELECT 1 FROM jobs WHERE mark = ?", (mark,)).fetchone():
            self.repeated += 1
            return
        given = job.id
        latest = "SELECT id FROM jobs WHERE given = ? ORDER BY rowid DESC LIMIT 1"
        (last,) = self._run(latest, (given,)).fetchone() or (given,)
        number = int(last.removeprefix(given).removeprefix(" #") or 1)
        while self._run("SELECT 1 FROM jobs WHERE id = ?", (job.id,)).fetchone():
            number += 1
            job = job._replace(id=f"{given} #{number}")
        self._run("INSERT INTO jobs VALUES (?, ?, ?, ?)", (job.id, given, mark, pickle.dumps(job)))
        self.total += 1
        self.renamed += job.id != given

    def waiting(self, id: str) -> Job | None:
        query = "SELECT job FROM jobs WHERE id = ?1 AND ?1 NOT IN (SELECT id FROM done)"
        row = self._run(query, (id,)).fetchone()
        return pickle.loads(row[0]) if row else None

    def mark_done(self, id: str) -> None:
        self._run("INSERT INTO done VALUES (?)", (id,))

    def pending(self) -> Iterator[Job]:
        query = "SELECT job FROM jobs WHERE id NOT IN (SELECT id FROM done) ORDER BY rowid"
        return (pickle.loads(job) for (job,) in self._run(query))

    def mark_outdated(self, line: int) -> None:
        self._run("INSERT INTO outdated VALUES (?)", (line,))

    def is_outdated(self, line: int) -> bool:
        return bool(self._run("SELECT 1 FROM outdated WHERE line = ?", (line,)).fetchone())


@contextmanager
def open_job_queue() -> Iterator[JobQueue]:
    try:
        # Given an empty name, SQLite uses a private temporary file and deletes it afterwards.
        with closing(sqlite3.connect("")) as database:
            database.executescript(_SETUP)
            yield JobQueue(database)
    except sqlite3.OperationalError as cause:
        raise FriskError(
            f"can't keep a working copy of the list: {cause}. "
            "Set TMPDIR to a writable folder with free space."
        ) from cause
