"""The SQLite file that holds what `frisk watch` has seen: its schema, migrations and errors."""

from __future__ import annotations

import contextlib
import os
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

from frisk_core.model import FriskError
from frisk_system import files

# Version 2 has the same tables as version 1, but its listings also hold settings and code.
SCHEMA_VERSION = 2
# The item whose observations say when a server was down.
CONNECTION = "connection"

_APPLICATION_ID = int.from_bytes(b"frsk")
_BUSY_SECONDS = 60
_SCHEMA = (
    # `first` and `latest` are single-server locks. `changes` caches how `latest` differs from
    # the approval, and `basis` is a digest of the two sides that were compared.
    """CREATE TABLE servers (name TEXT PRIMARY KEY, first TEXT NOT NULL, latest TEXT NOT NULL,
        seen TEXT NOT NULL, basis TEXT NOT NULL, changes TEXT NOT NULL)""",
    # A row is a stretch of polls in which one item stayed the same.
    """CREATE TABLE observations (id INTEGER PRIMARY KEY AUTOINCREMENT, server TEXT NOT NULL,
        item TEXT NOT NULL, sha256 TEXT NOT NULL, class TEXT NOT NULL, first_seen TEXT NOT NULL,
        last_seen TEXT NOT NULL, polls INTEGER NOT NULL, is_current INTEGER NOT NULL,
        definition TEXT NOT NULL, changes TEXT NOT NULL)""",
    "CREATE INDEX by_server ON observations (server)",
    "CREATE INDEX by_item ON observations (server, item)",
    "CREATE INDEX current ON observations (server, item) WHERE is_current",
    "CREATE INDEX ended ON observations (last_seen) WHERE NOT is_current",
    """CREATE TABLE reported (server TEXT NOT NULL, id TEXT NOT NULL, since TEXT NOT NULL,
        alerted INTEGER NOT NULL, queued INTEGER NOT NULL, PRIMARY KEY (server, id))""",
    """CREATE TABLE outbox (id INTEGER PRIMARY KEY AUTOINCREMENT, event TEXT NOT NULL,
        claimed_until REAL NOT NULL DEFAULT 0)""",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {SCHEMA_VERSION}",
)


def now(*, minus: float = 0) -> str:
    """Return the time `minus` seconds ago, as a sortable UTC string."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(max(0, time.time() - minus)))


def default_path() -> Path:
    return files.data_folder() / "history.db"


class NoHistory(FriskError):
    """Nothing has been watched yet, or not this server or tool."""


class CorruptHistoryError(Exception):
    """A stored value is not what frisk wrote."""


@contextlib.contextmanager
def opened(path: Path, *, create: bool = False) -> Iterator[sqlite3.Connection]:
    """Open the history. With `create`, make it if need be, and check every page first."""
    with naming_failure(path):
        if create:
            path.parent.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(FileExistsError):
                os.close(os.open(os.path.realpath(path), os.O_CREAT | os.O_EXCL, 0o600))
        elif not path.exists():
            raise _missing(path)
        # SQLite takes a file of one byte for an empty one.
        if not path.is_file() or path.stat().st_size == 1:
            raise CorruptHistoryError("it is not a database")
        # Even a reader needs `rw`, to roll back what a killed writer left.
        address = f"{path.absolute().as_uri()}?mode=rw"
        db = sqlite3.connect(address, timeout=_BUSY_SECONDS, isolation_level=None, uri=True)
        with contextlib.closing(db):
            db.row_factory = sqlite3.Row
            with transaction(db, writes=create):
                _prepare(db, path, create)
            yield db


def _prepare(db: sqlite3.Connection, path: Path, create: bool) -> None:
    owner, version, tables = (
        db.execute(query).fetchone()[0]
        for query in (
            "PRAGMA application_id",
            "PRAGMA user_version",
            "SELECT count(*) FROM sqlite_master",
        )
    )
    if not (owner or version or tables):
        if not create:
            raise _missing(path)
        for statement in _SCHEMA:
            db.execute(statement)
    elif owner != _APPLICATION_ID or version < 1:
        raise FriskError(f"{path} is not a frisk history, and was left as it is. Change --db.")
    elif version > SCHEMA_VERSION:
        raise FriskError(
            f"{path} has schema version {version}, and this frisk reads up to version "
            f"{SCHEMA_VERSION}. It was left as it is; upgrade frisk."
        )
    elif create and db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
        raise CorruptHistoryError("its pages are inconsistent")


def upgrade(db: sqlite3.Connection) -> None:
    """Bump the schema version before storing a listing that an older frisk would call corrupt."""
    if db.execute("PRAGMA user_version").fetchone()[0] < SCHEMA_VERSION:
        db.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")


def copy_in_memory(db: sqlite3.Connection) -> sqlite3.Connection:
    """Copy the tables that alerting needs into memory, for use while the disk is full."""
    copy = sqlite3.connect(":memory:", isolation_level=None)
    copy.row_factory = sqlite3.Row
    for statement in _SCHEMA:
        copy.execute(statement)
    for table in ("servers", "reported", "outbox"):
        for row in db.execute(f"SELECT * FROM {table}"):
            copy.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", tuple(row))
    return copy


class DiskFullError(FriskError):
    """The history can be read, but not written."""


@contextlib.contextmanager
def transaction(db: sqlite3.Connection, *, writes: bool = True) -> Iterator[None]:
    # A writer locks before it reads, so that two runs can't both report a change as new.
    db.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
    try:
        yield
        db.commit()
    finally:
        db.rollback()


@contextlib.contextmanager
def naming_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as cause:
        raise FriskError(f"can't use {path}: {cause.strerror}. Change --db.") from cause
    except (sqlite3.DatabaseError, CorruptHistoryError) as cause:
        code = getattr(cause, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            raise DiskFullError(
                f"can't use {path}: {cause}. What it held is kept; check that the disk has room."
            ) from cause
        if code == sqlite3.SQLITE_BUSY:
            advice = "try again when the other run has finished"
        elif code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM):
            advice = "check the permissions of the file and its folder"
        else:
            raise FriskError(
                f"the history {path} is damaged: {cause}. It was left as it is; "
                "restore it from a backup, or move it aside."
            ) from cause
        raise FriskError(f"can't use {path}: {cause}. What it held is kept; {advice}.") from cause


def _missing(path: Path) -> FriskError:
    return NoHistory(f"there is no history in {path}. Run `frisk watch --once`, or change --db.")
