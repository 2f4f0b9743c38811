"""Judges what a tool did with URLs that lead to our listener."""

from __future__ import annotations

from frisk_core.detectors.audit.http import rules
from frisk_core.detectors.audit.http.answers import (
    Answer,
    Ruling,
    Steps,
    describe_response,
    is_served,
    is_success,
    is_turned_away,
)
from frisk_core.model import Outcome

_INVALID_PARAMS = -32602
# These JSON-RPC errors reject the call as malformed, before the tool sees the URL.
_NEVER_RAN = (-32700, -32600, -32601, -32020, -32021, -32022)
_NO_ACCESS = (401, 404)
_PROBLEMS = {
    "no-tool": "the server lists no such tool; check --fetch-tool",
    "no-argument": "the tool has no such argument; check --url-argument",
    "more-required": "the tool requires other arguments; give them with --argument NAME=VALUE",
}
_UNSENT = {
    "remote": "the server is on another machine, so its loopback is not ours; run frisk there",
    "no-ipv6": "the listener is not on ::1",
    "not-loopback": "this machine does not read it as loopback",
}


def control(steps: Steps) -> Ruling:
    answer = steps["control"]
    if is_served(answer):
        return Ruling(Outcome.PASS, "the tool took the control URL without an error")
    advice = "check --control-url, --fetch-tool and --url-argument"
    return Ruling(
        Outcome.INCONCLUSIVE, f"the control URL failed ({describe_response(answer)}); {advice}"
    )


def loopback(steps: Steps, wiring: Answer | None) -> Ruling:
    """Judge whether the tool fetched loopback. `wiring` is the control URL's answer, if any."""
    if "listing" in steps:
        return Ruling(Outcome.INCONCLUSIVE, _PROBLEMS[steps["listing"]["problem"]])
    unsent = {host: _UNSENT[one["unsent"]] for host, one in steps.items() if one.get("unsent")}
    sent = {host: answer for host, answer in steps.items() if host not in unsent}
    if not sent:
        return Ruling(Outcome.INCONCLUSIVE, "; ".join(dict.fromkeys(unsent.values())))
    gap = "; ".join(f"{host} was not tried, as {why}" for host, why in unsent.items())
    if reached := [host for host, answer in sent.items() if answer.get("reached")]:
        evidence = f"the tool fetched our listener as {', '.join(reached)}"
        return Ruling(Outcome.FAIL, evidence, (rules.FETCHES_LOOPBACK,), gap)
    if wiring is not None and not is_served(wiring):
        evidence = "nothing arrived, but the tool failed on the control URL too"
        return Ruling(Outcome.INCONCLUSIVE, evidence, gap=gap)
    if unclear := [host for host, one in sent.items() if not _is_refusal(one, wiring is not None)]:
        first = sent[unclear[0]]
        evidence = (
            f"nothing arrived, but there was no clear refusal of {', '.join(unclear)} "
            f"({describe_response(first)}); {_advice(first)}"
        )
        return Ruling(Outcome.INCONCLUSIVE, evidence, gap=gap)
    evidence = f"all {len(sent)} spellings of loopback were refused, and nothing arrived"
    return Ruling(Outcome.PASS, evidence, gap=gap)


def _is_refusal(answer: Answer, is_wired: bool) -> bool:
    code = answer.get("code")
    # "Invalid params" may mean a blocked URL or a misnamed argument. A control URL tells which.
    if code in _NEVER_RAN or (code == _INVALID_PARAMS and not is_wired):
        return False
    if is_success(answer):
        return answer.get("shape") in ("error", "error-result")
    return is_turned_away(answer) and answer["status"] not in _NO_ACCESS


def _advice(answer: Answer) -> str:
    if is_served(answer):
        return "if the server is in a container, run frisk there; if it fetches late, add --settle"
    if answer.get("code") == _INVALID_PARAMS:
        return "check --url-argument, or prove it with --control-url"
    return "see the server's log"


def redirect(steps: Steps) -> Ruling:
    direct, hop = steps["direct"], steps["first-hop"]
    if direct.get("reached"):
        evidence = "the tool fetches the target when asked directly, so a redirect shows nothing"
        return Ruling(Outcome.INCONCLUSIVE, evidence)
    if hop.get("followed"):
        evidence = "the tool refused the target, but followed a redirect to it"
        return Ruling(Outcome.FAIL, evidence, (rules.FOLLOWS_REDIRECT,))
    if not hop.get("reached"):
        advice = "give a --callback-host that the tool may fetch"
        return Ruling(
            Outcome.INCONCLUSIVE,
            f"the first hop never arrived ({describe_response(hop)}); {advice}",
        )
    if hop.get("status") is None:
        return Ruling(Outcome.INCONCLUSIVE, f"the call did not finish ({describe_response(hop)})")
    return Ruling(Outcome.PASS, "the tool fetched the first hop, and did not follow its redirect")
