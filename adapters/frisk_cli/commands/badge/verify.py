"""`frisk badge verify`."""

from __future__ import annotations

from typing import Any

import click

from frisk_cli import console, options
from frisk_cli.options.trust import index_option, trusted_option
from frisk_cli.reporting import Reporter
from frisk_core.badge import Badge, Revocation
from frisk_core.escape import visible
from frisk_core.json_text import write_json
from frisk_core.model import FriskError, Verdict
from frisk_core.render.badge import facts_of
from frisk_system import files
from frisk_trust.verification import CheckAnswer, Verification, VerifyOptions, verify

_SCHEMA_VERSION = 1
_LONGEST_TEXT = 600
_CAUTIONS = {
    Verdict.WARN: "the scan warned, so read its report",
    Verdict.FAIL: "the server FAILED its scan",
    Verdict.INCONCLUSIVE: "the scan was inconclusive",
}


def as_text(answers: Verification) -> str:
    asked = [(question, _said(answer)) for question, answer in _by_question(answers).items()]
    blocks = [_facts(answers.signed), asked]
    tables = ("\n".join(f"{label:<9} {text}" for label, text in rows) for rows in blocks if rows)
    return "\n\n".join((*tables, _conclusion(answers))) + "\n"


def as_json(answers: Verification) -> str:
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


def _by_question(answers: Verification) -> dict[str, CheckAnswer]:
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


def _said(answer: CheckAnswer) -> str:
    state = answer.state.replace("-", " ")
    lead = {True: "yes", False: f"NO, {state}", None: state}[answer.holds]
    return f"{lead}: {_line(answer.reason)}"


def _conclusion(answers: Verification) -> str:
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


@click.command("verify")
@click.argument("file", type=options.MAYBE_PATH)
@click.option(
    "--report",
    type=options.MAYBE_PATH,
    metavar="FILE",
    help="Check that this JSON report is the one signed.",
)
@click.option("--offline", is_flag=True, help="Don't ask the index whether it is current.")
@index_option
@trusted_option
@click.option("--allow-untrusted", is_flag=True, help="Accept a signer that you don't know.")
@options.format_option
@options.screen_options
def command(
    reporter: Reporter,
    file: str,
    report: str | None,
    offline: bool,
    index_location: str | None,
    trusted: frozenset[str],
    allow_untrusted: bool,
    format: str,
) -> int:
    """Say whether a badge is intact, trusted and current.

    It may be frisk's or sigil's.

    \b
    Exit codes:
      0  all is well, and it records pass or warn
      1  an unknown signer, a superseded version, or it records fail or inconclusive
      2  altered or revoked
      3  no badge, or the index can't be read
    """
    if file == report == files.STDIN:
        raise click.UsageError("only one of the badge and the report can come from -.")
    data = files.read(file)
    saved = None if report is None else files.read(report)
    try:
        answers = verify(
            data, VerifyOptions(trusted, allow_untrusted, index_location, offline, saved)
        )
    except FriskError as error:
        raise FriskError(f"{file}: {error}") from error
    for problem in answers.problems:
        reporter.warn(problem)
    if format == "json":
        console.write_data(as_json(answers))
    else:
        console.write_text(as_text(answers))
    return answers.exit_code
