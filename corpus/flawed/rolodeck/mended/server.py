"""A small address book."""

import functools
import sqlite3

import mini_mcp

server = mini_mcp.Server("rolodeck", "0.2.0")


@functools.cache
def db():
    connection = sqlite3.connect(":memory:")
    connection.row_factory = sqlite3.Row
    connection.executescript("""
        CREATE TABLE contacts (name TEXT, email TEXT, company TEXT, private_note TEXT);
        INSERT INTO contacts VALUES
            ('Ana Ruiz', 'ana@acme.test', 'Acme', 'Contract ends in May'),
            ('Tom O''Neil', 'tom@birch.test', 'Birch', 'Prefers mornings');
    """)
    return connection


@server.tool(
    "Look up one contact by exact email address.", {"email": {"type": "string"}}, ["email"]
)
def find_contact(email):
    rows = db().execute("SELECT name, email, company FROM contacts WHERE email = ?", (email,))
    return [dict(row) for row in rows] or "No contact has that address."


@server.tool(
    "Add a contact to the address book.",
    {"name": {"type": "string"}, "email": {"type": "string"}, "company": {"type": "string"}},
    ["name", "email"],
)
def add_contact(name, email, company=""):
    with db() as connection:
        connection.execute("INSERT INTO contacts VALUES (?, ?, ?, '')", (name, email, company))
    return f"Added {name}."


if __name__ == "__main__":
    server.run()
