"""Open a folder, an archive, a git URL or a registry's package, running none of its code."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from frisk_core.model import Coverage, FriskError
from frisk_sandbox.project.folder import from_folder
from frisk_sandbox.project.model import START_CHECK, Project
from frisk_sandbox.project.registry import from_registry
from frisk_sandbox.scratch import scratch_folder
from frisk_sandbox.session import DEFAULT_FETCH_TIMEOUT
from frisk_system.runners import PackageSpec, parse_package

__all__ = ["START_CHECK", "PackageSpec", "Project", "open_project", "parse_package"]


@contextmanager
def open_project(
    text: str,
    *,
    timeout: float = DEFAULT_FETCH_TIMEOUT,
    progress: Callable[[str], None] = lambda message: None,
) -> Iterator[Project]:
    """Yield the project, whose temporary files last until exit. `timeout` is per download."""
    with scratch_folder() as scratch:
        try:
            project = _open(text, scratch, timeout, progress)
        except OSError as error:
            raise FriskError(
                f"Can't open the project: {error}. Check that it can be read, and that TMPDIR "
                "has free space."
            ) from error
        yield project


def _open(text: str, scratch: Path, timeout: float, progress: Callable[[str], None]) -> Project:
    notes: tuple[Coverage, ...] = ()
    if os.path.isdir(text):
        os.scandir(text).close()  # an unreadable folder is an error, not an empty project
        root, kind, integrity = Path(text).resolve(), "folder", None
    elif os.path.isfile(text):
        from frisk_sandbox.project.archive import digest, unpack

        root, notes = unpack(Path(text), scratch / "source")
        kind, integrity = "archive", digest(Path(text))
    elif re.match(r"[A-Za-z][\w+.-]*(://|::)|\w[\w.-]*@[\w.-]+:", text):
        from frisk_sandbox.project.git import check_out

        root, commit, notes = check_out(text, scratch, timeout=timeout, progress=progress)
        kind, integrity = "git", f"git:{commit}"
    else:
        return from_registry(parse_package(text), scratch, timeout=timeout, progress=progress)
    project = from_folder(root, kind, scratch, timeout=timeout, progress=progress)
    target = replace(project.target, integrity=integrity)
    return replace(project, target=target, coverage=(*notes, *project.coverage))
