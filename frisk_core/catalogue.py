"""Every rule by its id, and a digest of the rules in force."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from types import MappingProxyType

from frisk_core.comparison import rules as update
from frisk_core.detectors import (
    audit,
    behaviour,
    config,
    hidden,
    honeypot,
    hygiene,
    injection,
    parameters,
    rug_pull,
    scope,
    shadowing,
)
from frisk_core.model import Rule
from frisk_core.text.marks import ENGLISH
from frisk_core.version import __version__

_DETECTORS = (
    injection,
    hidden,
    parameters,
    scope,
    shadowing,
    rug_pull,
    update,
    hygiene,
    config,
    honeypot,
    behaviour,
    audit,
)
RULES: Mapping[str, Rule] = MappingProxyType(
    {rule.id: rule for detector in _DETECTORS for rule in detector.RULES}
)


@cache
def ruleset() -> str:
    """Digest the release, each rule with its examples, and the English word classes."""
    import hashlib

    rules = [(r.id, r.severity.value, r.summary, r.fires_on, r.quiet_on) for r in RULES.values()]
    return hashlib.sha256(ascii((__version__, rules, ENGLISH)).encode()).hexdigest()[:16]
