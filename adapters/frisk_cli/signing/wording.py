"""What `frisk badge verify` prints."""

from __future__ import annotations

from typing import Any

from frisk_cli.signing.verifying import Answer, Answers
from frisk_core.badge import Badge, Revocation
from frisk_core.json_writer import write_json
from frisk_core.model import Verdict
from frisk_core.render.badge import facts_of
from frisk_core.visible import visible

_SCHEMA_VERSION = 1
_LONGEST_TEXT = 600
_CAUTIONS = {
    Verdict.WARN: "the scan warned, so read its report",
    Verdict.FAIL: "the server FAILED its scan",
    Verdict.INCONCLUSIVE: "the scan was inconclusive",
}


def as_text(answers: Answers) -> str:
    asked = [(question, _said(answer)) for question, answer in _by_question(answers).items()]
    blocks = [_facts(answers.signed), asked]
    tables = ("\n".join(f"{label:<9} {text}" for label, text in rows) for rows in blocks if rows)
    return "\n\n".join((*tables, _conclusion(answers))) + "\n"


def as_json(answers: Answers) -> str:
    signed, asked = answers.signed, _by_question(answers)
    return write_json(
        {
            "schema_version": _SCHEMA_VERSION,
            "ok": answers.exit_code == 0,
            **{question: answer.holds for question, answer in asked.items()},
            "answers": {q: {"state": a.state, "reason": a.reason} for q, a in asked.items()},
            "verdict": signed.verdict.value if isinstance(signed, Badge) else None,
            "badge": _fields(signed) if isinstance(signed, Badge) else None,
            "revocation": _fields(signed) if isinstance(signed, Revocation) else None,
            "problems": list(answers.problems),
        }
    )


def _by_question(answers: Answers) -> dict[str, Answer]:
    asked = {"intact": answers.intact, "trusted": answers.trusted, "current": answers.current}
    return {**asked, "report": answers.report} if answers.report else asked


def _fields(signed: Badge | Revocation) -> dict[str, Any]:
    fields = {name: getattr(signed, name) for name in signed.__slots__ if name != "document"}
    if isinstance(signed, Badge):
        fields["counts"] = {level.lower(): count for level, count in signed.counts.items()}
    return fields


def _facts(signed: Badge | Revocation | None) -> list[tuple[str, str]]:
    if isinstance(signed, Revocation):
        subject = f"{signed.server} {signed.version}"
        return [("revokes", _line(subject)), ("reason", _line(signed.reason))]
    return facts_of(signed) if signed else []


def _said(answer: Answer) -> str:
    state = answer.state.replace("-", " ")
    lead = {True: "yes", False: f"NO, {state}", None: state}[answer.holds]
    return f"{lead}: {_line(answer.reason)}"


def _conclusion(answers: Answers) -> str:
    signed = answers.signed
    if isinstance(signed, Revocation):
        return "Not an approval: this is a revocation."
    asked = _by_question(answers)
    cautions = [f"{q}: {a.state.replace('-', ' ')}" for q, a in asked.items() if a.exit_code]
    if signed and signed.verdict in _CAUTIONS:
        cautions.append(_CAUTIONS[signed.verdict])
    if answers.exit_code:
        return f"Not an approval ({'; '.join(cautions)})."
    if signed and signed.waivers:
        cautions.append("the verdict rests on waivers")
    if not answers.trusted.holds:
        cautions.append("anyone could have signed it")
    if answers.current.holds is None:
        cautions.append("no index was asked")
    return f"Verified, but {'; '.join(cautions)}." if cautions else "Verified: it records a pass."


def _line(text: str) -> str:
    shown = visible(text.replace("\n", " "))
    return shown if len(shown) <= _LONGEST_TEXT else shown[:_LONGEST_TEXT] + "…"
