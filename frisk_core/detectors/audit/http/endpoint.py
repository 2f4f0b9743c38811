"""Judges the checks of the endpoint itself: the baseline request, headers and sessions."""

from __future__ import annotations

from collections.abc import Mapping

from frisk_core.detectors.audit.http import rules
from frisk_core.detectors.audit.http.answers import (
    Answer,
    Ruling,
    Steps,
    describe_response,
    is_served,
    is_success,
    is_transient,
    is_turned_away,
)
from frisk_core.model import Outcome, Rule

_NO_DELETE = 405


def baseline(openings: Mapping[str, Answer]) -> Ruling:
    """Pass if an ordinary request was served in any era. `openings` has each era's answer."""
    spoken = [era for era, answer in openings.items() if is_served(answer)]
    if not spoken:
        said = dict.fromkeys(
            describe_response(answer) + _advice(answer) for answer in openings.values()
        )
        return Ruling(Outcome.INCONCLUSIVE, f"an ordinary request failed: {'; '.join(said)}")
    gaps = [
        f"the {era} era, if the server speaks it, was not checked ({describe_response(answer)})"
        for era, answer in openings.items()
        if is_transient(answer)
    ]
    evidence = f"an ordinary request was served: {' and '.join(spoken)}"
    return Ruling(Outcome.PASS, evidence, gap="; ".join(gaps))


def _advice(answer: Answer) -> str:
    status = answer.get("status")
    if status is None:
        return ""
    if status in (401, 403):
        return " (run `frisk login` on the URL, or put a valid token in FRISK_AUTH_TOKEN)"
    if 300 <= status < 400:
        return " (redirects are not followed, so give the final URL)"
    return " (check the URL's path and --lifecycle)"


def host(steps: Steps) -> Ruling:
    return _forged(steps["forged"], "a foreign Host", rules.ANY_HOST)


def origin(steps: Steps) -> Ruling:
    ruling = _forged(steps["forged"], "a foreign Origin", rules.ANY_ORIGIN)
    if ruling.outcome is Outcome.PASS and steps["forged"]["status"] != 403:
        return ruling._replace(evidence=f"{ruling.evidence}, though the protocol asks for 403")
    return ruling


def null_origin(steps: Steps) -> Ruling:
    return _forged(steps["forged"], "Origin: null", rules.NULL_ORIGIN)


def _forged(answer: Answer, what: str, rule: Rule) -> Ruling:
    if is_served(answer):
        return Ruling(Outcome.FAIL, f"{what} was served ({describe_response(answer)})", (rule,))
    if is_turned_away(answer):
        return Ruling(Outcome.PASS, f"{what} was refused (HTTP {answer['status']})")
    return Ruling(
        Outcome.INCONCLUSIVE, f"{what} was neither served nor refused ({describe_response(answer)})"
    )


def session(steps: Steps) -> Ruling:
    if "none" in steps:
        is_stateless = steps["none"]["era"] == "stateless"
        why = "this era has no sessions" if is_stateless else "the server issues no session id"
        return Ruling(Outcome.SKIPPED, why)
    genuine, delete = steps["genuine"], steps["delete"]
    parts = [_reuse(steps["fabricated"], genuine, "a made-up id", rules.UNISSUED_SESSION)]
    gap = ""
    if is_success(delete):
        parts.append(_reuse(steps["ended"], genuine, "an ended id", rules.ENDED_SESSION))
    elif delete.get("status") == _NO_DELETE:
        gap = "the server lets no client end a session (HTTP 405), so no ended id was tried"
    else:
        parts.append(Ruling(Outcome.INCONCLUSIVE, f"DELETE failed ({describe_response(delete)})"))
    broken = tuple(rule for part in parts for rule in part.broken)
    is_clear = all(part.outcome is Outcome.PASS for part in parts)
    outcome = Outcome.FAIL if broken else Outcome.PASS if is_clear else Outcome.INCONCLUSIVE
    return Ruling(outcome, "; ".join(part.evidence for part in parts), broken, gap)


def _reuse(answer: Answer, genuine: Answer, what: str, rule: Rule) -> Ruling:
    is_error = is_success(answer) and answer.get("shape") == "error"
    # A server with no tools answers a real session's request with an error too.
    if is_served(answer) or (is_error and describe_response(answer) == describe_response(genuine)):
        return Ruling(Outcome.FAIL, f"{what} was honoured ({describe_response(answer)})", (rule,))
    if not is_success(genuine):
        return Ruling(Outcome.INCONCLUSIVE, f"{what} proves nothing, as a real id failed too")
    if is_turned_away(answer) or is_error:
        return Ruling(Outcome.PASS, f"{what} was refused (HTTP {answer['status']})")
    return Ruling(
        Outcome.INCONCLUSIVE, f"{what} was neither served nor refused ({describe_response(answer)})"
    )
