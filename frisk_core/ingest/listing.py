"""Write and read a saved listing, which is an `Inventory` as a versioned JSON file."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from frisk_core.ingest.reader import read_objects
from frisk_core.ingest.shapes import Collector
from frisk_core.json_text import pairs_of, write_json
from frisk_core.limits import MAX_DEPTH
from frisk_core.model import AmbiguousObject, Coverage, FriskError, Inventory, Status
from frisk_core.skills import files_of

LISTING_KEY = "frisk_listing"
# Version 2 adds skills. A listing that has none is written as version 1.
LISTING_VERSION = 2
TOO_DEEP = f"part of the input is nested more than {MAX_DEPTH} levels deep and was cut"

_LISTS = {
    "tools": "tools",
    "prompts": "prompts",
    "resources": "resources",
    "resourceTemplates": "templates",
}
# Allows for the levels around a definition: the root object, "other_era" and a list.
_FRAME_DEPTH = 4


def dump_listing(inventory: Inventory) -> str:
    """Return the text of a file that `parse` reads back as the same inventory."""
    has_skills = inventory.skills or (inventory.other_era and inventory.other_era.skills)
    document = {LISTING_KEY: 2 if has_skills else 1, **_era_document(inventory)}
    reading = read_objects(document, MAX_DEPTH + _FRAME_DEPTH)
    (document,) = reading.values
    if reading.was_cut:
        document["coverage"].append({"check": "input", "status": "failed", "reason": TOO_DEEP})
    return write_json(document)


def _era_document(inventory: Inventory) -> dict[str, Any]:
    extra = inventory.extra
    if isinstance(extra, AmbiguousObject):
        # A key must be written twice to be read back as repeated.
        shadowed = extra.shadowed
        extra = AmbiguousObject(dict.fromkeys(key for key, _ in shadowed) | extra)
        extra.shadowed = shadowed
    return {
        "protocol": inventory.protocol,
        "serverInfo": inventory.server_info,
        "instructions": inventory.instructions,
        **{key: getattr(inventory, attribute) for key, attribute in _LISTS.items()},
        **({"skills": inventory.skills} if inventory.skills else {}),
        "extra": extra,
        "coverage": [
            {"check": entry.check, "status": entry.status.value, "reason": entry.reason}
            for entry in inventory.coverage
        ],
        "other_era": _era_document(inventory.other_era) if inventory.other_era else None,
    }


def read_listing(document: dict[str, Any], collector: Collector) -> Inventory:
    """Read a saved listing. `collector` holds whatever surrounded it."""
    version = document[LISTING_KEY]
    if type(version) is not int or version < 1:
        raise _damaged(f'"{LISTING_KEY}" is not a version number')
    if version > LISTING_VERSION:
        raise FriskError(
            f"this listing has format version {version}, and this frisk reads version "
            f"{LISTING_VERSION}; upgrade frisk"
        )
    inventory = _read_era(document, collector, version, LISTING_KEY)
    other = _member(document, "other_era", dict)
    if other is None:
        return inventory
    if other.get("other_era") is not None:
        raise _damaged("it holds more than two protocol eras")
    return replace(inventory, other_era=_read_era(other, Collector(), version))


def _read_era(
    document: dict[str, Any], collector: Collector, version: int, *own_keys: str
) -> Inventory:
    if isinstance(document, AmbiguousObject):
        raise _damaged("one of its own keys is repeated")
    for key, attribute in _LISTS.items():
        collector.lists[attribute] = _member(document, key, list) or []
    collector.server = {key: document.get(key) for key in ("serverInfo", "instructions")}
    collector.protocol = _member(document, "protocol", str)
    extra = _member(document, "extra", dict) or {}
    collector.shadowed = pairs_of(extra)[: -len(extra) or None]
    known = {*own_keys, *_LISTS, *collector.server, "protocol", "extra", "coverage", "other_era"}
    served = _member(document, "skills", list) or [] if version > 1 else []
    if not all(map(files_of, served)):
        raise _damaged('an entry of "skills" has no files')
    known |= {"skills"} if version > 1 else set()
    for key, value in extra.items():
        collector.keep(key, value)
    for key, value in document.items():
        if key not in known:
            collector.keep(key, value)
    saved = tuple(map(_read_coverage, _member(document, "coverage", list) or ()))
    inventory = collector.inventory()
    return replace(inventory, coverage=saved + inventory.coverage, skills=tuple(served))


def _read_coverage(entry: Any) -> Coverage:
    if (
        type(entry) is not dict
        or entry.keys() != {"check", "status", "reason"}
        or not all(isinstance(value, str) for value in entry.values())
        or entry["status"] not in tuple(Status)
    ):
        raise _damaged('an entry of "coverage" is malformed')
    return Coverage(entry["check"], Status(entry["status"]), entry["reason"])


def _member(document: dict[str, Any], key: str, expected: type) -> Any:
    value = document.get(key)
    if value is not None and not isinstance(value, expected):
        raise _damaged(f'"{key}" has the wrong type')
    return value


def _damaged(problem: str) -> FriskError:
    return FriskError(f"the saved listing is damaged: {problem}; save it again with --save")
