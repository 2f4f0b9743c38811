"""Say which of a running server's skills, and which of their files, are the approved ones."""

from __future__ import annotations

from typing import Any

from frisk_core import skills
from frisk_core.lock import LockEntry
from frisk_core.lock.records import record_of


class ApprovedSkills:
    def __init__(self, entry: LockEntry) -> None:
        served = [
            record.data
            for record in entry.records
            if record.kind == "skill" and isinstance(record.data.get("entry"), dict)
        ]
        self._entries = {_digest(skill["entry"]) for skill in served}
        self._served = [(str(skill["entry"].get("uri")), skill) for skill in served]

    def holds_entry(self, entry: Any) -> bool:
        return _digest(entry) in self._entries

    def judge_file(self, uri: str, result: Any) -> bool | None:
        """Return whether a resource is as it was approved, or None if it is no skill's file."""
        folders = [pair for pair in self._served if skills.path_of(uri, pair[0]) != uri]
        digests = {skill["sha256"].get(skills.path_of(uri, main)) for main, skill in folders} - {
            None
        }
        if digests:
            return skills.digest_of(skills.content_of(result)) in digests
        # A skill that doesn't list its files was approved with that gap.
        if any(not isinstance(skill["entry"].get("resources"), list) for _, skill in folders):
            return None
        is_another_skill = uri.lower().startswith("skill:") and (
            self._served or skills.is_main(uri)
        )
        return False if folders or is_another_skill else None


def _digest(entry: Any) -> str:
    return record_of("resource", entry).digest or "unreadable"
