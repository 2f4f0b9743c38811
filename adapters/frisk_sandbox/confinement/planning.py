"""Plan what a confined server sees: the user's real folders, and those that it keeps."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from frisk_core.lock.permissions import Permissions
from frisk_core.model import FriskError
from frisk_sandbox.backends.base import Backend
from frisk_sandbox.confinement import folders, storage
from frisk_sandbox.fetch import launch
from frisk_sandbox.mounts import private
from frisk_sandbox.mounts.edits import holder, unused, with_mounts
from frisk_sandbox.mounts.programs import words_of
from frisk_sandbox.plan import LaunchPlan, Limits, Mode, Mount
from frisk_sandbox.planner import build_plan
from frisk_sandbox.start import Start
from frisk_system.data_paths import data_folders
from frisk_system.files import without_home

# Real work needs more room than a scan does.
LIMITS = Limits(data_bytes=64 << 30, file_bytes=1 << 40, open_files=65_536, processes=4_096)
_MOST_CERTIFICATE_BYTES = 4 << 20


class NeedsFolder(FriskError):
    """The launch keeps data in a folder that has not been allowed."""

    def __init__(self, folder: Path) -> None:
        super().__init__(f"it keeps data in {without_home(str(folder))}, and may not write there")
        self.folder = folder


@dataclass(frozen=True, slots=True)
class Grant:
    """What a server is given."""

    permissions: Permissions
    # The folder in which it keeps things between runs.
    store: Path
    # More paths that it may read.
    mounts: Sequence[Path] = ()
    # frisk's own files and folders, which no server may change.
    guarded: Sequence[Path] = ()


def plan_for(start: Start, grant: Grant, backend: Backend, warnings: list[str]) -> LaunchPlan:
    package = start.fetched.tree.root if start.fetched else None
    readable, hidden = _named_in_variables(start.env, grant)
    warnings += (f"{name} names a file that may hold secrets; --mount shows it" for name in hidden)
    plan = build_plan(
        start.argv,
        backend=backend,
        home=grant.store / "home",
        env=start.env,
        cwd=start.cwd,
        local=start.local,
        extra_mounts=[*readable, *grant.mounts],
        package_dir=package,
    )
    plan = _with_own_folders(replace(plan, limits=LIMITS), start, grant)
    words = list(words_of(start.argv))
    named = (start.cwd / os.path.expanduser(word) for word in (*words, *grant.permissions.folders))
    opened = sorted({path.resolve() for path in named if os.path.isdir(path)})
    opened = [path for path in opened if not (package and path.is_relative_to(package))]
    opened = [path for path in opened if set(opened).isdisjoint(path.parents)]
    for folder in data_folders(start.argv, start.env, start.cwd):
        if not any(map(folder.is_relative_to, opened)):
            raise NeedsFolder(folder)
    warnings += (note for note in plan.notes if not any(str(path) in note for path in opened))
    home, real_home = Path(plan.env["HOME"]), Path.home().resolve()
    shown = {path.resolve() for path in (*readable, *grant.mounts)}
    for folder in opened:
        mounts = [
            m
            for m in folders.writable(folder, grant.guarded, warnings)
            if m.source not in shown or m.mode is not Mode.MASKED
        ]
        outside = tuple(m for m in plan.mounts if not m.target.is_relative_to(folder))
        links = {link: to for link, to in plan.links.items() if not link.is_relative_to(folder)}
        plan = with_mounts(replace(plan, mounts=outside, links=links), mounts)
        if folder.is_relative_to(real_home):
            # The server may look for it below `~`.
            plan = with_mounts(
                plan, [replace(m, target=home / m.target.relative_to(real_home)) for m in mounts]
            )
        if (folder / ".git").exists():
            _add_git_identity(grant.store / "home")
    around = holder(plan, plan.cwd)
    if around and around.mode is not Mode.EMPTY:
        return plan
    # What it writes to a working folder that is only made up must not vanish.
    if any(not w.startswith(("/", "~")) and os.path.lexists(start.cwd / w) for w in words):
        return with_mounts(
            plan,
            [Mount(plan.cwd, plan.cwd, Mode.MASKED)]
            if around and around.target == plan.cwd
            else [],
        )
    return replace(plan, cwd=home)


def _with_own_folders(plan: LaunchPlan, start: Start, grant: Grant) -> LaunchPlan:
    """Show the package read-only, but for a lasting copy of the server's own folders in it."""
    if not (fetched := start.fetched):
        return plan
    root = fetched.tree.root
    # The path is the same for every version, in case the server has stored it.
    shown = unused(Path("/cache")) / "package"
    plan = launch.show_at(plan, fetched, Mount(root, shown, is_package=True))
    for source in storage.own_folders(fetched) if start.target.package else ():
        copy = grant.store / "package" / source.name
        is_first = not copy.exists() and fetched.tree.manifest.python is None
        storage.keep_copy(
            source, copy, storage.npx_folders(fetched.package.name) if is_first else []
        )
        plan = with_mounts(plan, [Mount(copy, shown / source.relative_to(root), Mode.WRITABLE)])
    return plan


def _named_in_variables(env: Mapping[str, str], grant: Grant) -> tuple[list[Path], list[str]]:
    """Return the files that the variables name, and the variables whose files stay hidden."""
    readable, hidden = [], []
    for name, text in env.items():
        if text.startswith("/") and "\0" not in text and os.path.isfile(text):
            path = Path(text).resolve()
            is_private = private.is_secret(path) or private.PrivateFolders().is_settings(path)
            if _is_certificate(path) or not (is_private or path.is_relative_to("/etc")):
                readable.append(Path(text))
            elif path not in grant.mounts:
                hidden.append(name)
    return readable, hidden


def _is_certificate(path: Path) -> bool:
    is_readable = os.access(path, os.R_OK) and path.stat().st_size < _MOST_CERTIFICATE_BYTES
    text = path.read_bytes() if is_readable else b""
    return b"BEGIN CERTIFICATE" in text and b"PRIVATE KEY" not in text


def _add_git_identity(home: Path) -> None:
    """Give the private home the user's name and address, so that commits are theirs."""
    if os.path.lexists(home / ".gitconfig"):
        return
    with suppress(OSError):
        command = [
            "git",
            "config",
            "--global",
            "--includes",
            "--get-regexp",
            r"^user\.(name|email)$",
        ]
        said = subprocess.run(command, capture_output=True, text=True, check=False, cwd="/").stdout
        pairs = (line.removeprefix("user.").partition(" ")[::2] for line in said.splitlines())
        lines = (f"\t{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in pairs)
        storage.add_file(home, ".gitconfig", "[user]\n" + "".join(lines))
