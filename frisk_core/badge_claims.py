"""What a badge claims, taken from a JSON report and nothing else."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from frisk_core.badge import BADGE_TYPE
from frisk_core.canonical import fingerprint
from frisk_core.model import DriftClass, FriskError, Severity, Status, Verdict
from frisk_core.report import SCHEMA_VERSION
from frisk_core.visible import visible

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
        "waivers": _waivers(report),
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
    # A folder or a checkout can claim any package's name, so it can't vouch for the registry's.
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
    """One status a check. The reasons stay in the report, as they may name this machine's files."""
    seen: dict[str, set[Status]] = {}
    for entry in coverage:
        seen.setdefault(entry["check"], set()).add(Status(entry["status"]))
    return {check: _overall(seen[check]).value for check in sorted(seen)}


def _overall(statuses: set[Status]) -> Status:
    if Status.FAILED in statuses:
        return Status.FAILED
    return min(statuses) if len(statuses) == 1 else Status.DEGRADED


def _waivers(report: Any) -> dict[str, Any]:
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
