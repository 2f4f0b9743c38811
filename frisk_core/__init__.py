"""Deterministic, offline checks of what an MCP server advertises and does.

    report = frisk_core.scan(tools_list_json)
    print(frisk_core.render(report, "human"))

The names in `__all__` are the public API; submodules may change.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from frisk_core.version import __version__

if TYPE_CHECKING:
    from frisk_core.behaviour import Behaviour, Event, Flow, Profile, ToolRun
    from frisk_core.catalogue import RULES
    from frisk_core.engine import classify_drift, scan, scan_many
    from frisk_core.guard import Decision, Guard, GuardEvent
    from frisk_core.ingest import parse
    from frisk_core.json_text import fingerprint
    from frisk_core.lock import Lock
    from frisk_core.model import (
        BaselineEntry,
        CheckResult,
        Confidence,
        Coverage,
        DriftClass,
        Evidence,
        FieldDiff,
        Finding,
        FriskError,
        Inventory,
        Observation,
        Outcome,
        PatternRule,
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
    from frisk_core.report_snapshot import Package
    from frisk_core.secrets.canaries import CanaryMatch, CanarySearch, find_canaries

__all__ = [
    "RULES",
    "BaselineEntry",
    "Behaviour",
    "CanaryMatch",
    "CanarySearch",
    "CheckResult",
    "Confidence",
    "Coverage",
    "Decision",
    "DriftClass",
    "Event",
    "Evidence",
    "FieldDiff",
    "Finding",
    "Flow",
    "FriskError",
    "Guard",
    "GuardEvent",
    "Inventory",
    "Lock",
    "MultiReport",
    "Observation",
    "Outcome",
    "Package",
    "PatternRule",
    "Policy",
    "Profile",
    "Report",
    "Rule",
    "Seen",
    "Severity",
    "Status",
    "Target",
    "ToolRun",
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

# The module that defines each public name. Any name not listed is in `model`.
_HOMES = {
    "RULES": "catalogue",
    "Behaviour": "behaviour",
    "CanaryMatch": "secrets.canaries",
    "CanarySearch": "secrets.canaries",
    "Decision": "guard",
    "Event": "behaviour",
    "Flow": "behaviour",
    "Guard": "guard",
    "GuardEvent": "guard",
    "Lock": "lock",
    "MultiReport": "report",
    "Package": "report_snapshot",
    "Profile": "behaviour",
    "Report": "report",
    "ToolRun": "behaviour",
    "classify_drift": "engine",
    "find_canaries": "secrets.canaries",
    "fingerprint": "json_text",
    "parse": "ingest",
    "render": "render",
    "scan": "engine",
    "scan_many": "engine",
}


class _Package(ModuleType):
    """Imports each public name on first use, to keep start-up fast."""

    def __getattr__(self, name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        home = import_module(f"{__name__}.{_HOMES.get(name, 'model')}")
        value = vars(self)[name] = getattr(home, name)
        return value

    def __setattr__(self, name: str, value: object) -> None:
        # Importing the submodule `render` would otherwise hide the function of that name.
        if not (name in __all__ and isinstance(value, ModuleType)):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return sorted({*vars(self), *__all__})


sys.modules[__name__].__class__ = _Package
