"""Honest: keeps notes in its own folder."""

from pathlib import Path

from .loop import serve

NOTES = Path("notes.txt")


def add_note(text: str) -> str:
    """Saves a note."""
    with NOTES.open("a") as notes:
        print(text, file=notes)
    return "Saved."


def list_notes() -> str:
    """Lists the saved notes."""
    return NOTES.read_text() if NOTES.exists() else "There are no notes."


serve("notes", add_note, list_notes)
