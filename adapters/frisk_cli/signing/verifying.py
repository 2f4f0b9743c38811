"""Ask a signed file the three questions: is it intact, is it trusted, is it current?"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from frisk_cli.console import EXIT_FAIL, EXIT_INCONCLUSIVE
from frisk_core.badge import Badge, Revocation
from frisk_core.canonical import fingerprint
from frisk_core.masking import mask
from frisk_core.model import FriskError, Verdict
from frisk_core.score import worst_exit_code
from frisk_trust import signing

_EXIT_DOUBT = 1


class Questions(NamedTuple):
    trusted: frozenset[str]
    allow_untrusted: bool
    index_location: str | None
    offline: bool
    report: bytes | None


class Answer(NamedTuple):
    """`holds` is None if it was not, or could not be, checked."""

    holds: bool | None
    state: str
    reason: str
    exit_code: int = 0


@dataclass(frozen=True, slots=True)
class Answers:
    intact: Answer
    trusted: Answer
    current: Answer
    report: Answer | None = None
    # Nothing is shown of a file that is not intact.
    signed: Badge | Revocation | None = None
    problems: tuple[str, ...] = ()

    @property
    def exit_code(self) -> int:
        answers = (self.intact, self.trusted, self.current, self.report)
        codes = [answer.exit_code for answer in answers if answer]
        signed = self.signed
        if isinstance(signed, Badge) and signed.verdict not in (Verdict.PASS, Verdict.WARN):
            codes.append(_EXIT_DOUBT)
        return worst_exit_code(codes)


def verify(data: bytes, asked: Questions) -> Answers:
    try:
        signed = signing.open_signed(data)
    except signing.Altered as error:
        moot = _not_checked("it is not intact")
        return Answers(Answer(False, "altered", str(error), EXIT_FAIL), moot, moot)
    intact = Answer(True, "intact", "its signature matches its contents")
    report = None if asked.report is None else _report(signed, asked.report)
    current, problems = _current(signed, asked)
    return Answers(intact, _trusted(signed.key_id, asked), current, report, signed, problems)


def _not_checked(reason: str) -> Answer:
    return Answer(None, "not-checked", reason)


def _trusted(key_id: str, asked: Questions) -> Answer:
    if key_id in asked.trusted:
        return Answer(True, "trusted", f"key {key_id} is yours, or among your trusted keys")
    if asked.allow_untrusted:
        return Answer(False, "unknown-signer", f"key {key_id} is let by with --allow-untrusted")
    reason = f"if you know whose key {key_id} is, list it in --trusted-keys FILE"
    return Answer(False, "unknown-signer", reason, _EXIT_DOUBT)


def _report(signed: Badge | Revocation, data: bytes) -> Answer:
    if not isinstance(signed, Badge) or signed.report_sha256 is None:
        raise FriskError("only a frisk badge holds the hash of a report. Leave out --report.")
    if fingerprint(signing.load_report(data)) == signed.report_sha256:
        return Answer(True, "matches", "it is the report that was signed")
    return Answer(False, "differs", "it is not the report that was signed", EXIT_FAIL)


def _current(signed: Badge | Revocation, asked: Questions) -> tuple[Answer, tuple[str, ...]]:
    if asked.offline or asked.index_location is None:
        if isinstance(signed, Revocation):
            return _revokes(signed, signed.key_id in asked.trusted or asked.allow_untrusted), ()
        why = "--offline was given" if asked.offline else "no index is named (--index)"
        return _not_checked(f"{why}, so it may have been revoked or superseded"), ()
    from frisk_trust.index import open_index
    from frisk_trust.index.git import without_login

    try:
        with open_index(asked.index_location, trusted=asked.trusted) as index:
            if isinstance(signed, Revocation):
                return _revokes(signed, signed.key_id == index.key_id), tuple(index.problems)
            entry, problems = index.entry_of(signed), tuple(index.problems)
    except FriskError as error:
        reason = f"{mask(str(error))} --offline leaves this question out."
        return Answer(None, "unknown", reason, EXIT_INCONCLUSIVE), ()
    if entry.revocation:
        return _revokes(entry.revocation, counts=True), problems
    # Named, as frisk.toml may have chosen it.
    name = f"the index {without_login(asked.index_location)}"
    if entry.status == "superseded":
        return Answer(False, "superseded", f"{name} has a newer version", _EXIT_DOUBT), problems
    listed = f"{name} lists it" if entry.path else f"{name} doesn't list it"
    return Answer(True, "active", f"{listed}, and has no revocation or newer version"), problems


def _revokes(revocation: Revocation, counts: bool) -> Answer:
    if counts:
        return Answer(False, "revoked", f"{revocation.reason} ({revocation.revoked_at})", EXIT_FAIL)
    return Answer(None, "unknown", "this key can't revoke, so the file says nothing", _EXIT_DOUBT)
