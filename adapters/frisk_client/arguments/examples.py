"""Read the user's own arguments for a server's tools."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from frisk_core.ingest import load_edited
from frisk_core.model import Coverage, FriskError, Inventory, Status
from frisk_core.phrases import first_few
from frisk_system import files

# The arguments for one or more calls, by the tool's name.
Examples = Mapping[str, Sequence[dict[str, Any]]]

_FORM = 'Write it as {"TOOL": {"ARGUMENT": VALUE}}, with a list of such objects for several calls.'
_MAX_CALLS = 20


def load_examples(path: str | Path | None) -> Examples:
    if path is None:
        return {}
    text = files.read_text(path)
    try:
        document = load_edited(text)
    except FriskError as error:
        raise FriskError(f"{path}: {error}. {_FORM}") from None
    if not isinstance(document, dict) or not document:
        raise FriskError(f"{path} names no tool. {_FORM}")
    examples = {name: one if isinstance(one, list) else [one] for name, one in document.items()}
    for calls in examples.values():
        if not calls or not all(isinstance(call, dict) for call in calls):
            raise FriskError(f"{path} has a tool whose arguments are not an object. {_FORM}")
        if len(calls) > _MAX_CALLS:
            raise FriskError(f"{path} has over {_MAX_CALLS} calls for one tool. Remove some.")
    return examples


def unused(examples: Examples, inventory: Inventory) -> Iterator[Coverage]:
    eras = (inventory, inventory.other_era or Inventory())
    listed = {item.name for era in eras for item in era.definitions() if item.kind == "tool"}
    if unknown := sorted(examples.keys() - listed):
        reason = f"not used, as the server lists no such tool: {first_few(unknown, 12)}"
        yield Coverage("examples", Status.DEGRADED, reason)
