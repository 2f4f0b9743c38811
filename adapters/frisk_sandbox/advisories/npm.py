"""`npm audit`, on a lock that holds nothing but names and versions."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from semantic_version import NpmSpec, Version  # type: ignore[import-untyped]

from frisk_core.model import FriskError, Observation, Seen
from frisk_sandbox.advisories.answer import AuditOutput, reading
from frisk_sandbox.fetch.npm import run_npm
from frisk_sandbox.fetch.tools import Download
from frisk_sandbox.project.dependencies import NPM_NAME, NPM_VERSION, Releases
from frisk_system.programs import quote, search_path

NAME = "npm audit"
# With `offline` set, npm skips the registry and reports no vulnerabilities.
_FLAGS = ("--json", "--audit", "--no-offline", "--package-lock-only", "--include=prod")


def is_release(name: str, version: str) -> bool:
    return re.fullmatch(f"{NPM_NAME} {NPM_VERSION}", f"{name} {version}", re.ASCII) is not None


def ask(releases: Releases, folder: Path, download: Download) -> AuditOutput:
    if shutil.which("npm", path=search_path()) is None:
        raise FriskError("npm is not on PATH. Install Node.js, which includes it.")
    places = _write_lock(releases, folder)
    result = run_npm("Looking up", "audit", list(_FLAGS), folder, download)
    with reading(NAME):
        report = json.loads(result.stdout)
        if "vulnerabilities" not in report:
            said = report.get("message") or report["error"]["summary"]
            raise FriskError(
                f"{NAME} failed: {quote(said)} Check that it works with your registry."
            )
        if not re.search(r"POST 200 \S*/security/", result.stderr):
            raise FriskError(f"{NAME} did not ask the registry. Check your npm settings.")
        found = report["vulnerabilities"].values()
        return AuditOutput(
            [seen for entry in found for seen in _seen(entry, places)], set(releases)
        )


def _write_lock(releases: Releases, folder: Path) -> dict[str, tuple[str, str]]:
    """Write a lock with each release under an alias, so that one name can have two versions."""
    aliases = {f"p{number}": release for number, release in enumerate(releases)}
    root = {"dependencies": {alias: f"npm:{n}@{v}" for alias, (n, v) in aliases.items()}}
    places = {f"node_modules/{alias}": release for alias, release in aliases.items()}
    packages = {place: {"name": n, "version": v} for place, (n, v) in places.items()}
    lock = {"lockfileVersion": 3, "packages": {"": root, **packages}}
    (folder / "package.json").write_text(json.dumps(root))
    (folder / "package-lock.json").write_text(json.dumps(lock))
    return places


def _seen(entry: dict[str, Any], places: dict[str, tuple[str, str]]) -> Iterator[Observation]:
    affected = sorted(places[place] for place in entry["nodes"])
    # A string in `via` only names a dependency, which has an entry of its own.
    for advisory in (via for via in entry["via"] if not isinstance(via, str)):
        named = re.search(r"GHSA(-\w{4}){3}", advisory.get("url") or "")
        fixed = re.search(rf"< ?({NPM_VERSION})$", advisory["range"])
        data = {
            "versions": [
                version for _, version in affected if _may_be_in(version, advisory["range"])
            ],
            "ids": [named[0] if named else f"npm-{advisory['source']}"],
            "summary": str(advisory.get("title") or ""),
            "rating": str(advisory.get("severity") or ""),
            "weaknesses": [str(cwe) for cwe in advisory.get("cwe") or ()],
            "fixed": fixed[1] if fixed else _offered_fix(entry),
        }
        if data["versions"]:
            yield Observation(Seen.ADVISORY, affected[0][0], data=data)


def _may_be_in(version: str, versions: str) -> bool:
    """npm names each version that has any advisory. Unlike NpmSpec, it counts pre-releases."""
    try:
        parsed = Version(version)
        return bool(parsed.prerelease) or parsed in NpmSpec(versions)
    except ValueError:
        return True


def _offered_fix(entry: dict[str, Any]) -> str:
    fix = entry.get("fixAvailable")
    return str(fix["version"]) if isinstance(fix, dict) else ""
