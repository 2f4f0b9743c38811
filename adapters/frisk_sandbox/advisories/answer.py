"""What either tool found."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from frisk_core.model import FriskError, Observation


class Answer(NamedTuple):
    seen: list[Observation]
    # The names and versions that the tool did look up.
    checked: set[tuple[str, str]]


@contextmanager
def reading(tool: str) -> Iterator[None]:
    """An answer of any unexpected shape is no answer."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise FriskError(f"{tool} gave an answer that frisk can't read.") from None
