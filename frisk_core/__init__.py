"""Deterministic, offline checks of what an MCP server advertises and does.

    report = frisk_core.scan(tools_list_json)
    print(frisk_core.render(report, "human"))

The names in `__all__` are the public API; submodules may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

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

if TYPE_CHECKING:
    from frisk_core.canary import find_canaries
    from frisk_core.canonical import fingerprint
    from frisk_core.catalogue import RULES
    from frisk_core.drift import classify_drift
    from frisk_core.engine import scan, scan_many
    from frisk_core.ingest import parse
    from frisk_core.lock import Lock
else:
    # Each of these is imported on first use, so that a program pays only for what it needs.
    _HOMES = {
        "RULES": "catalogue",
        "Lock": "lock",
        "classify_drift": "drift",
        "find_canaries": "canary",
        "fingerprint": "canonical",
        "parse": "ingest",
        "scan": "engine",
        "scan_many": "engine",
    }

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        return value

    def __dir__():
        return sorted({*globals(), *_HOMES})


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
