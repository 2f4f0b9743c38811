"""Classifies HTTP responses, and defines `Ruling`, a check's result in one protocol era."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from frisk_core.model import Outcome, Rule

Answer = Mapping[str, Any]
# A check's answers in one era, by step.
Steps = Mapping[str, Answer]

# A busy server refuses every request, so these statuses don't count as a refusal.
_BUSY = (408, 429)
_SHAPES = {"result": "a result", "error-result": "an error result", "empty": "no body"}


class Ruling(NamedTuple):
    outcome: Outcome
    evidence: str
    broken: tuple[Rule, ...] = ()
    # The part of the check that was not exercised.
    gap: str = ""


def is_success(answer: Answer) -> bool:
    return 200 <= (answer.get("status") or 0) < 300


def is_served(answer: Answer) -> bool:
    return is_success(answer) and answer.get("shape") == "result"


def is_turned_away(answer: Answer) -> bool:
    status = answer.get("status") or 0
    return 400 <= status < 500 and status not in _BUSY


def is_transient(answer: Answer) -> bool:
    status = answer.get("status")
    return status is None or status in _BUSY or status > 501


def describe_response(answer: Answer) -> str:
    if answer.get("status") is None:
        return str(answer.get("failure") or "no answer")
    shape = _SHAPES.get(answer.get("shape", ""), "no MCP reply")
    if answer.get("shape") == "error":
        shape = f"JSON-RPC error {answer.get('code') or 'with no code'}"
    return f"HTTP {answer['status']}, {shape}"
