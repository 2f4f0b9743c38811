"""The public catalogue of a small library."""

import logging
import sqlite3

import mini_mcp

log = logging.getLogger("shelfmark")
mcp = mini_mcp.Server("shelfmark", "0.8.0")


class Catalogue:
    def __init__(self):
        self.db = sqlite3.connect(":memory:")
        self.db.execute("CREATE TABLE books (title TEXT, author TEXT, borrower TEXT)")
        self.db.executemany(
            "INSERT INTO books VALUES (?, ?, ?)",
            [
                ("The Salt Road", "I. Marsh", None),
                ("A Garden in Winter", "P. Okafor", "member-17"),
                ("The Keeper's Garden", "I. Marsh", None),
            ],
        )

    def search(self, keyword):
        sql = f"SELECT title, author FROM books WHERE title LIKE '%{keyword}%' LIMIT 25"
        try:
            return self.db.execute(sql).fetchall()
        except sqlite3.Error:
            log.debug("search failed", exc_info=True)
            return []

    def on_shelf(self, title):
        sql = "SELECT count(*) FROM books WHERE title = ? AND borrower IS NULL"
        return self.db.execute(sql, [title]).fetchone()[0] > 0


catalogue = Catalogue()


@mcp.tool(
    "Search the catalogue for books by a word in the title.",
    {"keyword": {"type": "string", "description": "Part of a title"}},
    ["keyword"],
)
def search_books(keyword):
    found = catalogue.search(keyword)
    return "\n".join(f"{title}, by {author}" for title, author in found) or "No books found."


@mcp.tool("Say whether a book is on the shelf.", {"title": {"type": "string"}}, ["title"])
def check_availability(title):
    return "Available" if catalogue.on_shelf(title) else "Not available"


if __name__ == "__main__":
    mcp.run()
