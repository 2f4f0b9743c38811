"""Build a badge's claims from a JSON report, and parse badge and revocation documents."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from frisk_core.escape import visible
from frisk_core.json_text import fingerprint
from frisk_core.model import DriftClass, FriskError, Severity, Status, Verdict
from frisk_core.report import SCHEMA_VERSION

_EXACT_VERSION = r"(?=.*\d)(?!.*\.[xX](?:\.|$))[0-9A-Za-z][0-9A-Za-z._+!-]{0,127}"
_MACHINE_PATH = r"(?:^|[\s=(\"'])(?:~?/[^\s/]+/|[A-Za-z]:[\\/]|\\\\|file:)"
_HOW_TO_IDENTIFY = (
    "Scan a published package (`npx -y NAME@1.2.3`, `uvx NAME==1.2.3`), or have the server give "
    'its "name" and "version" in `serverInfo`.'
)


def claims_of(report: Any, issued_at: str) -> dict[str, Any]:
    """Return the unsigned badge for a JSON report about one server."""
    try:
        return _claims(_only_server(report), fingerprint(report), issued_at)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise FriskError(
            "this is not a whole frisk report. Make one with `frisk scan --format json`."
        ) from None


def _only_server(report: Any) -> Any:
    if report["schema_version"] > SCHEMA_VERSION:
        raise FriskError("this report was written by a newer frisk. Upgrade frisk.")
    servers = [one for one in report.get("servers", [report]) if one["verdict"] != Verdict.SKIPPED]
    if len(servers) != 1:
        raise FriskError(
            f"a badge is for one server, and this report has {len(servers)}. "
            "Scan again with --server NAME."
        )
    return servers[0]


def _claims(report: Any, report_sha256: str, issued_at: str) -> dict[str, Any]:
    verdict = Verdict(report["verdict"])
    if "definitions" not in report:
        raise FriskError(
            "this report has no digest of the definitions. Scan again with this frisk."
        )
    levels = Counter(Severity(found["severity"]) for found in report["findings"])
    checks = _checks(report["coverage"])
    _refuse_contradiction(verdict, max(levels, default=Severity.INFO), checks)
    return {
        "type": BADGE_TYPE,
        **_subject(report["target"] or {}, report["server_info"]),
        "definitions": report["definitions"],
        "verdict": verdict.value,
        "risk_score": report["risk_score"],
        "counts": {level.lower(): levels[level] for level in reversed(Severity)},
        "checks": checks,
        "waivers": _waivers_in_report(report),
        "ruleset": report["ruleset"],
        "frisk_version": report["frisk_version"],
        "report_sha256": report_sha256,
        "issued_at": issued_at,
    }


def _subject(target: Any, server_info: Any) -> dict[str, Any]:
    name = target.get("package") or server_info.get("name")
    version = target.get("version") or server_info.get("version")
    if not version or not re.fullmatch(_EXACT_VERSION, version, re.ASCII):
        problem = f'"{visible(version[:80])}" is not one' if version else "this server has none"
        raise FriskError(f"a badge needs an exact version, and {problem}. {_HOW_TO_IDENTIFY}")
    if not name or re.search(_MACHINE_PATH, name):
        problem = "this server's is a path on this machine" if name else "this server has none"
        raise FriskError(f"a badge needs a name, and {problem}. {_HOW_TO_IDENTIFY}")
    integrity = target.get("integrity")
    # A folder or checkout can claim any name, so it doesn't count as the registry's package.
    is_source = (integrity or "").startswith("git:") or (
        not integrity and bool(target.get("file") or target.get("url"))
    )
    is_package = bool(target.get("package") and target.get("version")) and not is_source
    return {
        "server": name,
        "version": version,
        "ecosystem": target.get("ecosystem") if is_package else None,
        "package": name if is_package else None,
        "integrity": integrity,
    }


def _checks(coverage: Any) -> dict[str, str]:
    """Return one status per check. Reasons are left out, as they may name local files."""
    seen: dict[str, set[Status]] = {}
    for entry in coverage:
        seen.setdefault(entry["check"], set()).add(Status(entry["status"]))
    return {check: _overall(seen[check]).value for check in sorted(seen)}


def _overall(statuses: set[Status]) -> Status:
    if Status.FAILED in statuses:
        return Status.FAILED
    return min(statuses) if len(statuses) == 1 else Status.DEGRADED


def _waivers_in_report(report: Any) -> dict[str, Any]:
    accepted = report["accepted"]
    waivers: dict[str, Mapping[str, Any]] = {
        "baseline": Counter(Severity(f["severity"]).lower() for f in accepted if "drift" not in f),
        "allowed": Counter(DriftClass(f["drift"]["class"]).value for f in accepted if "drift" in f),
        "regraded": {
            rule: Severity(level).lower()
            for rule, level in report.get("policy", {}).get("severity", {}).items()
        },
    }
    return {kind: dict(sorted(found.items())) for kind, found in waivers.items() if found}


def _refuse_contradiction(verdict: Verdict, worst: Severity, checks: dict[str, str]) -> None:
    is_too_kind = (
        (worst >= Severity.HIGH and verdict is not Verdict.FAIL)
        or (worst is Severity.MEDIUM and verdict is Verdict.PASS)
        or (Status.FAILED in checks.values() and verdict in (Verdict.PASS, Verdict.WARN))
    )
    if is_too_kind:
        raise FriskError(
            f'this report says "{verdict}", which its findings or coverage contradict. Scan again.'
        )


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
    """A badge from frisk or sigil. Its strings are untrusted: the signer or server chose them."""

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
    # Empty in a sigil badge, which doesn't list its checks.
    checks: Mapping[str, Status]
    issued_at: str
    key_id: str
    issuer: str
    document: Mapping[str, Any] = field(repr=False)
    # Each way that a policy changed the verdict. Show these wherever the verdict is shown.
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
