"""What a JSON report keeps of a server, so that a later version can be compared with it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from frisk_core.canonical import fingerprint
from frisk_core.json_writer import pairs_of
from frisk_core.lock import records_of
from frisk_core.masking import mask
from frisk_core.model import AmbiguousObject, Inventory


class Kept(NamedTuple):
    """A locked item with its credentials masked."""

    item: str
    definition: Any
    # Only if masking changed it: the digest that a lock would hold.
    unmasked_sha256: str = ""

    def to_dict(self) -> dict[str, Any]:
        masked = {"unmasked_sha256": self.unmasked_sha256} if self.unmasked_sha256 else {}
        return {"item": self.item, "definition": self.definition, **masked}


@dataclass(frozen=True, slots=True)
class Package:
    # Each direct dependency and the range that it declares.
    dependencies: Mapping[str, str] = field(default_factory=dict)
    # Each package in the tree but itself, and its exact version.
    resolved: Mapping[str, str] = field(default_factory=dict)
    # Its own as "postinstall", a dependency's as "NAME postinstall"; then the line, or a digest.
    install_scripts: Mapping[str, str] = field(default_factory=dict)
    # Why the tree is not whole, if it isn't.
    gap: str = ""

    def masked(self) -> Package:
        tables = (self.dependencies, self.resolved, self.install_scripts)
        direct, tree, scripts = ({mask(k): mask(t[k]) for k in sorted(t)} for t in tables)
        return Package(direct, tree, scripts, mask(self.gap))

    def to_dict(self) -> dict[str, Any]:
        safe = self.masked()
        return {name: getattr(safe, name) for name in self.__slots__}


def kept_of(inventory: Inventory) -> tuple[Kept, ...]:
    """`inventory` is already redacted of the secrets that the server was given."""
    kept = []
    for record in records_of(inventory):
        data = _masked(record.data)
        is_altered = record.digest and fingerprint(data) != record.digest
        kept.append(Kept(mask(record.item), data, record.digest if is_altered else ""))
    return tuple(kept)


def _masked(data: Any) -> Any:
    if isinstance(data, str):
        return mask(data)
    if isinstance(data, float) and math.isnan(data):
        return "NaN"  # JSON has no such number, and strict readers would refuse the whole report
    if isinstance(data, list | tuple):
        return [_masked(entry) for entry in data]
    if not isinstance(data, dict):
        return data
    latest: dict[str, Any] = {}
    shadowed = []
    for raw_key, value in pairs_of(data):
        if (key := mask(raw_key)) in latest:
            shadowed.append((key, latest[key]))
        latest[key] = _masked(value)
    # Key order varies between runs of a server; the report must not.
    ordered = {key: latest[key] for key in sorted(latest)}
    if not shadowed:
        return ordered
    ambiguous = AmbiguousObject(ordered)
    ambiguous.shadowed = tuple(shadowed)
    return ambiguous
