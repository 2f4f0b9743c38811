"""Cuts excerpts from a file, without its secrets."""

from __future__ import annotations

import re
from array import array
from bisect import bisect_right
from collections.abc import Sequence

from frisk_core.credentials import PLACEHOLDER
from frisk_core.detectors.audit.source.secrets import Secret

# Wider than a report shows, so that the core's masking sees what a cut would split.
_BEFORE, _AFTER = 200, 500


class Excerpts:
    def __init__(self, text: str, secrets: Sequence[Secret]):
        self._text = text
        self._secrets = secrets
        self._ends = [secret.end for secret in secrets]
        self._starts = array("q", [0])
        self._starts.extend(match.end() for match in re.finditer("\n", text))

    def place(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._starts, offset)
        return line, offset - self._starts[line - 1]

    def around(self, line: int, column: int) -> tuple[str, str]:
        """Return the line's text before the column, and from it on."""
        line = min(max(line, 1), len(self._starts))
        start = self._starts[line - 1]
        end = self._starts[line] - 1 if line < len(self._starts) else len(self._text)
        at = start + column if start + column < end else max(start, end - _BEFORE)
        before = self._cut(max(start, at - _BEFORE), at)
        return before.lstrip(), self._cut(at, min(end, at + _AFTER)).rstrip()

    def _cut(self, start: int, end: int) -> str:
        parts = []
        for index in range(bisect_right(self._ends, start), len(self._secrets)):
            secret = self._secrets[index]
            if secret.start >= end:
                break
            parts += [self._text[start : secret.start], PLACEHOLDER]
            start = secret.end
        return "".join(parts) + self._text[start:end]
