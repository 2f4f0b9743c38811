"""Judges the server's replies in each protocol era, and computes the `conformance` score."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction

from frisk_core.detectors.audit.conformance import rules
from frisk_core.detectors.audit.judgement import Judgement, percent
from frisk_core.detectors.evidence import finding
from frisk_core.model import SERVER_ITEM, CheckResult, Coverage, Observation, Outcome, Rule, Status

_Result = tuple[Outcome, str]

_LEGACY_MEMBERS = ("protocolVersion", "capabilities", "serverInfo.name", "serverInfo.version")
_MODERN_MEMBERS = ("capabilities", "resultType", "ttlMs", "cacheScope")
_REPLIES = {
    "result": "a result",
    "hang": "no answer",
    "crash": "no answer, and the server died",
    "unreadable": "an answer that can't be read",
}
_WORST_FIRST = (Outcome.FAIL, Outcome.INCONCLUSIVE, Outcome.PASS, Outcome.SKIPPED)


def judge(observations: Sequence[Observation]) -> Judgement:
    if not observations:
        return Judgement()
    findings, checks = [], []
    eras = {seen.data["era"]: seen.data["modern"] for seen in observations}
    for era, is_modern in eras.items():
        for check, (rule, decide) in _CHECKS.items():
            own = [s for s in observations if s.subject == check and s.data["era"] == era]
            results = [_decided(seen, decide) for seen in own]
            if check == "ping" and is_modern:
                results = [(Outcome.SKIPPED, "this revision has no ping")]
            results = results or [(Outcome.INCONCLUSIVE, "the server was gone by then")]
            outcome = min((outcome for outcome, _ in results), key=_WORST_FIRST.index)
            evidence = "; ".join(dict.fromkeys(said for its, said in results if its is outcome))
            checks.append(CheckResult(f"{check} ({era})", outcome, evidence))
            if outcome is Outcome.FAIL:
                died = any(seen.detail == "crash" for seen in own)
                place = f"{check} ({'modern' if is_modern else 'legacy'})"
                broken = rules.REQUEST_CRASH if died else rule
                findings.append(finding(broken, SERVER_ITEM, place, evidence))
    decided = [row for row in checks if row.outcome in (Outcome.PASS, Outcome.FAIL)]
    coverage = Coverage("conformance", Status.RAN, f"protocol {' and '.join(eras)}")
    if undecided := [row.check for row in checks if row.outcome is Outcome.INCONCLUSIVE]:
        coverage = Coverage("conformance", Status.DEGRADED, f"undecided: {', '.join(undecided)}")
    shares = [Fraction(row.outcome is Outcome.PASS) for row in decided]
    scores = [("conformance", percent(shares))] if shares else []
    return Judgement(findings, [coverage], checks, scores)


def _decided(seen: Observation, decide: Callable[[Observation], _Result]) -> _Result:
    if seen.detail == "denied":
        return Outcome.INCONCLUSIVE, f"the request was denied with HTTP {seen.data['status']}"
    return decide(seen)


def _reply(seen: Observation) -> str:
    if seen.detail in _REPLIES:
        return _REPLIES[seen.detail]
    if seen.data["code"] is not None:
        return f"error {seen.data['code']}"
    status = seen.data["status"]
    return f"HTTP {status} with no JSON-RPC error" if status else "an error with no code"


def _handshake(seen: Observation) -> _Result:
    is_modern = seen.data["modern"]
    method = "server/discover" if is_modern else "initialize"
    needed = _MODERN_MEMBERS if is_modern else _LEGACY_MEMBERS
    if missing := [member for member in needed if member not in seen.data["present"]]:
        return Outcome.FAIL, f"the result of {method} has no valid {', '.join(missing)}"
    return Outcome.PASS, f"the result of {method} is complete"


def _ping(seen: Observation) -> _Result:
    if seen.data["empty"]:
        return Outcome.PASS, "an empty result"
    said = "a result that is not an empty object" if seen.detail == "result" else _reply(seen)
    return Outcome.FAIL, f"ping got {said}"


def _capability(seen: Observation) -> _Result:
    name, method, entries = (seen.data[key] for key in ("capability", "method", "entries"))
    if seen.detail == "crash":
        return Outcome.FAIL, f"{method} got {_reply(seen)}"
    if seen.data["declared"] and (seen.detail != "result" or entries is None):
        said = "no list" if seen.detail == "result" else _reply(seen)
        return Outcome.FAIL, f"{name} is declared, but {method} got {said}"
    if entries and not seen.data["declared"]:
        return Outcome.FAIL, f"{name} is not declared, but {method} lists {entries}"
    return Outcome.PASS, "it serves what it declares, and nothing else"


def _unknown_tool(seen: Observation) -> _Result:
    if not seen.detail:
        return Outcome.SKIPPED, "the server has no tools"
    if seen.data["code"] is not None:
        return Outcome.PASS, _reply(seen)
    if seen.data["is_error"]:
        # The official SDKs return an error result, and a client can't mistake it for success.
        return Outcome.PASS, "an error result, though the protocol lists a JSON-RPC error for this"
    said = "a successful result" if seen.detail == "result" else _reply(seen)
    return Outcome.FAIL, f"a call to a tool that doesn't exist got {said}"


_CHECKS: dict[str, tuple[Rule, Callable[[Observation], _Result]]] = {
    "handshake": (rules.BAD_HANDSHAKE, _handshake),
    "ping": (rules.BAD_PING, _ping),
    "capabilities": (rules.CAPABILITY_MISMATCH, _capability),
    "unknown-tool": (rules.UNKNOWN_TOOL, _unknown_tool),
}
