"""Every rule by its id, and a digest of the rules in force."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from types import MappingProxyType

from frisk_core import comparison as update
from frisk_core import package_files
from frisk_core.detectors import (
    audit,
    behaviour,
    config,
    hidden,
    honeypot,
    hygiene,
    injection,
    oauth,
    parameters,
    rug_pull,
    scope,
    shadowing,
    skills,
)
from frisk_core.model import Rule

# A build that ships bytecode has no source to digest, so it records the digest in this file.
RULESET_STAMP = "ruleset.txt"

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
    oauth,
    honeypot,
    behaviour,
    audit,
    skills,
)
RULES: Mapping[str, Rule] = MappingProxyType(
    {rule.id: rule for detector in _DETECTORS for rule in detector.RULES}
)


@cache
def ruleset() -> str:
    """Digest the core's code, tables and weights, so that any change to a rule changes it."""
    import hashlib

    root = package_files.root()
    if (stamp := root.joinpath(RULESET_STAMP)).is_file():
        return stamp.read_text("ascii")
    digest = hashlib.sha256()
    for file in package_files.walk(root):
        if file.name.endswith(".bin"):
            digest.update(file.read_bytes())
        elif file.name.endswith((".py", ".txt")):
            # Git on Windows may check the same code out with other line ends.
            digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:16]
