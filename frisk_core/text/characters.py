"""Fast character tests that let most text skip the slower regular expressions."""

from __future__ import annotations

EVERYDAY = bytes(range(0x20, 0x7F)) + b"\t\n\r"


def rare_characters(text: str) -> str:
    """Return what is left of `text` without printable ASCII, tabs and line ends."""
    rest = text.encode("utf-8", "surrogatepass").translate(None, EVERYDAY)
    return rest.decode("utf-8", "surrogatepass")


class Outline:
    """Replaces each character with its class's symbol, so a substring search can find a shape."""

    def __init__(self, classes: dict[str, str]) -> None:
        table = bytearray(b"?" * 256)
        for symbol, members in classes.items():
            for member in members:
                table[ord(member)] = ord(symbol)
        self._table = bytes(table)

    def of(self, text: str) -> str:
        return text.encode("ascii", "replace").translate(self._table).decode()


LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
DIGITS = "0123456789"
