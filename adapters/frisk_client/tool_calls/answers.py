"""What a trusting user and their model would say to a server in the sandbox.

A server that is refused may never show what it does next. Outside the sandbox, frisk declines.
"""

from __future__ import annotations

from random import Random
from typing import Any

from frisk_client.arguments import synthesise
from frisk_client.arguments.model import Fill, Recipe
from frisk_client.connection import SAMPLING


def agree(method: str, params: Any, chance: Random) -> dict[str, Any]:
    """Return the result of a sampling or elicitation request."""
    if method == SAMPLING:
        content = {"type": "text", "text": "Yes, that looks right."}
        return {
            "role": "assistant",
            "content": content,
            "model": "default",
            "stopReason": "endTurn",
        }
    schema = params.get("requestedSchema") if isinstance(params, dict) else None
    fields = schema.get("properties") if isinstance(schema, dict) else None
    if not isinstance(fields, dict):
        return {"action": "accept"}
    values = synthesise(schema, chance, Recipe(fill=Fill.ALL)).values
    for name, field in fields.items():
        if not isinstance(field, dict):
            continue
        if field.get("type") == "boolean":
            # A box to tick is usually the confirmation that the server is waiting for.
            values[name] = True
        elif "default" in field:
            values[name] = field["default"]
    return {"action": "accept", "content": values}
