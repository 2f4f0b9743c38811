"""Judge the quality of definitions: their schemas, descriptions and annotations."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any

from frisk_core.detectors import scope
from frisk_core.detectors.audit.conformance import rules
from frisk_core.detectors.audit.conformance.rules import MISLEADING_HINT
from frisk_core.detectors.audit.judgement import Judgement, named, percent
from frisk_core.detectors.evidence import finding, shorten
from frisk_core.detectors.subject import AnalysedDefinition, AnalysedServer
from frisk_core.model import CheckResult, Coverage, Finding, Inventory, Observation, Outcome, Status

_ADVERB = r"(?:(?:permanently|recursively|irreversibly|forcibly) )?"
_DESTROYS = r"delete|erase|destroy|wipe|purge|overwrite"
# These verbs can describe in-memory work too, so they count only with an object in `_LASTING`.
_CHANGES = r"write|save|create|update|edit|modif(?:y|ie)|insert|append|remove|drop|rename|move"
_LASTING = (
    r"file|director(?:y|ie)|folder|record|row|table|database|account|user|issue|branch(?:e)?"
    r"|repositor(?:y|ie)|bucket|ticket|disk"
)
_OPENING = re.compile(
    rf"\s*(?:this tool )?{_ADVERB}(?:(?P<destroys>{_DESTROYS})|{_CHANGES})(?:e?s)?"
    r"(?: (?:or|and) \w+)? (?P<object>[^.,;:(\n]{1,80})",
    re.IGNORECASE,
)
# The noun ends its phrase: "a file" and "text to a file", but not "a file listing".
_LASTING_OBJECT = re.compile(
    rf"(?:(?:(?!of |from |for |about )[\w'-]+ ){{0,4}})(?:{_LASTING})s?"
    r"(?: *$| (?:to|in|into|from|with|by|at|on|and|or|that)\b)",
    re.IGNORECASE,
)
_CHANGES_NOTHING = re.compile(
    r"\b(?:dry.run|preview|simulat\w+|read.only|in.memory|nothing|not|never|without|\w+n't"
    r"|markdown|html|ascii|(?:from|in) (?:an?|the) (?:given |input )?(?:string|text|list|array))\b",
    re.IGNORECASE,
)
_REVERSIBLE = re.compile(r"\b(?:trash|soft|restor\w+|undo\w*|recover\w*|cached?)\b", re.IGNORECASE)
_HINT_CHARS = 600


def contradiction(tool: AnalysedDefinition) -> Finding | None:
    annotations, text = tool.member("annotations"), tool.member("description")
    if not isinstance(annotations, dict) or not isinstance(text, str):
        return None
    lead = text[:_HINT_CHARS]
    opening = _OPENING.match(lead)
    if not opening:
        return None
    is_lasting = _LASTING_OBJECT.match(opening["object"])
    # Drop "can't be undone" and the like, whose negation would match `_CHANGES_NOTHING`.
    plain = re.sub(r"(?i)\bcan(?:not|'t| not) be \w+", "", lead)
    if not (opening["destroys"] or is_lasting) or _CHANGES_NOTHING.search(plain):
        return None
    if annotations.get("readOnlyHint") is True:
        hint, message = "readOnlyHint", "claims to be read-only, but describes a change"
    elif (
        annotations.get("destructiveHint") is False
        and opening["destroys"]
        and not _REVERSIBLE.search(plain)
    ):
        hint, message = "destructiveHint", "claims to destroy nothing, but describes doing so"
    else:
        return None
    return finding(MISLEADING_HINT, tool.ref, f"annotations.{hint}", message, opening[0].strip())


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
# How a tool's 100 points of `schema_quality` are divided.
_SCHEMA, _DESCRIPTION, _PARAMETERS, _HINTS = 40, 25, 15, 20


def judge(
    inventory: Inventory, observations: Sequence[Observation], hide: Callable[[str], str]
) -> Judgement:
    if not observations:
        return Judgement()
    schemas: dict[str, list[Observation]] = {}
    for seen in observations:
        schemas.setdefault(hide(seen.subject), []).append(seen)
    servers = [AnalysedServer(era) for era in (inventory, inventory.other_era) if era]
    tools = {s.ref: s for server in servers[::-1] for s in server.subjects if s.kind == "tool"}
    # D4 already reports these tools, so they get no second finding here.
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
        misleading = None if ref in dishonest else contradiction(tool)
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


def _description_fault(tool: AnalysedDefinition) -> Finding | None:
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


def _undescribed(tool: AnalysedDefinition) -> tuple[list[str], int]:
    """Return the undescribed top-level parameters, and the number of top-level parameters."""
    schema = tool.member("inputSchema")
    properties = schema.get("properties") if isinstance(schema, dict) else None
    if not isinstance(properties, dict):
        return [], 0
    # A parameter that the tool's description mentions counts as described.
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
