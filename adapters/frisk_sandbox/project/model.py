"""The Project type, which describes a server's code, and the size limits on opening one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from frisk_core.model import Coverage, Status, Target
from frisk_sandbox.plan import Mount

ARCHIVE_BYTES = 500_000_000
UNPACKED_BYTES = 1_000_000_000
ENTRIES = 100_000
PATH_DEPTH = 64
PATH_CHARS = 1_000
# The highest compression ratio allowed once 20 MB is unpacked. Source code's is about 5.
RATIO = 200
RATIO_FREE_BYTES = 20_000_000
# A package.json, pyproject.toml or lock.
MANIFEST_BYTES = 50_000_000


START_CHECK = "start-command"
_OR = " || "


@dataclass(frozen=True, slots=True)
class Project:
    # The project's own files. Any node_modules or virtual environment in it is not its own.
    root: Path
    kind: str  # folder, archive, git, npm or pypi
    ecosystem: str | None
    target: Target
    # What to hand to `open_session`. With no command, `coverage` says why under START_CHECK.
    cwd: Path
    command: tuple[str, ...] | None = None
    mounts: tuple[Mount, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    # Each direct dependency that it needs to run, and the range that it declares.
    dependencies: Mapping[str, str] = field(default_factory=dict)
    # Each package in the tree, itself too if it came from a registry, and its exact version.
    # npm can install several versions of one name, which read "1.0.0 || 2.0.0".
    resolved: Mapping[str, str] = field(default_factory=dict)
    # Why `resolved` lacks some of the tree, if it does.
    unresolved: str = ""
    # The node_modules or site-packages folder that holds the dependencies.
    installed: Path | None = None
    # Its install scripts: npm event -> command line, or Python file -> SHA-256 digest.
    install_scripts: Mapping[str, str] = field(default_factory=dict)
    coverage: tuple[Coverage, ...] = ()

    @property
    def releases(self) -> list[tuple[str, str]]:
        """`resolved` as (name, version) pairs."""
        return [(name, v) for name, text in self.resolved.items() for v in text.split(_OR)]


def by_name(releases: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The inverse of `Project.releases`."""
    versions: dict[str, list[str]] = {}
    for name, version in sorted(set(releases)):
        versions.setdefault(name, []).append(version)
    return {name: _OR.join(found) for name, found in versions.items()}


def no_command(reason: object) -> Coverage:
    return Coverage(START_CHECK, Status.SKIPPED, str(reason))
