"""The result of a scan, and its JSON form."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from frisk_core import score
from frisk_core.behaviour import Behaviour
from frisk_core.model import (
    TARGET_TEXTS,
    BaselineEntry,
    CheckResult,
    Coverage,
    FieldDiff,
    Finding,
    Inventory,
    Policy,
    Severity,
    Status,
    Target,
    Verdict,
)
from frisk_core.version import __version__

if TYPE_CHECKING:
    from frisk_core.lock.records import LockedItem
    from frisk_core.report_snapshot import Package

SCHEMA_VERSION = 1


@dataclass(frozen=True, slots=True)
class Report:
    verdict: Verdict
    exit_code: int
    risk_score: int
    findings: tuple[Finding, ...]
    coverage: tuple[Coverage, ...]
    items_scanned: int
    ruleset: str
    name: str = ""
    fail_on: Severity = Severity.HIGH
    # The server's own name and version, masked and cut to length.
    server_info: Mapping[str, str] = field(default_factory=dict)
    protocol: str | None = None
    target: Target | None = None
    # For each tool that has any: private-data, untrusted-input, network, execution, destruction.
    capabilities: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # Baselined findings and allowed drift. They are not scored, and are not in `findings`.
    accepted: tuple[Finding, ...] = ()
    stale_baseline_entries: tuple[BaselineEntry, ...] = ()
    policy: Policy = field(default_factory=Policy)
    # Only a detonation has this.
    behaviour: Behaviour | None = None
    # Only `check-http` and `audit` have these. A score runs from 0 to 100, and higher is better.
    checks: tuple[CheckResult, ...] = ()
    scores: Mapping[str, int] = field(default_factory=dict)
    # The scanned inventory, with secrets removed. It is kept so that it can be hashed lazily.
    inventory: Inventory | None = field(default=None, repr=False, compare=False)
    # Set only if the server's project was opened, as in an audit.
    package: Package | None = None
    # Whether the lock's entry accepts each of the findings that are MEDIUM or above.
    warnings_approved: bool = False

    @property
    def definitions(self) -> str | None:
        """One digest of every item that a lock would hold, or None if the listing is incomplete."""
        return self._digest_of(self._records())

    def _records(self) -> tuple[LockedItem, ...]:
        from frisk_core.lock.records import records_of

        return () if self.inventory is None else records_of(self.inventory)

    def _digest_of(self, records: tuple[LockedItem, ...]) -> str | None:
        from frisk_core.json_text import fingerprint
        from frisk_core.lock import is_complete

        if self.inventory is None or not is_complete(self.inventory):
            return None
        items = [[record.item, record.digest] for record in records]
        return fingerprint(items) if items and all(digest for _, digest in items) else None

    @property
    def failure(self) -> str:
        """The first failed check and its reason, or "" if the scan is complete."""
        failed = (entry for entry in self.coverage if entry.status is Status.FAILED)
        return next((f"{entry.check}: {entry.reason}" for entry in failed), "")

    @property
    def highest_severity(self) -> Severity | None:
        return max((finding.severity for finding in self.findings), default=None)

    def to_dict(self) -> dict[str, Any]:
        highest = self.highest_severity
        records = self._records()
        has_policy = self.policy.file or self.policy.severities
        return {
            "schema_version": SCHEMA_VERSION,
            "frisk_version": __version__,
            "ruleset": self.ruleset,
            "verdict": self.verdict.value,
            "risk_score": self.risk_score,
            "highest_severity": highest.value if highest else None,
            "items_scanned": self.items_scanned,
            "definitions": self._digest_of(records),
            "server_info": dict(self.server_info),
            "protocol": self.protocol,
            "target": target_dict(self.target) if self.target else None,
            "fail_on": self.fail_on.lower(),
            **({"policy": _policy_dict(self.policy)} if has_policy else {}),
            "accepted": [finding_dict(finding) for finding in self.accepted],
            "stale_baseline_entries": list(map(_place_dict, self.stale_baseline_entries)),
            "findings": [finding_dict(finding) for finding in self.findings],
            "capabilities": {item: list(kinds) for item, kinds in self.capabilities.items()},
            **({"behaviour": self.behaviour.to_dict()} if self.behaviour else {}),
            **({"checks": list(map(_check_dict, self.checks))} if self.checks else {}),
            **({"scores": dict(self.scores)} if self.scores else {}),
            "coverage": [
                {"check": entry.check, "status": entry.status.value, "reason": entry.reason}
                for entry in self.coverage
            ],
            **self._contents(records),
        }

    def _contents(self, records: tuple[LockedItem, ...]) -> dict[str, Any]:
        """Return the data that `frisk compare` needs. It is long, so it ends the report."""
        from frisk_core.report_snapshot import masked_items

        contents: dict[str, Any] = {"package": self.package.to_dict()} if self.package else {}
        if self.inventory is not None:
            contents["items"] = [kept.to_dict() for kept in masked_items(records)]
        return contents


@dataclass(frozen=True, slots=True)
class MultiReport:
    """Several servers' reports. The worst one sets the verdict and the exit code."""

    verdict: Verdict
    exit_code: int
    servers: tuple[Report, ...]

    @classmethod
    def of(cls, reports: Sequence[Report]) -> MultiReport:
        return cls(
            score.worst_verdict(report.verdict for report in reports),
            score.worst_exit_code(report.exit_code for report in reports),
            tuple(reports),
        )

    def __iter__(self) -> Iterator[Report]:
        return iter(self.servers)

    def __len__(self) -> int:
        return len(self.servers)

    def to_dict(self) -> dict[str, Any]:
        return {
            "schema_version": SCHEMA_VERSION,
            "verdict": self.verdict.value,
            "servers": [{"name": report.name, **report.to_dict()} for report in self.servers],
        }


def _place_dict(entry: BaselineEntry) -> dict[str, str]:
    return {key: value for key, value in entry._asdict().items() if key != "text_digest"}


def _check_dict(result: CheckResult) -> dict[str, str]:
    return {"check": result.check, "outcome": result.outcome.value, "evidence": result.evidence}


def _policy_dict(policy: Policy) -> dict[str, Any]:
    return {
        "file": policy.file,
        "allow": sorted(map(str, policy.allow)),
        "severity": {rule_id: level.value for rule_id, level in sorted(policy.severities.items())},
        "rules": [pattern.rule.id for pattern in policy.rules],
    }


def target_dict(target: Target) -> dict[str, Any]:
    values = {name: getattr(target, name) for name in ("command", *TARGET_TEXTS)}
    return {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in values.items()
        if value
    }


def finding_dict(finding: Finding) -> dict[str, Any]:
    evidence = finding.evidence
    return {
        "rule": finding.rule.id,
        "detector": finding.rule.detector,
        "severity": finding.severity.value,
        "confidence": finding.rule.confidence.value,
        "item": finding.item,
        "field": finding.field,
        **({"line": finding.line} if finding.line else {}),
        "message": finding.message,
        "fingerprint": finding.fingerprint,
        "evidence": {
            "category": finding.rule.id,
            "offset": evidence.byte_span[0] if evidence.byte_span else None,
            "span": list(evidence.byte_span) if evidence.byte_span else None,
            "snippet": evidence.snippet or None,
            "decoded": evidence.decoded or None,
        },
        **({"drift": _drift_dict(finding)} if finding.drift else {}),
    }


def _drift_dict(finding: Finding) -> dict[str, Any]:
    return {"class": str(finding.drift), "diff": diff_list(finding.diff)}


def diff_list(diffs: tuple[FieldDiff, ...]) -> list[dict[str, Any]]:
    return [
        {"field": name, "runs": [{"op": op, "text": text} for op, text in runs]}
        for name, runs in diffs
    ]
