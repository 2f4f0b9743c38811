"""Say which of a running server's definitions are the approved ones."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from frisk_core.lock import LockEntry
from frisk_core.lock.records import LockedItem, era_free_digest, record_of, with_sets_sorted
from frisk_core.model import Inventory, Observation
from frisk_core.secrets.masking import redact

# For each method that lists: the kind of its items, and their key in its result.
LISTS = {
    "tools/list": ("tool", "tools"),
    "prompts/list": ("prompt", "prompts"),
    "resources/list": ("resource", "resources"),
    "resources/templates/list": ("template", "resourceTemplates"),
}


class Approved:
    def __init__(self, entry: LockEntry, secrets: Sequence[Observation]) -> None:
        self._secrets = secrets
        self._records = entry.records
        self._items = {record.item: record.data for record in reversed(entry.records)}
        self._exact = {(record.kind, record.digest) for record in entry.records}
        self._loose: set[tuple[str, str]] | None = None
        # The approved items that the server now lists in another form.
        self._changed: set[str] = set()

    def first(self, item: str) -> Any:
        """Return the approved definition of an item, or None."""
        return self._items.get(item)

    def may_be_used(self, item: str) -> bool:
        return item in self._items and item not in self._changed

    def is_changed(self, item: str) -> bool:
        return item in self._changed

    def holds(self, kind: str, data: Any) -> bool:
        return self._holds(record_of(kind, data))

    def split(self, kind: str, listed: list[Any]) -> tuple[list[Any], list[str]]:
        """Return the definitions that may be shown, and the names of the items that may not."""
        records = [record_of(kind, data) for data in listed]
        # If one of two definitions with one name is unapproved, there is no telling which runs.
        hidden = dict.fromkeys(record.item for record in records if not self._holds(record))
        self._changed -= {record.item for record in records}
        self._changed |= self._items.keys() & hidden
        shown = [data for data, one in zip(listed, records, strict=True) if one.item not in hidden]
        return shown, list(hidden)

    def _holds(self, record: LockedItem) -> bool:
        if not record.digest:
            return False
        if (record.kind, record.digest) in self._exact:
            return True
        if self._loose is None:
            self._loose = set(map(_loose_key, self._records))
        # The lock holds a definition with the server's secrets masked.
        masked = redact(Inventory(tools=(record.data,)), self._secrets)
        forms = [record] if masked.coverage else [record, record_of(record.kind, masked.tools[0])]
        return any(_loose_key(form) in self._loose for form in forms)


def _loose_key(record: LockedItem) -> tuple[str, str]:
    return record.kind, era_free_digest(with_sets_sorted(record))
