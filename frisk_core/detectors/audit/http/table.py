"""Builds D10's results: one row for each check, with its worst outcome in any protocol era."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from frisk_core.detectors.audit.http import endpoint, ssrf
from frisk_core.detectors.audit.http.answers import Answer, Ruling, Steps
from frisk_core.detectors.audit.judgement import Judgement
from frisk_core.detectors.evidence import finding
from frisk_core.model import (
    DETECTORS,
    SERVER_ITEM,
    CheckResult,
    Coverage,
    Finding,
    Observation,
    Outcome,
    Status,
)

_LOOPBACK = "tool-url-ssrf"
_JUDGES: dict[str, Callable[[Steps], Ruling]] = {
    "host-header": endpoint.host,
    "origin-header": endpoint.origin,
    "origin-null": endpoint.null_origin,
    "session-binding": endpoint.session,
    "tool-wiring": ssrf.control,
    "tool-redirect": ssrf.redirect,
}
_NOT_RUN = {
    "host-header": "",
    "origin-header": "",
    "origin-null": "",
    "session-binding": "",
    "tool-wiring": "needs --fetch-tool and --control-url",
    _LOOPBACK: "needs --fetch-tool",
    "tool-redirect": "needs --fetch-tool and --redirect-target",
}
_WORST_FIRST = (Outcome.FAIL, Outcome.INCONCLUSIVE, Outcome.PASS, Outcome.SKIPPED)

# By check, then era, then step.
_Seen = Mapping[str, Mapping[str, Steps]]


def judge(observations: Sequence[Observation]) -> Judgement:
    seen: dict[str, dict[str, dict[str, Answer]]] = defaultdict(lambda: defaultdict(dict))
    for one in observations:
        seen[one.subject][one.data.get("era", "")][one.detail] = one.data
    opening = endpoint.baseline({era: steps["open"] for era, steps in seen["baseline"].items()})
    table = {"baseline": {"": opening}}
    for check in _NOT_RUN:
        table[check] = _rulings(check, seen) or {"": _not_run(check, seen, opening)}
    rows = [_row(check, rulings) for check, rulings in table.items()]
    coverage = [entry for row in rows for entry in _coverage(row, table[row.check])]
    if opening.outcome is Outcome.PASS:
        coverage.append(Coverage(DETECTORS["D10"], Status.RAN))
    return Judgement(
        findings=[found for row in rows for found in _findings(row, table[row.check], seen)],
        coverage=coverage,
        checks=rows,
    )


def _rulings(check: str, seen: _Seen) -> dict[str, Ruling]:
    rulings = {}
    for era, steps in seen[check].items():
        if "skipped" in steps:
            rulings[era] = Ruling(Outcome.SKIPPED, "left out with --skip")
        elif check == _LOOPBACK:
            wiring = seen["tool-wiring"].get(era, {}).get("control")
            rulings[era] = ssrf.loopback(steps, wiring)
        else:
            rulings[era] = _JUDGES[check](steps)
    return rulings


def _not_run(check: str, seen: _Seen, opening: Ruling) -> Ruling:
    if opening.outcome is not Outcome.PASS:
        return Ruling(Outcome.SKIPPED, "the baseline failed")
    if any("listing" in steps for steps in seen[_LOOPBACK].values()):
        return Ruling(Outcome.SKIPPED, "the tool was not called")
    return Ruling(Outcome.SKIPPED, _NOT_RUN[check])


def _row(check: str, rulings: Mapping[str, Ruling]) -> CheckResult:
    outcome = min((ruling.outcome for ruling in rulings.values()), key=_WORST_FIRST.index)
    said = {
        era: ruling.evidence
        for era, ruling in rulings.items()
        if outcome is Outcome.SKIPPED or ruling.outcome is not Outcome.SKIPPED
    }
    if len(set(said.values())) == 1:
        return CheckResult(check, outcome, next(iter(said.values())))
    return CheckResult(check, outcome, ". ".join(f"{era}: {text}" for era, text in said.items()))


def _findings(row: CheckResult, rulings: Mapping[str, Ruling], seen: _Seen) -> Iterator[Finding]:
    answers = (answer for steps in seen[row.check].values() for answer in steps.values())
    item = next((f"tool:{one['tool']}" for one in answers if "tool" in one), SERVER_ITEM)
    for rule in dict.fromkeys(rule for ruling in rulings.values() for rule in ruling.broken):
        yield finding(rule, item, row.check, row.evidence)


def _coverage(row: CheckResult, rulings: Mapping[str, Ruling]) -> Iterator[Coverage]:
    unsure = [one.evidence for one in rulings.values() if one.outcome is Outcome.INCONCLUSIVE]
    gaps = [ruling.gap for ruling in rulings.values() if ruling.gap]
    for status, reasons in ((Status.FAILED, unsure), (Status.DEGRADED, gaps)):
        yield from (Coverage(row.check, status, reason) for reason in dict.fromkeys(reasons))
    if row.outcome is Outcome.SKIPPED:
        yield Coverage(row.check, Status.SKIPPED, row.evidence)
    elif not unsure and not gaps:
        yield Coverage(row.check, Status.RAN)
