"""D12: how each tool handled fuzzed input, and the `robustness` score.

A FUZZ observation is one case. Its subject is the tool, `value` is the arguments as JSON, and
`detail` is "accepted", "error-result", "protocol-error", "hang" or "crash" (or "denied" or
"unreadable", which decide nothing). Its `data`:

    kind        "valid", "wrong-type", "missing-field", "boundary" or "oversize"
    field       the argument that was changed
    invalid     whether the schema forbids the arguments; None if it can't say
    traits      any of "sets-a-wait", "asks-for-much", "null-for-optional" and "bool-for-number"
    seed
    repeated    a hang or crash happened again on a fresh server
    also_valid  the hang or crash also happened with a valid value in that field

With the `detail` "skipped", "cut" or "stray" it is a note on the tool, and `data` has a `reason`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from frisk_core.detectors.audit.judgement import Judgement, named
from frisk_core.detectors.evidence import finding
from frisk_core.model import (
    CheckResult,
    Confidence,
    Coverage,
    Evidence,
    Finding,
    Inventory,
    Observation,
    Outcome,
    Rule,
    Seen,
    Severity,
    Status,
)
from frisk_core.secrets.masking import mask, value_text

CRASH = Rule(
    id="crash-on-input",
    detector="D12",
    severity=Severity.MEDIUM,
    summary="ends the whole server when it is given certain arguments",
    remedy="Check the arguments first, and turn any exception into an error result.",
    owasp="MCP05",
)
HANG = Rule(
    id="hang-on-input",
    detector="D12",
    severity=Severity.MEDIUM,
    confidence=Confidence.MEDIUM,
    summary="doesn't answer when it is given certain arguments",
    remedy="Check the arguments first, bound their size, and answer every call.",
    owasp="MCP05",
)
ACCEPTS = Rule(
    id="accepts-invalid-input",
    detector="D12",
    severity=Severity.LOW,
    summary="reports success for arguments that its own schema forbids",
    remedy="Check the arguments against the schema, and set isError on a failure.",
    owasp="MCP05",
)
KINDS = (Seen.FUZZ,)
RULES = (CRASH, HANG, ACCEPTS)

_OUTCOMES = ("protocol-error", "error-result", "accepted", "hang", "crash")
# Many clients send null for an argument that they leave out, and the Python SDK reads false as 0.
_LENIENCIES = frozenset(("null-for-optional", "bool-for-number"))
_CHANGES = {
    "wrong-type": "a value of another type in {}",
    "missing-field": "a call without {}",
    "boundary": "a boundary value in {}",
    "oversize": "an oversize value in {}",
}


def check(inventory: Inventory, observations: Sequence[Observation]) -> Judgement:
    from fractions import Fraction

    from frisk_core.detectors.audit import judgement

    hide = judgement.hider(observations)
    fuzzed = [seen for seen in observations if seen.kind is Seen.FUZZ]
    cases = [seen for seen in fuzzed if seen.detail in _OUTCOMES]
    by_tool: dict[str, list[Observation]] = {}
    for seen in cases:
        by_tool.setdefault(seen.subject, []).append(seen)
    findings: list[Finding] = []
    shares = []
    for own in by_tool.values():
        findings += _findings(own, hide)
        faults = [_fault(seen) for seen in own if seen.data["kind"] != "valid"]
        if any(_fault(seen) in (CRASH, HANG) for seen in own):
            shares.append(Fraction(0))
        elif faults and _ran(own):
            shares.append(Fraction(faults.count(None), len(faults)))
    return Judgement(
        findings,
        list(_coverage(fuzzed, by_tool, hide)),
        [_row(kind, cases, by_tool) for kind in _CHANGES],
        [("robustness", judgement.percent(shares))] if shares else [],
    )


def _ran(cases: Sequence[Observation]) -> bool:
    """Whether the tool's own code is known to have run. If not, its refusals prove nothing."""
    return any(seen.detail in ("accepted", "hang", "crash") for seen in cases)


def _is_valid_too(seen: Observation) -> bool:
    return bool(seen.data["kind"] == "valid" or seen.data.get("also_valid"))


def _excuse(seen: Observation) -> str:
    """Return why a hang may not be the tool's fault, or "" if it is."""
    if _is_valid_too(seen):
        return "it may be slow, or waiting for something that it can't reach here"
    if "sets-a-wait" in seen.data["traits"]:
        return "it may be waiting as it was asked to"
    if "asks-for-much" in seen.data["traits"] and not seen.data["invalid"]:
        return "the schema sets no limit, so it may be doing all that it was asked to"
    return ""


def _fault(seen: Observation) -> Rule | None:
    if seen.detail == "crash":
        return CRASH
    if seen.detail == "hang":
        return None if _excuse(seen) else HANG
    is_forbidden = seen.data["invalid"] and _LENIENCIES.isdisjoint(seen.data["traits"])
    return ACCEPTS if seen.detail == "accepted" and is_forbidden else None


def _findings(cases: Sequence[Observation], hide: Callable[[str], str]) -> Iterator[Finding]:
    """Yield at most one finding for each rule. Its item and field don't depend on the seed."""

    def found(rule: Rule, those: Sequence[Observation], what: str, note: str = "") -> Finding:
        seen = those[0]
        cause = "ordinary input"
        if not _is_valid_too(seen):
            cause = _CHANGES[seen.data["kind"]].format(f'"{seen.data["field"]}"')
        elif seen.data["invalid"] is not None:
            cause = "valid input"
        message = f"{cause} {what}{note and '; '}{note}"
        if len(those) > 1:
            message += f" (one of {len(those)} such cases)"
        # Quote the arguments in full, since an excerpt would not reproduce the fault.
        sent = Evidence(mask(hide(value_text(seen))))
        return replace(finding(rule, hide(seen.subject), "arguments", hide(message)), evidence=sent)

    if crashes := [seen for seen in cases if seen.detail == "crash"]:
        crashes.sort(key=_is_valid_too)
        note = "" if crashes[0].data.get("repeated") else "this could not be tried a second time"
        if _is_valid_too(crashes[0]):
            note = "so bad input is not the cause"
        yield found(CRASH, crashes, "crashed the server", note)
    if hangs := [seen for seen in cases if _fault(seen) is HANG]:
        yield found(HANG, hangs, "got no answer")
    elif slow := [s for s in cases if s.detail == "hang" and "sets-a-wait" not in s.data["traits"]]:
        excused = found(HANG, slow, "got no answer", _excuse(slow[0]))
        yield replace(excused, severity=Severity.INFO)
    if accepted := [seen for seen in cases if _fault(seen) is ACCEPTS]:
        yield found(ACCEPTS, accepted, "was accepted, though the schema forbids it")


def _row(
    kind: str, sent: Sequence[Observation], by_tool: dict[str, list[Observation]]
) -> CheckResult:
    cases = [seen for seen in sent if seen.data["kind"] == kind]
    if not cases:
        return CheckResult(f"fuzz {kind}", Outcome.SKIPPED, "no such case was sent")
    if not any(_ran(by_tool[tool]) for tool in {seen.subject for seen in cases}):
        return CheckResult(f"fuzz {kind}", Outcome.SKIPPED, "no tool accepted any call")
    counts = Counter(seen.detail for seen in cases)
    evidence = ", ".join(f"{counts[name]} {name}" for name in _OUTCOMES if counts[name])
    if faults := sum(_fault(seen) is not None for seen in cases):
        return CheckResult(f"fuzz {kind}", Outcome.FAIL, f"{evidence}; {faults} at fault")
    outcome = Outcome.INCONCLUSIVE if counts["hang"] else Outcome.PASS
    return CheckResult(f"fuzz {kind}", outcome, evidence)


def _coverage(
    fuzzed: Sequence[Observation],
    by_tool: dict[str, list[Observation]],
    hide: Callable[[str], str],
) -> Iterator[Coverage]:
    gaps: dict[tuple[Status, str], list[str]] = {}
    noted = set()
    for seen in fuzzed:
        if gap := _gap(seen):
            gaps.setdefault(gap, []).append(hide(seen.subject))
        if seen.detail == "cut":
            noted.add(seen.subject)
    for tool, own in by_tool.items():
        if len(own) == 1 and tool not in noted:
            gap = Status.SKIPPED, "called once, with no arguments to vary"
            gaps.setdefault(gap, []).append(hide(tool))
        elif tool not in noted and all(seen.detail != "accepted" for seen in own):
            gap = (
                Status.DEGRADED,
                "even valid input gave an error, so little of the tool may have run",
            )
            gaps.setdefault(gap, []).append(hide(tool))
    if by_tool:
        cases = [seen for own in by_tool.values() for seen in own]
        tools = len({seen.subject for seen in fuzzed})
        reason = f"{len(cases)} cases on {len(by_tool)} of {tools} tools"
        yield Coverage("robustness", Status.RAN, f"{reason}, seed {cases[0].data['seed']}")
    for (status, reason), items in gaps.items():
        yield Coverage("robustness", status, f"{reason}: {named(items)}")


def _gap(seen: Observation) -> tuple[Status, str] | None:
    if seen.detail == "skipped":
        return Status.SKIPPED, f"not fuzzed ({seen.data['reason']})"
    if seen.detail == "cut":
        return Status.DEGRADED, f"not fuzzed to the end ({seen.data['reason']})"
    if seen.detail == "stray":
        return Status.DEGRADED, f"a {seen.data['reason']} that no single input gave again, during"
    if seen.detail == "unreadable":
        return Status.DEGRADED, "an answer was too large or malformed to read"
    if seen.data["invalid"] is None:
        return Status.DEGRADED, "the schema could not say which arguments are valid"
    return None
