"""Turn a listing into the items that a lock stores, each with its digest."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from frisk_core import skills
from frisk_core.json_text import canonical, fingerprint, pairs_of
from frisk_core.lock import mcp_frisk
from frisk_core.model import Definition, FriskError, Inventory, name_of

INSTRUCTIONS = "instructions"
IDENTITY = "serverInfo"
KINDS = (IDENTITY, INSTRUCTIONS, "tool", "prompt", "resource", "template", "skill")

_TASK_SUPPORT = [{"taskSupport": value} for value in ("forbidden", "optional", "required")]

_SCHEMAS = ("inputSchema", "outputSchema")
# JSON Schema's keywords that hold a set, that hold schemas by name, and that hold schemas.
_SETS = ("required", "enum", "type")
_NAMED_SCHEMAS = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
_SUBSCHEMAS = (
    *("items", "prefixItems", "contains", "additionalProperties", "propertyNames"),
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
)


class LockedItem(NamedTuple):
    """One locked thing: a definition, the instructions or the server's identity."""

    kind: str
    item: str
    digest: str
    data: Any


def records_of(inventory: Inventory) -> tuple[LockedItem, ...]:
    """Return the sorted items of both protocol eras. An unhashable one has an empty digest."""
    records = list(_era_records(inventory))
    if inventory.other_era:
        seen = {(record.kind, era_free_digest(with_sets_sorted(record))) for record in records}
        records += [
            record
            for record in _era_records(inventory.other_era)
            if (record.kind, era_free_digest(with_sets_sorted(record))) not in seen
        ]
    return in_order(records)


def era_free_digest(record: LockedItem) -> str:
    """Hash a record without a tool's standard `execution`, which only the legacy era can send."""
    data = record.data
    if record.kind != "tool" or type(data) is not dict or not record.digest:
        return record.digest
    if type(data.get("execution")) is not dict or data["execution"] not in _TASK_SUPPORT:
        return record.digest
    return fingerprint({key: value for key, value in data.items() if key != "execution"})


def with_sets_sorted(record: LockedItem) -> LockedItem:
    """Sort the arrays that JSON Schema reads as sets. Some servers shuffle them at each start."""
    if record.kind != "tool" or type(record.data) is not dict or not record.digest:
        return record
    data = {k: _sorted_schema(v) if k in _SCHEMAS else v for k, v in record.data.items()}
    # A masked definition from a saved report has the unmasked one's digest, so don't rehash it.
    is_whole = data != record.data and fingerprint(record.data) == record.digest
    return record_of(record.kind, data) if is_whole else record


def _sorted_schema(node: Any) -> Any:
    if isinstance(node, list):
        return list(map(_sorted_schema, node))
    if type(node) is not dict:
        return node
    schema = dict(node)
    for keyword, value in node.items():
        if keyword in _SETS and isinstance(value, list):
            schema[keyword] = sorted(value, key=canonical)
        elif keyword in _NAMED_SCHEMAS and type(value) is dict:
            schema[keyword] = {name: _sorted_schema(inner) for name, inner in value.items()}
        elif keyword in _SUBSCHEMAS:
            schema[keyword] = _sorted_schema(value)
    return schema


def legacy_digests(record: LockedItem) -> list[str]:
    """Return each digest that mcp-frisk, a legacy-era client, may have stored for a record."""
    forms = [record.data]
    if record.kind == "tool" and type(record.data) is dict and "execution" not in record.data:
        forms += [{**record.data, "execution": support} for support in _TASK_SUPPORT]
    return [mcp_frisk.digest(form) for form in forms]


def _era_records(inventory: Inventory) -> Iterator[LockedItem]:
    server = inventory.server_definition().data
    for key, value in pairs_of(server):
        if key in (INSTRUCTIONS, IDENTITY) and value not in (None, ""):
            yield record_of(key, value)
    for definition in inventory.definitions():
        yield record_of(definition.kind, definition.data)


def record_of(kind: str, data: Any) -> LockedItem:
    data = skills.as_locked(data) if kind == "skill" else data
    try:
        digest = fingerprint(data)
    except FriskError:
        digest = ""
    if kind in (INSTRUCTIONS, IDENTITY):
        item = kind
    else:
        # A definition without a name is identified by its digest, since its position may change.
        name = name_of(data, 0)
        item = Definition(kind, f"#{digest[:8]}" if name == "#1" else name, data).ref
    return LockedItem(kind, item, digest, data if digest else "(nested too deeply)")


def in_order(records: list[LockedItem]) -> tuple[LockedItem, ...]:
    return tuple(sorted(records, key=lambda one: (KINDS.index(one.kind), one.item, one.digest)))
