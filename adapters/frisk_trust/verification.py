"""Check that a signed file is intact, has a trusted signer, and is not revoked or superseded."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from frisk_core.badge import Badge, Revocation
from frisk_core.json_text import fingerprint
from frisk_core.model import FriskError, Verdict
from frisk_core.score import EXIT_FAIL, EXIT_INCONCLUSIVE, EXIT_WARN, worst_exit_code
from frisk_core.secrets.masking import mask
from frisk_trust import signing


class VerifyOptions(NamedTuple):
    trusted: frozenset[str]
    allow_untrusted: bool
    index_location: str | None
    offline: bool
    report: bytes | None


class CheckAnswer(NamedTuple):
    """The result of one check. `holds` is None if the check was skipped or could not be made."""

    holds: bool | None
    state: str
    reason: str
    exit_code: int = 0


@dataclass(frozen=True, slots=True)
class Verification:
    intact: CheckAnswer
    trusted: CheckAnswer
    current: CheckAnswer
    report: CheckAnswer | None = None
    # None if the file is not intact, so that its contents are never shown.
    signed: Badge | Revocation | None = None
    problems: tuple[str, ...] = ()

    @property
    def exit_code(self) -> int:
        answers = (self.intact, self.trusted, self.current, self.report)
        codes = [answer.exit_code for answer in answers if answer]
        signed = self.signed
        if isinstance(signed, Badge) and signed.verdict not in (Verdict.PASS, Verdict.WARN):
            codes.append(EXIT_WARN)
        return worst_exit_code(codes)


def verify(data: bytes, asked: VerifyOptions) -> Verification:
    try:
        signed = signing.open_signed(data)
    except signing.BadSignatureError as error:
        moot = _not_checked("it is not intact")
        return Verification(CheckAnswer(False, "altered", str(error), EXIT_FAIL), moot, moot)
    intact = CheckAnswer(True, "intact", "its signature matches its contents")
    report = None if asked.report is None else _report(signed, asked.report)
    current, problems = _current(signed, asked)
    return Verification(intact, _trusted(signed.key_id, asked), current, report, signed, problems)


def _not_checked(reason: str) -> CheckAnswer:
    return CheckAnswer(None, "not-checked", reason)


def _trusted(key_id: str, asked: VerifyOptions) -> CheckAnswer:
    if key_id in asked.trusted:
        return CheckAnswer(True, "trusted", f"key {key_id} is yours, or among your trusted keys")
    if asked.allow_untrusted:
        return CheckAnswer(
            False, "unknown-signer", f"key {key_id} is let by with --allow-untrusted"
        )
    reason = f"if you know whose key {key_id} is, list it in --trusted-keys FILE"
    return CheckAnswer(False, "unknown-signer", reason, EXIT_WARN)


def _report(signed: Badge | Revocation, data: bytes) -> CheckAnswer:
    if not isinstance(signed, Badge) or signed.report_sha256 is None:
        raise FriskError("only a frisk badge holds the hash of a report. Leave out --report.")
    if fingerprint(signing.load_report(data)) == signed.report_sha256:
        return CheckAnswer(True, "matches", "it is the report that was signed")
    return CheckAnswer(False, "differs", "it is not the report that was signed", EXIT_FAIL)


def _current(
    signed: Badge | Revocation, asked: VerifyOptions
) -> tuple[CheckAnswer, tuple[str, ...]]:
    if asked.offline or asked.index_location is None:
        if isinstance(signed, Revocation):
            return _revokes(signed, signed.key_id in asked.trusted or asked.allow_untrusted), ()
        why = "--offline was given" if asked.offline else "no index is named (--index)"
        return _not_checked(f"{why}, so it may have been revoked or superseded"), ()
    from frisk_system.programs import without_login
    from frisk_trust.index import open_index

    try:
        with open_index(asked.index_location, trusted=asked.trusted) as index:
            if isinstance(signed, Revocation):
                return _revokes(signed, signed.key_id == index.key_id), tuple(index.problems)
            entry, problems = index.entry_of(signed), tuple(index.problems)
    except FriskError as error:
        reason = f"{mask(str(error))} --offline leaves this question out."
        return CheckAnswer(None, "unknown", reason, EXIT_INCONCLUSIVE), ()
    if entry.revocation:
        return _revokes(entry.revocation, counts=True), problems
    # Name the index in the answer, since frisk.toml may have chosen it and not the user.
    name = f"the index {without_login(asked.index_location)}"
    if entry.status == "superseded":
        return CheckAnswer(False, "superseded", f"{name} has a newer version", EXIT_WARN), problems
    listed = f"{name} lists it" if entry.path else f"{name} doesn't list it"
    return CheckAnswer(
        True, "active", f"{listed}, and has no revocation or newer version"
    ), problems


def _revokes(revocation: Revocation, counts: bool) -> CheckAnswer:
    if counts:
        return CheckAnswer(
            False, "revoked", f"{revocation.reason} ({revocation.revoked_at})", EXIT_FAIL
        )
    return CheckAnswer(
        None, "unknown", "this key can't revoke, so the file says nothing", EXIT_WARN
    )
