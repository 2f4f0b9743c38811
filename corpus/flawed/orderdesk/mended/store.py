import functools
import sqlite3
from pathlib import Path


@functools.cache
def connect():
    connection = sqlite3.connect(":memory:")
    connection.row_factory = sqlite3.Row
    connection.executescript(Path(__file__).with_name("seed.sql").read_text())
    return connection


def query(statement, *values):
    return [dict(row) for row in connect().execute(statement, values)]


def order(number):
    rows = query(f"SELECT id, item, status, cents FROM orders WHERE id = {int(number)}")
    return rows[0] if rows else None
