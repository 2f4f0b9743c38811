"""What a JSON report keeps of a server, so that a later version can be compared with it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from frisk_core.json_text import pairs_of
from frisk_core.lock.records import LockedItem
from frisk_core.model import AmbiguousObject
from frisk_core.secrets.credentials import mask_shapes
from frisk_core.secrets.masking import mask
from frisk_core.walk import STRUCTURAL


class MaskedItem(NamedTuple):
    """A locked item with its credentials masked."""

    item: str
    definition: Any
    # The digest of the unmasked definition, as in a lock. Set only if masking changed it.
    unmasked_sha256: str = ""

    def to_dict(self) -> dict[str, Any]:
        masked = {"unmasked_sha256": self.unmasked_sha256} if self.unmasked_sha256 else {}
        return {"item": self.item, "definition": self.definition, **masked}


@dataclass(frozen=True, slots=True)
class Package:
    # Each direct dependency and the range that it declares.
    dependencies: Mapping[str, str] = field(default_factory=dict)
    # The exact version of every other package in the dependency tree.
    resolved: Mapping[str, str] = field(default_factory=dict)
    # Maps "postinstall" (its own) or "NAME postinstall" (a dependency's) to the script or a digest.
    install_scripts: Mapping[str, str] = field(default_factory=dict)
    # Why the dependency tree is incomplete, or "" if it is complete.
    gap: str = ""

    def masked(self) -> Package:
        tables = (self.dependencies, self.resolved, self.install_scripts)
        direct, tree, scripts = ({mask(k): mask(t[k]) for k in sorted(t)} for t in tables)
        return Package(direct, tree, scripts, mask(self.gap))

    def to_dict(self) -> dict[str, Any]:
        safe = self.masked()
        return {name: getattr(safe, name) for name in self.__slots__}


def masked_items(records: Iterable[LockedItem]) -> tuple[MaskedItem, ...]:
    """Mask the credentials in each record. The server's own secrets are already redacted."""
    kept = []
    for record in records:
        masker = _Masker()
        data = masker.masked(record.data)
        kept.append(MaskedItem(mask(record.item), data, record.digest if masker.altered else ""))
    return tuple(kept)


class _Masker:
    """Copies a definition with its credentials masked, and notes whether that changed it."""

    def __init__(self) -> None:
        self.altered = False

    def masked(self, data: Any) -> Any:
        if isinstance(data, str):
            text = mask_shapes(data)
            self.altered |= text != data
            return text
        if isinstance(data, dict):
            return self._object(data)
        if isinstance(data, list | tuple):
            return [self.masked(entry) for entry in data]
        if isinstance(data, float) and math.isnan(data):
            # JSON has no NaN, and a strict parser would reject the whole report.
            self.altered = True
            return "NaN"
        return data

    def _object(self, data: dict[str, Any]) -> dict[str, Any]:
        latest: dict[str, Any] = {}
        shadowed = []
        for raw_key, value in pairs_of(data):
            key = raw_key if raw_key in STRUCTURAL else self.masked(raw_key)
            if key in latest:
                shadowed.append((key, latest[key]))
            latest[key] = self.masked(value)
        # Key order varies between runs of a server; the report must not.
        ordered = {key: latest[key] for key in sorted(latest)}
        if not shadowed:
            return ordered
        ambiguous = AmbiguousObject(ordered)
        ambiguous.shadowed = tuple(shadowed)
        return ambiguous
