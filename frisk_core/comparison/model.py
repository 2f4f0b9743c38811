"""The two sides of a comparison, and its result."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from frisk_core.behaviour import Behaviour
from frisk_core.model import (
    SERVER_ITEM,
    Coverage,
    DriftClass,
    FieldDiff,
    Finding,
    Rule,
    Severity,
    Status,
    Target,
)
from frisk_core.report import Report, diff_list, finding_dict, target_dict
from frisk_core.report_snapshot import MaskedItem, Package

COMPARISON_VERSION = 1
RELEASE, DEFINITIONS, DEPENDENCIES = "release", "definitions", "dependencies"
INSTALL_SCRIPTS, BEHAVIOUR = "install-scripts", "behaviour"
ADDED, REMOVED, CHANGED = "added", "removed", "changed"


@dataclass(frozen=True, slots=True)
class Side:
    """What is known of one version. None means not known, which is not the same as empty."""

    # The name that the user gave for this version.
    label: str = ""
    target: Target = field(default_factory=Target)
    coverage: tuple[Coverage, ...] = ()
    ruleset: str = ""
    # This includes baselined findings, since the comparison applies its own policy.
    findings: tuple[Finding, ...] = ()
    capabilities: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    items_scanned: int = 0
    definitions: tuple[MaskedItem, ...] | None = None
    package: Package | None = None
    behaviour: Behaviour | None = None

    @property
    def failures(self) -> set[str]:
        return {entry.check for entry in self.coverage if entry.status is Status.FAILED}

    @property
    def unreached(self) -> bool:
        """Whether the scan failed before the server listed anything."""
        return bool(self.failures) and not (self.items_scanned or self.definitions)

    def to_dict(self) -> dict[str, Any]:
        return {"label": self.label, "target": target_dict(self.target)}


@dataclass(frozen=True, slots=True)
class Difference:
    part: str
    kind: str
    subject: str
    rule: Rule
    severity: Severity
    drift: DriftClass
    detail: str = ""
    diff: tuple[FieldDiff, ...] = ()
    # Why this may be a difference between the two runs, and not between the two versions.
    doubt: str = ""
    # A dependency that only another dependency asks for.
    indirect: bool = False
    allowed: bool = False

    def as_finding(self) -> Finding:
        is_item = self.part == DEFINITIONS
        item, place = (self.subject, "raw") if is_item else (SERVER_ITEM, self.subject)
        said = (f"{self.part}: {self.kind}", self.detail, self.doubt and f"unsure: {self.doubt}")
        message = "; ".join(filter(None, said))
        return Finding(
            self.rule, self.severity, item, place, message, drift=self.drift, diff=self.diff
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "part": self.part,
            "kind": self.kind,
            "subject": self.subject,
            "rule": self.rule.id,
            "severity": self.severity.value,
            "class": self.drift.value,
            "detail": self.detail,
            "diff": diff_list(self.diff),
            "doubt": self.doubt or None,
            "indirect": self.indirect,
            "allowed": self.allowed,
        }


@dataclass(frozen=True, slots=True)
class Comparison(Report):
    """A report on an update. Its `findings` are only those that the old version lacks."""

    old: Side = field(default_factory=Side)
    new: Side = field(default_factory=Side)
    differences: tuple[Difference, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        usual = Report.to_dict(self)
        shared = ("frisk_version", "ruleset", "verdict", "risk_score", "fail_on", "policy")
        return {
            "frisk_comparison": COMPARISON_VERSION,
            **{key: usual[key] for key in shared if key in usual},
            "old": self.old.to_dict(),
            "new": self.new.to_dict(),
            "differences": [difference.to_dict() for difference in self.differences],
            "findings": list(map(finding_dict, self.findings)),
            "accepted": list(map(finding_dict, self.accepted)),
            "coverage": usual["coverage"],
        }
