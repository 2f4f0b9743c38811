"""Deterministic, offline checks of what an MCP server advertises and does.

    report = frisk_core.scan(tools_list_json)
    print(frisk_core.render(report, "human"))

The names in `__all__` are the public API; submodules may change.
"""

from frisk_core.canary import find_canaries
from frisk_core.canonical import fingerprint
from frisk_core.catalogue import RULES
from frisk_core.drift import classify_drift
from frisk_core.engine import scan, scan_many
from frisk_core.ingest import parse
from frisk_core.lock import Lock
from frisk_core.model import (
    Confidence,
    Coverage,
    DriftClass,
    Evidence,
    Finding,
    FriskError,
    Inventory,
    Observation,
    Policy,
    Rule,
    Seen,
    Severity,
    Status,
    Target,
    Verdict,
)
from frisk_core.render import render
from frisk_core.report import MultiReport, Report
from frisk_core.version import __version__

__all__ = [
    "RULES",
    "Confidence",
    "Coverage",
    "DriftClass",
    "Evidence",
    "Finding",
    "FriskError",
    "Inventory",
    "Lock",
    "MultiReport",
    "Observation",
    "Policy",
    "Report",
    "Rule",
    "Seen",
    "Severity",
    "Status",
    "Target",
    "Verdict",
    "__version__",
    "classify_drift",
    "find_canaries",
    "fingerprint",
    "parse",
    "render",
    "scan",
    "scan_many",
]
