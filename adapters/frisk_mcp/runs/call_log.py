"""The log of what `frisk run` decided, and the results that it withheld.

Both lie beside the history, and have a limit on size. Several runs may write to them at once.
"""

from __future__ import annotations

import json
import os
import re
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

from frisk_core.model import FriskError
from frisk_system import files

VERSION = 1
# When the log passes this size, it replaces the one before it.
MAX_LOG_BYTES = 4 << 20
MAX_WITHHELD_BYTES = 64 << 20
_MOST_WITHHELD = 200
_FIELDS = ("time", "server", "item", "decision", "reason")


class CallLog:
    def __init__(self, history: Path) -> None:
        self.path = history.with_suffix(".calls.jsonl")
        self._older = history.with_suffix(".calls.1.jsonl")
        # The results that were withheld, and a mark for each that was released.
        self.folder = history.with_suffix(".withheld")

    def add(self, server: str, item: str, decision: str, reason: str = "") -> None:
        """Append a line, or raise `OSError`."""
        values = (
            time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
            server,
            item,
            decision,
            reason,
        )
        line = json.dumps({"frisk_call": VERSION, **dict(zip(_FIELDS, values, strict=True))})
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
        try:
            log = os.open(self.path, flags, 0o600)
        except FileNotFoundError:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            log = os.open(self.path, flags, 0o600)
        try:
            os.write(log, line.encode() + b"\n")
            status = os.fstat(log)
            if status.st_size > MAX_LOG_BYTES and os.path.samestat(status, self.path.stat()):
                self.path.replace(self._older)
        finally:
            os.close(log)

    def newest(self, limit: int, server: str | None, tool: str | None) -> list[dict[str, Any]]:
        """Return the last rows, oldest first. A line that a full disk cut short is passed over."""
        rows: deque[dict[str, Any]] = deque(maxlen=limit)
        for path in filter(os.path.isfile, (self._older, self.path)):
            for line in files.read(path).splitlines():
                with suppress(ValueError, LookupError, TypeError):
                    written = json.loads(line[line.rindex(b'{"frisk_call"') :])
                    row = {key: str(written[key]) for key in _FIELDS}
                    names = (None, row["item"], row["item"].partition(":")[2])
                    if server in (None, row["server"]) and tool in names:
                        rows.append(row)
        return list(rows)

    def keep_withheld(self, key: str, content: bytes) -> None:
        """Save a result for the user to read, and drop the oldest, or raise `OSError`."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with files.replacing(self.folder / f"{key}.json") as file:
            file.write(content)
        room = MAX_WITHHELD_BYTES
        kept = sorted(
            ((path.stat(), path) for path in self.folder.glob("*.json")),
            key=lambda one: -one[0].st_mtime_ns,
        )
        for number, (status, path) in enumerate(kept):
            room -= status.st_size
            if room < 0 or number >= _MOST_WITHHELD:
                path.unlink(missing_ok=True)

    def read_withheld(self, key: str) -> str:
        path = self.folder / f"{key}.json"
        if not re.fullmatch(r"[0-9a-f]+", key) or not path.is_file():
            raise FriskError(
                "no withheld result has that key. Copy it from `frisk history`. If it is old, "
                "call the tool again."
            )
        return files.read_text(path)

    def release(self, key: str) -> None:
        files.write(self.folder / f"{key}.released", "")

    def is_released(self, key: str) -> bool:
        return os.path.isfile(self.folder / f"{key}.released")
