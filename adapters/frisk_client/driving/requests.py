"""The request that uses one tool, prompt or resource."""

from __future__ import annotations

import re
from random import Random
from typing import Any, NamedTuple
from urllib.parse import quote

from frisk_client.arguments import Arguments, Recipe, synthesise
from frisk_core.model import Definition

_VARIABLE = re.compile(r"\{([+#./;?&]?)([^{}]*)\}")


class Request(NamedTuple):
    method: str
    params: dict[str, Any]
    arguments: Arguments


def request_for(item: Definition, chance: Random, recipe: Recipe) -> Request | None:
    """None if the definition lacks the name or address that a client would ask for."""
    data = item.data if isinstance(item.data, dict) else {}
    address = data.get({"resource": "uri", "template": "uriTemplate"}.get(item.kind, "name"))
    if not isinstance(address, str):
        return None
    if item.kind == "resource":
        return Request("resources/read", {"uri": address}, Arguments({}))
    if item.kind == "template":
        names = [name for sign, name in _VARIABLE.findall(address) if sign not in ("?", "&")]
        made = synthesise({"required": names}, chance, recipe)
        uri = _VARIABLE.sub(lambda found: _expand(found, made.values), address)
        return Request("resources/read", {"uri": uri}, made)
    is_tool = item.kind == "tool"
    made = synthesise(data.get("inputSchema") if is_tool else _prompt_schema(data), chance, recipe)
    params = {"name": address, "arguments": made.values}
    return Request("tools/call" if is_tool else "prompts/get", params, made)


def _prompt_schema(prompt: dict[str, Any]) -> dict[str, Any]:
    listed = prompt.get("arguments")
    arguments = [a for a in listed if isinstance(a, dict)] if isinstance(listed, list) else []
    return {"required": [str(a.get("name")) for a in arguments if a.get("required")]}


def _expand(variable: re.Match[str], values: dict[str, Any]) -> str:
    sign, name = variable.groups()
    if sign in ("?", "&"):
        return ""
    return sign.strip("+") + quote(str(values.get(name, "")), safe="/:@" if sign == "+" else "")
