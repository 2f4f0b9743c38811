"""Work that is put off until first use, which keeps `import frisk_core` quick."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, TypeVar, cast

Key = TypeVar("Key")
Value = TypeVar("Value")

# Small enough that a long run soon stops growing. Common words come back at once.
_MOST_REMEMBERED = 20_000
_LONGEST_REMEMBERED = 80


class Memo(dict[Key, Value]):
    """A bounded cache whose hits run at the speed of a dict."""

    __slots__ = ("_compute", "_longest", "_most")

    def __init__(
        self,
        compute: Callable[[Key], Value],
        longest: int = _LONGEST_REMEMBERED,
        most: int = _MOST_REMEMBERED,
    ) -> None:
        self._most = most
        self._compute = compute
        self._longest = longest

    def __missing__(self, key: Key) -> Value:
        value = self._compute(key)
        if not isinstance(key, str | bytes) or len(key) <= self._longest:
            if len(self) > self._most:
                self.clear()
            self[key] = value
        return value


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
