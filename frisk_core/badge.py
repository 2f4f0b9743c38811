"""What a badge or a revocation says. Whether its signature holds is an adapter's question."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from frisk_core.model import FriskError, Severity, Status, Verdict

BADGE_TYPE = "frisk-badge/v1"
REVOCATION_TYPE = "frisk-revocation/v1"
SIGIL_BADGE_TYPES = ("sigil-badge/v1", "mcp-trust-badge/v1")
SIGIL_REVOCATION_TYPES = ("sigil-revocation/v1", "mcp-trust-revocation/v1")

_VERDICTS = {str(verdict): verdict for verdict in Verdict if verdict is not Verdict.SKIPPED}
_STATUSES = {str(status): status for status in Status}
_ECOSYSTEMS = {"npm": "npm", "pypi": "pypi"}
_SIGIL_VERDICTS = {
    "low": Verdict.PASS,
    "medium": Verdict.WARN,
    "high": Verdict.FAIL,
    "critical": Verdict.FAIL,
}
_SIGIL_SEVERITIES = {
    "critical": Severity.CRITICAL,
    "major": Severity.HIGH,
    "minor": Severity.LOW,
    "info": Severity.INFO,
}
_NPM_SPEC = r"((?:@[\w.~-]+/)?\w[\w.~-]*)(?:@(.*))?"

_Value = TypeVar("_Value")


@dataclass(frozen=True, slots=True)
class Badge:
    """A frisk or a sigil badge. Every text in it was chosen by its signer, or by a server."""

    server: str
    version: str
    # Set only if the badge is about the registry's own artifact.
    ecosystem: str | None
    package: str | None
    integrity: str | None
    definitions: str | None
    verdict: Verdict
    # Higher is worse, whoever issued it.
    risk_score: int
    counts: Mapping[Severity, int]
    # Empty for sigil, which doesn't say.
    checks: Mapping[str, Status]
    issued_at: str
    key_id: str
    issuer: str
    document: Mapping[str, Any] = field(repr=False)
    # How a policy bent the verdict, in words. Show these wherever the verdict is shown.
    waivers: tuple[str, ...] = ()
    report_sha256: str | None = None

    @classmethod
    def from_document(cls, document: Mapping[str, Any]) -> Badge:
        return _ours(document) if document.get("type") == BADGE_TYPE else _sigils(document)


@dataclass(frozen=True, slots=True)
class Revocation:
    server: str
    version: str
    reason: str
    revoked_at: str
    key_id: str
    document: Mapping[str, Any] = field(repr=False)

    @classmethod
    def from_document(cls, document: Mapping[str, Any]) -> Revocation:
        is_ours = document.get("type") == REVOCATION_TYPE
        if not is_ours:
            _choice(document, "status", {"revoked": True})
        return cls(
            server=_get(document, "server", str),
            version=_get(document, "version", str),
            reason=_get(document, "reason", str),
            revoked_at=_get(document, "revoked_at" if is_ours else "revokedAt", str),
            key_id=_get(document, "key_id" if is_ours else "keyId", str),
            document=document,
        )


def _ours(document: Mapping[str, Any]) -> Badge:
    listed = _get(document, "checks", dict)
    checks = {name: _choice(listed, name, _STATUSES) for name in listed}
    verdict = _choice(document, "verdict", _VERDICTS)
    if verdict is not Verdict.FAIL and Status.FAILED in checks.values():
        verdict = Verdict.INCONCLUSIVE
    counts = _get(document, "counts", dict)
    has_ecosystem = document.get("ecosystem") is not None
    return Badge(
        server=_get(document, "server", str),
        version=_get(document, "version", str),
        ecosystem=_choice(document, "ecosystem", _ECOSYSTEMS) if has_ecosystem else None,
        package=_optional(document, "package", str),
        integrity=_optional(document, "integrity", str),
        definitions=_optional(document, "definitions", str),
        verdict=verdict,
        risk_score=_score(document, "risk_score"),
        counts={level: _count(counts, level.lower()) for level in reversed(Severity)},
        checks=checks,
        issued_at=_get(document, "issued_at", str),
        key_id=_get(document, "key_id", str),
        issuer="frisk",
        document=document,
        waivers=_waivers(_get(document, "waivers", dict)),
        report_sha256=_get(document, "report_sha256", str),
    )


def _waivers(waivers: Mapping[str, Any]) -> tuple[str, ...]:
    said = []
    for name, cause in (("baseline", "a baseline accepted"), ("allowed", "an allowance let by")):
        if counts := _optional(waivers, name, dict):
            listed = ", ".join(f"{_count(counts, kind)} {kind}" for kind in counts)
            said.append(f"{cause} {listed}")
    if levels := _optional(waivers, "regraded", dict):
        listed = ", ".join(f"{rule} to {_get(levels, rule, str)}" for rule in levels)
        said.append(f"a policy regraded {listed}")
    said += sorted(waivers.keys() - {"baseline", "allowed", "regraded"})
    return tuple(said)


def _sigils(document: Mapping[str, Any]) -> Badge:
    artifact = _optional(document, "artifact", dict) or {}
    version = _get(document, "version", str)
    is_npm = artifact.get("type") == "npm"
    spec = re.fullmatch(_NPM_SPEC, _get(artifact, "spec", str), re.ASCII) if is_npm else None
    package = spec[1] if spec else None
    listed = _get(document, "findingCounts", dict)
    counts = {level: _count(listed, name) for name, level in _SIGIL_SEVERITIES.items()}
    return Badge(
        server=package or _get(document, "server", str),
        version=version,
        ecosystem="npm" if package else None,
        package=package,
        integrity=_optional(artifact, "integrity", str),
        definitions=None,
        verdict=_choice(document, "riskLevel", _SIGIL_VERDICTS),
        risk_score=100 - _score(document, "riskScore"),
        counts={level: counts.get(level, 0) for level in reversed(Severity)},
        checks={},
        issued_at=_get(document, "issuedAt", str),
        key_id=_get(document, "keyId", str),
        issuer="sigil",
        document=document,
    )


def _get(holder: Mapping[str, Any], key: str, kind: type[_Value]) -> _Value:
    value = holder.get(key)
    if not isinstance(value, kind):
        raise _malformed(key)
    return value


def _optional(holder: Mapping[str, Any], key: str, kind: type[_Value]) -> _Value | None:
    return None if holder.get(key) is None else _get(holder, key, kind)


def _choice(holder: Mapping[str, Any], key: str, choices: Mapping[str, _Value]) -> _Value:
    if (word := _get(holder, key, str)) not in choices:
        raise _malformed(key)
    return choices[word]


def _count(holder: Mapping[str, Any], key: str, most: int = 2**53) -> int:
    value: Any = holder.get(key)
    if type(value) not in (int, float) or not 0 <= value <= most:
        raise _malformed(key)
    return round(float(value))


def _score(holder: Mapping[str, Any], key: str) -> int:
    return _count(holder, key, most=100)


def _malformed(key: str) -> FriskError:
    return FriskError(
        f'its "{key[:80]}" is missing or malformed. Ask its signer for one that frisk wrote.'
    )
