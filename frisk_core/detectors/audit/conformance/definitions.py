"""Schemas, descriptions and annotations, and the score `schema_quality`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any

from frisk_core.detectors import scope
from frisk_core.detectors.audit.conformance import hints, rules
from frisk_core.detectors.audit.judgement import Judgement
from frisk_core.detectors.audit.quality import named, percent
from frisk_core.detectors.evidence import finding, shorten
from frisk_core.detectors.subject import Server, Subject
from frisk_core.model import CheckResult, Coverage, Finding, Inventory, Observation, Outcome, Status

_FEWEST_WORDS = 3
# Chinese, Japanese and Thai are written without spaces, at about two characters a word.
_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]{{1,2}}|[^\W_{_UNSPACED}]+")
_FILLERS = frozenset(("a", "an", "the", "this", "tool", "function", "todo", "description"))
_READ_CHARS = 20_000
_FAULTS = {
    "root": 'the root of the schema is not of type "object"',
    "invalid": "this is not valid in JSON Schema {}",
    "dangling": "this reference leads to nothing inside the schema",
}
# Of a tool's 100 points.
_SCHEMA, _DESCRIPTION, _PARAMETERS, _HINTS = 40, 25, 15, 20


def judge(
    inventory: Inventory, observations: Sequence[Observation], hide: Callable[[str], str]
) -> Judgement:
    if not observations:
        return Judgement()
    schemas: dict[str, list[Observation]] = {}
    for seen in observations:
        schemas.setdefault(hide(seen.subject), []).append(seen)
    servers = [Server(era) for era in (inventory, inventory.other_era) if era]
    tools = {s.ref: s for server in servers[::-1] for s in server.subjects if s.kind == "tool"}
    # A scan reports these already.
    dishonest = {
        found.item for one in servers for found in scope.check(one) if found.rule is scope.DISHONEST
    }
    findings: list[Finding] = []
    shares = []
    failing: dict[str, int] = dict.fromkeys(("schemas", "descriptions", "annotations"), 0)
    for ref, tool in tools.items():
        own = schemas.get(ref, [])
        findings += (found for seen in own for found in _schema_faults(ref, seen, hide))
        problems = {problem[0] for seen in own for problem in seen.data["problems"]}
        thin = _description_fault(tool)
        bare, parameters = _undescribed(tool)
        misleading = None if ref in dishonest else hints.contradiction(tool)
        findings += filter(None, (thin, misleading))
        if bare:
            message = f"no description for {named(bare)}"
            findings.append(finding(rules.UNDESCRIBED_PARAMETER, ref, "inputSchema", message))
        lies = ref in dishonest or misleading is not None
        for check, failed in zip(failing, (problems, thin, lies), strict=True):
            failing[check] += bool(failed)
        is_checked = bool(problems) or (own and not any("unchecked" in seen.data for seen in own))
        points = _PARAMETERS * (1 - Fraction(len(bare), parameters or 1))
        points += _DESCRIPTION * (thin is None) + _HINTS * (not lies)
        if is_checked:
            points += {frozenset(): _SCHEMA, frozenset(["required"]): _SCHEMA // 2}.get(
                frozenset(problems), 0
            )
            shares.append(points / 100)
    coverage = list(_gaps(observations, hide))
    checks = [
        CheckResult(check, Outcome.FAIL, f"a fault in {count} of {len(tools)} tools")
        if count
        else CheckResult(check, Outcome.PASS, f"no fault in {len(tools)} of {len(tools)} tools")
        for check, count in failing.items()
    ]
    if coverage and not failing["schemas"]:
        checks[0] = CheckResult("schemas", Outcome.INCONCLUSIVE, "some could not be checked")
    return Judgement(
        findings,
        coverage or [Coverage("schemas", Status.RAN)],
        checks,
        [("schema_quality", percent(shares))] if shares else [],
    )


def _schema_faults(ref: str, seen: Observation, hide: Callable[[str], str]) -> Iterator[Finding]:
    def place(path: Sequence[Any]) -> str:
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
        return shorten(hide(seen.detail + "".join(steps)))

    problems = seen.data["problems"]
    if grave := [problem for problem in problems if problem[0] in _FAULTS]:
        kind, path, word = grave[0]
        more = f" (the first of {len(grave)} faults)" if len(grave) > 1 else ""
        yield finding(rules.INVALID_SCHEMA, ref, place(path), _FAULTS[kind].format(word) + more)
    if undefined := [problem for problem in problems if problem[0] == "required"]:
        message = f"required, but not defined: {named(hide(name) for _, _, name in undefined)}"
        yield finding(rules.UNDEFINED_REQUIRED, ref, place(undefined[0][1]), message)


def _description_fault(tool: Subject) -> Finding | None:
    text = tool.member("description")
    if not isinstance(text, str) or not text.strip():
        return finding(rules.MISSING_DESCRIPTION, tool.ref, "description", "there is none")
    words = _WORD.findall(text[:_READ_CHARS].lower())
    if len(words) < _FEWEST_WORDS:
        message = f"fewer than {_FEWEST_WORDS} words"
    elif set(words) <= _FILLERS.union(tool.name_words):
        message = "it only repeats the name"
    else:
        return None
    return finding(rules.THIN_DESCRIPTION, tool.ref, "description", message, text)


def _undescribed(tool: Subject) -> tuple[list[str], int]:
    """The top-level parameters that nothing explains, and how many there are in all."""
    schema = tool.member("inputSchema")
    properties = schema.get("properties") if isinstance(schema, dict) else None
    if not isinstance(properties, dict):
        return [], 0
    # A docstring often lists them.
    mentioned = set(re.findall(r"[\w-]+", str(tool.member("description"))[:_READ_CHARS]))
    bare = [name for name, its in properties.items() if name not in mentioned and _is_bare(its)]
    return bare, len(properties)


def _is_bare(schema: Any) -> bool:
    if not isinstance(schema, dict):
        return True
    branches = schema.get("anyOf", schema.get("oneOf"))
    parts = [schema, schema.get("items"), *(branches if isinstance(branches, list) else ())]
    explaining = ("description", "enum", "const", "$ref", "properties")
    return not any(isinstance(part, dict) and part.get(key) for part in parts for key in explaining)


def _gaps(observations: Sequence[Observation], hide: Callable[[str], str]) -> Iterator[Coverage]:
    by_reason: dict[str, list[str]] = {}
    for seen in observations:
        if reason := seen.data.get("unchecked"):
            by_reason.setdefault(reason, []).append(hide(seen.subject))
    for reason, items in by_reason.items():
        yield Coverage("schemas", Status.DEGRADED, f"not checked ({reason}): {named(items)}")
