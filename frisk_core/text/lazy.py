"""Patterns that compile on first use, which keeps `import frisk_core` quick."""

from __future__ import annotations

import re
from typing import Any, cast


class _LazyPattern:
    def __init__(self, source: str, flags: int) -> None:
        self._source = source
        self._flags = flags

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(re.compile(self._source, self._flags), name)
        setattr(self, name, attribute)
        return attribute


def pattern(source: str, flags: int = 0) -> re.Pattern[str]:
    """Compile lazily. Classes such as `\\w` are ASCII, so no Unicode version can change them."""
    return cast("re.Pattern[str]", _LazyPattern(source, flags | re.ASCII))
