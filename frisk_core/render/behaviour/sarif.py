"""Behaviour for SARIF: a property bag for each server, and code flows for its findings."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from frisk_core.behaviour import Behaviour
from frisk_core.model import Finding
from frisk_core.render.behaviour import outline
from frisk_core.visible import visible

_MAX_ENTRIES = 1_000
_MAX_CODE_FLOWS = 10


def properties(behaviour: Behaviour) -> dict[str, Any]:
    """Return the JSON report's form, with hidden characters spelled out and long lists cut."""
    document = behaviour.to_dict()
    left_out = {}
    for key in ("flows", "timeline"):
        if len(document[key]) > _MAX_ENTRIES:
            left_out[key] = len(document[key]) - _MAX_ENTRIES
            del document[key][_MAX_ENTRIES:]
    return {**_spelled(document), **({"left_out": left_out} if left_out else {})}


def code_flows(
    routes: list[outline.Route],
    finding: Finding,
    location: dict[str, Any],
    message: Callable[[str], dict[str, str]],
) -> list[dict[str, Any]]:
    """Show each unexpected flow that a finding is about as a path from source to destination."""
    flows = []
    for route in [one for one in routes if _is_about(finding, one)][:_MAX_CODE_FLOWS]:
        steps = (f"From {route.flow.source}", f"To {route.end}")
        places = [{"location": location | {"message": message(step)}} for step in steps]
        flows.append({"message": message(route.manner), "threadFlows": [{"locations": places}]})
    return flows


def _is_about(finding: Finding, route: outline.Route) -> bool:
    if route.flow.expected or finding.rule.detector not in ("D8", "D9"):
        return False
    said = f"{finding.item} › {finding.field} {finding.message}"
    source = route.flow.source
    is_named = source in said or source.startswith(f"{finding.item} › ")
    return is_named and route.flow.destination in said


def _spelled(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _spelled(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_spelled, value))
    return visible(value) if isinstance(value, str) else value
