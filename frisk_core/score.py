"""Turn findings into a risk score, a verdict and an exit code."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from frisk_core.model import Coverage, Finding, Policy, Severity, Status, Verdict

WEIGHTS = {
    Severity.INFO: 0,
    Severity.LOW: 2,
    Severity.MEDIUM: 5,
    Severity.HIGH: 15,
    Severity.CRITICAL: 30,
}
FAILING_SCORE = 50
# Caps keep a large honest server from failing by size alone.
_MOST_FROM_LOWS = 10
_MOST_FROM_ONE_MEDIUM_RULE = 25
_MOST_FROM_ONE_GRAVE_RULE = 60
# An audit's MEDIUM findings grow with the server's size, so each group of rules shares one cap.
_QUALITY, _SOURCE = ("quality", 10), ("source", 20)
# MEDIUM findings about definitions share a cap too, so ambiguous wording alone can only warn.
_DEFINITIONS = ("definitions", 25)
# This rule has its own cap: no honest server has many built-in names that ask for credentials.
_BAIT = "borrowed-name-takes-secrets"
_MEDIUM_GROUPS = {
    **dict.fromkeys(("D1", "D2", "D3", "D4", "D5", "D16"), _DEFINITIONS),
    "D10": _QUALITY,
    "D11": _QUALITY,
    "D12": _QUALITY,
    "D13": _SOURCE,
    "D14": _QUALITY,
    "D15": _QUALITY,
}

EXIT_WARN, EXIT_FAIL, EXIT_INCONCLUSIVE = 1, 2, 3
_EXIT_CODES = {
    Verdict.PASS: 0,
    Verdict.WARN: EXIT_WARN,
    Verdict.FAIL: EXIT_FAIL,
    Verdict.INCONCLUSIVE: EXIT_INCONCLUSIVE,
}
_WORST_FIRST = (Verdict.FAIL, Verdict.INCONCLUSIVE, Verdict.WARN, Verdict.PASS)


def risk_score(findings: Iterable[Finding]) -> int:
    lows = 0
    by_rule: Counter[tuple[str, int]] = Counter()
    for finding in findings:
        weight = WEIGHTS[finding.severity]
        if finding.severity <= Severity.LOW:
            lows += weight
        elif finding.severity is Severity.MEDIUM:
            alone = (finding.rule.id, _MOST_FROM_ONE_MEDIUM_RULE)
            group = _MEDIUM_GROUPS.get(finding.rule.detector, alone)
            by_rule[alone if finding.rule.id == _BAIT else group] += weight
        else:
            by_rule[finding.rule.id, _MOST_FROM_ONE_GRAVE_RULE] += weight
    capped = sum(min(points, cap) for (_, cap), points in by_rule.items())
    return min(100, min(lows, _MOST_FROM_LOWS) + capped)


def score_findings(
    findings: Sequence[Finding], coverage: Sequence[Coverage], policy: Policy
) -> tuple[Verdict, int, int]:
    """Return the verdict, the score and the exit code."""
    score = risk_score(findings)
    levels = {finding.severity for finding in findings}
    if score >= FAILING_SCORE:
        levels.add(Severity.HIGH)
    worst = max(levels, default=None)
    incomplete = any(entry.status is Status.FAILED for entry in coverage)

    if worst and worst >= Severity.HIGH:
        verdict = Verdict.FAIL
    elif incomplete:
        verdict = Verdict.INCONCLUSIVE
    else:
        verdict = Verdict.WARN if worst is Severity.MEDIUM else Verdict.PASS

    if policy.fail_on is None:
        return verdict, score, _EXIT_CODES[verdict]
    drifted = any(f.rule.detector == "D6" and f.severity >= Severity.HIGH for f in findings)
    if drifted or (worst and worst >= policy.fail_on):
        return verdict, score, _EXIT_CODES[Verdict.FAIL]
    return verdict, score, _EXIT_CODES[Verdict.INCONCLUSIVE] if incomplete else 0


def worst_verdict(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=(*_WORST_FIRST, Verdict.SKIPPED).index)


def worst_exit_code(codes: Iterable[int]) -> int:
    return min(codes, key=[_EXIT_CODES[verdict] for verdict in _WORST_FIRST].index)
