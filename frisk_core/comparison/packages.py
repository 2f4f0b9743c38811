"""How two packages differ: what they are, what they depend on, and what their install runs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from frisk_core.comparison import DEPENDENCY, INSTALL_SCRIPT, PACKAGE, REPUBLISHED
from frisk_core.comparison.model import (
    ADDED,
    CHANGED,
    DEPENDENCIES,
    INSTALL_SCRIPTS,
    RELEASE,
    REMOVED,
    Difference,
    Side,
)
from frisk_core.lock.launch import portable
from frisk_core.lock.word_diff import word_diff
from frisk_core.model import Coverage, DriftClass, FieldDiff, Severity, Status, Target
from frisk_core.report_snapshot import Package

# Matches a URL, a path, an npm alias or GitHub's USER/REPO given in place of a version range.
_ELSEWHERE = r"^[^;]*[:/]"
_PARTIAL = "a version's dependency tree is incomplete"


def check(old: Side, new: Side) -> Iterator[Difference | Coverage]:
    is_local = bool(old.target.file or new.target.file)
    yield from _identity(portable(old.target), portable(new.target), is_local)
    if old.package is None or new.package is None:
        reason = (
            "not compared: a version's package was not opened. Of reports, only an audit's has it"
        )
        yield from (Coverage(p, Status.SKIPPED, reason) for p in (DEPENDENCIES, INSTALL_SCRIPTS))
        return
    yield from _dependencies(old.package, new.package)
    yield from _install_scripts(old.package, new.package)
    gap = old.package.gap or new.package.gap
    for part in (DEPENDENCIES, INSTALL_SCRIPTS):
        yield Coverage(part, Status.DEGRADED if gap else Status.RAN, gap and f"{_PARTIAL}: {gap}")


def _identity(old: Target, new: Target, is_local: bool) -> Iterator[Difference]:
    if not (old.package and new.package and old.ecosystem and new.ecosystem):
        return
    before, after = (f"{side.ecosystem}:{side.package}" for side in (old, new))
    # Only a published version must keep its hash. A checkout or local archive may change.
    hashes = [h for h in (old.integrity, new.integrity) if h and not h.startswith("git:")]
    if before != after:
        rule, drift, detail = PACKAGE, DriftClass.PRIVILEGE_GAIN, f"{before} → {after}"
    elif old.version == new.version and len(set(hashes)) == 2 and not is_local:
        rule, drift = REPUBLISHED, DriftClass.SUSPICIOUS_INJECTION
        detail = f"version {new.version} has other contents: {' → '.join(hashes)}"
    else:
        return
    yield Difference(RELEASE, CHANGED, "package", rule, rule.severity, drift, detail)


def _kind(before: str | None, after: str | None) -> str:
    return ADDED if before is None else REMOVED if after is None else CHANGED


def _dependencies(old: Package, new: Package) -> Iterator[Difference]:
    direct = old.dependencies.keys() | new.dependencies.keys()
    for name in sorted(direct):
        wanted = old.dependencies.get(name), new.dependencies.get(name)
        versions = old.resolved.get(name), new.resolved.get(name)
        if wanted[0] == wanted[1] and (versions[0] == versions[1] or None in versions):
            continue
        shown = [
            (text or "any version") + (f" ({version})" if version and version != text else "")
            for text, version in zip(wanted, versions, strict=True)
            if text is not None
        ]
        found = _dependency(name, _kind(*wanted), " → ".join(shown))
        if wanted[0] != wanted[1] and re.search(_ELSEWHERE, wanted[1] or ""):
            detail = f"{found.detail}; it is not the registry's package of that name"
            drift = DriftClass.PRIVILEGE_GAIN
            found = replace(found, severity=Severity.MEDIUM, drift=drift, detail=detail)
        yield found
    for name in sorted((old.resolved.keys() | new.resolved.keys()) - direct):
        versions = old.resolved.get(name), new.resolved.get(name)
        if versions[0] != versions[1]:
            found = _dependency(name, _kind(*versions), " → ".join(filter(None, versions)))
            doubt = _doubt(found.kind, old, new)
            yield replace(found, severity=Severity.INFO, indirect=True, doubt=doubt)


def _dependency(name: str, kind: str, detail: str) -> Difference:
    severity, drift = {
        ADDED: (Severity.LOW, DriftClass.ADDED),
        REMOVED: (Severity.INFO, DriftClass.REMOVED),
        CHANGED: (Severity.INFO, DriftClass.VERSION_BUMP),
    }[kind]
    return Difference(DEPENDENCIES, kind, name, DEPENDENCY, severity, drift, detail)


def _doubt(kind: str, old: Package, new: Package) -> str:
    return _PARTIAL if (kind == ADDED and old.gap) or (kind == REMOVED and new.gap) else ""


def _install_scripts(old: Package, new: Package) -> Iterator[Difference]:
    for name in sorted(old.install_scripts.keys() | new.install_scripts.keys()):
        before, after = old.install_scripts.get(name), new.install_scripts.get(name)
        if before == after:
            continue
        kind = _kind(before, after)
        yield Difference(
            INSTALL_SCRIPTS,
            kind,
            name,
            INSTALL_SCRIPT,
            Severity.INFO if kind == REMOVED else Severity.MEDIUM,
            DriftClass.REMOVED if kind == REMOVED else DriftClass.PRIVILEGE_GAIN,
            diff=(FieldDiff("", word_diff(before or "", after or "")),),
            doubt=_doubt(kind, old, new) if " " in name else "",
        )
