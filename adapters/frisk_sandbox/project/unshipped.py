"""Tell which of a checkout's files are tests that neither ship nor run with the server."""

from __future__ import annotations

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from frisk_sandbox.project.manifests import Files, listed
from frisk_sandbox.project.model import Project
from frisk_system import local_code
from frisk_system.runners import NPM

_TEST_FOLDER = r"(?i)_*(?:tests?|specs?|fixtures?|e2e|test[_-]?(?:data|fixtures?))_*"


def unshipped_tests(project: Project, paths: Iterable[str]) -> set[str]:
    """Return those of `paths`. If frisk can't tell what the server loads, it returns none."""
    if project.kind not in ("folder", "git") or not project.command:
        return set()
    files = Files(project.root)
    tests = {
        path
        for path in paths
        if any(re.fullmatch(_TEST_FOLDER, part) for part in PurePosixPath(path).parts[:-1])
        and not _ships(path, files, project.ecosystem)
    }
    scripts = (("sh", "-c", line) for line in project.install_scripts.values())
    for command in (project.command, *scripts) if tests else ():
        loaded = local_code.loaded_by(command, project.root)
        tests = {path for path in tests if project.root / path not in loaded}
    return tests


def _ships(path: str, files: Files, ecosystem: str | None) -> bool:
    if ecosystem != NPM:
        # A wheel takes the package's own folder, and not the tests beside it.
        return not (files.has("pyproject.toml") and re.fullmatch(_TEST_FOLDER, path.split("/")[0]))
    places = [path, *map(str, PurePosixPath(path).parents)]

    def matches(pattern: str) -> bool:
        return any(fnmatchcase(place, pattern.removeprefix("./").strip("/")) for place in places)

    if "files" in (manifest := files.json("package.json")):
        wanted = list(map(str, listed(manifest["files"])))
        # A pattern with braces may stand for anything.
        is_wanted = any(matches(one) or "{" in one or one.startswith("**") for one in wanted)
        return is_wanted and not any(matches(one[1:]) for one in wanted if one.startswith("!"))
    ignored = files.text(".npmignore").split()
    return not any(map(matches, ignored)) or any(one.startswith("!") for one in ignored)
