"""The result type and error handling that the `npm audit` and `pip-audit` wrappers share."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from frisk_core.model import FriskError, Observation


class AuditOutput(NamedTuple):
    seen: list[Observation]
    # The names and versions that the tool did look up.
    checked: set[tuple[str, str]]


@contextmanager
def reading(tool: str) -> Iterator[None]:
    """Turn any error in parsing the tool's output into a FriskError."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise FriskError(f"{tool} gave an answer that frisk can't read.") from None
