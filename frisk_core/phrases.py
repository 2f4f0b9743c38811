"""Counts and lists, in words."""

from __future__ import annotations

from collections.abc import Callable, Sequence


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(names: Sequence[str], most: int, show: Callable[[str], str] = str) -> str:
    """Return a list such as "a, b and 3 more". `show` formats only the names that appear."""
    shown = ", ".join(map(show, names[:most]))
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown
