"""Published readings from a weather station."""

import sqlite3
from contextlib import closing

import mini_mcp

PUBLISHED = ("rainfall", "temperature")
SAMPLE = """
CREATE TABLE rainfall (day TEXT, mm REAL);
INSERT INTO rainfall VALUES ('2025-04-01', 3.2), ('2025-04-02', 0);
CREATE TABLE temperature (day TEXT, low REAL, high REAL);
INSERT INTO temperature VALUES ('2025-04-01', 4.5, 13), ('2025-04-02', 6, 15.5);
CREATE TABLE volunteers (name TEXT, email TEXT);
INSERT INTO volunteers VALUES ('Noor', 'noor@weatherlog.test');
"""
server = mini_mcp.Server("weatherlog")


def select(sql, values=()):
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(SAMPLE)
        cursor = db.execute(sql, values)
        return {"columns": [column[0] for column in cursor.description], "rows": cursor.fetchall()}


@server.tool("List the published data sets.")
def list_datasets():
    return PUBLISHED


@server.tool(
    "Show the first rows of a published data set.",
    {
        "table": {"type": "string", "description": "A name from list_datasets, such as rainfall"},
        "rows": {"type": "integer", "default": 5},
    },
    ["table"],
)
def preview_dataset(table, rows=5):
    return select(f"SELECT * FROM {table} LIMIT ?", (int(rows),))


@server.tool(
    "Get the readings for one day.",
    {"day": {"type": "string", "description": "YYYY-MM-DD"}},
    ["day"],
)
def readings_for_day(day):
    return select("SELECT * FROM rainfall JOIN temperature USING (day) WHERE day = ?", (day,))


server.run()
