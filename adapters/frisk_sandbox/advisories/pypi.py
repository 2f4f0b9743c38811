"""`pip-audit`, on exact versions, with pip switched off so that nothing is installed or built."""

from __future__ import annotations

import importlib.util
import json
import os
import re
import sys
from pathlib import Path
from typing import Any

from packaging.version import InvalidVersion, Version

from frisk_core.model import FriskError, Observation, Seen
from frisk_sandbox.advisories.answer import AuditOutput, reading
from frisk_sandbox.fetch.tools import Download
from frisk_sandbox.project.dependencies import Releases
from frisk_system.programs import quote, search_path

NAME = "pip-audit"
_FLAGS = (
    *("--no-deps", "--disable-pip", "--progress-spinner=off", "--cache-dir=cache"),
    *("--format=json", "--desc=on", "--aliases=on", "--output=answer.json"),
)


def is_release(name: str, version: str) -> bool:
    try:
        Version(version)
    except InvalidVersion:
        return False
    return re.fullmatch(r"[a-z0-9]([a-z0-9-]*[a-z0-9])? \S+", f"{name} {version}") is not None


def ask(releases: Releases, folder: Path, download: Download) -> AuditOutput:
    if importlib.util.find_spec("pip_audit") is None:
        raise FriskError("pip-audit is not installed. Reinstall frisk, which depends on it.")
    answer = AuditOutput([], set())
    while releases:
        # pip-audit refuses two versions of one name, which a multi-platform lock can hold.
        batch = dict(releases)
        releases = [(name, version) for name, version in releases if batch[name] != version]
        text = _run(batch, folder, download)
        with reading(NAME):
            for entry in json.loads(text)["dependencies"]:
                if "skip_reason" not in entry:
                    name, version = entry["name"], batch[entry["name"]]
                    answer.seen.extend(_seen(name, version, flaw) for flaw in entry["vulns"])
                    answer.checked.add((name, version))
    return answer


def _run(batch: dict[str, str], folder: Path, download: Download) -> str:
    (folder / "wanted.txt").write_text("".join(f"{n}=={v}\n" for n, v in batch.items()))
    output = folder / "answer.json"
    output.unlink(missing_ok=True)
    argv = [sys.executable, "-P", "-m", "pip_audit", "--requirement=wanted.txt", *_FLAGS]
    result = download.run("Looking up", argv, folder, {**os.environ, "PATH": search_path()})
    if result.returncode not in (0, 1) or not output.exists():
        said = quote(result.stderr.strip().rpartition("\n")[2])
        raise FriskError(f"{NAME} failed: {said} Check the connection.")
    return output.read_text("utf-8", "replace")


def _seen(name: str, version: str, flaw: dict[str, Any]) -> Observation:
    later = [fix for fix in map(Version, flaw["fix_versions"]) if fix > Version(version)]
    data = {
        "versions": [version],
        "ids": [str(flaw["id"]), *sorted(map(str, flaw.get("aliases", ())))],
        "summary": str(flaw.get("description", "")),
        "fixed": str(min(later, default="")),
    }
    return Observation(Seen.ADVISORY, name, data=data)
