"""Give tools what they need to get going: a Git repository with commits, and a SQLite file."""

from __future__ import annotations

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from frisk_core.model import FriskError
from frisk_sandbox.detonation.stage import Stage
from frisk_sandbox.mounts.edits import with_mounts
from frisk_sandbox.plan import LaunchPlan, Mode, Mount
from frisk_system.git import Git

DATABASE = "orders.db"
_TABLES = """
    CREATE TABLE orders (id INTEGER PRIMARY KEY, name TEXT);
    INSERT INTO orders (name) VALUES ('January'), ('February');
"""
_AUTHOR = {"NAME": "Sample", "EMAIL": "sample@example.test", "DATE": "2025-03-04T10:30:00Z"}
_GIT_ENV = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{who}_{key}": _AUTHOR[key] for who in ("AUTHOR", "COMMITTER") for key in _AUTHOR},
}


def add(plan: LaunchPlan, stage: Stage, scratch: Path) -> LaunchPlan:
    """Add both to the samples. Each of the server's folders that has no repository gets one."""
    samples = next(mount.source for mount in plan.mounts if mount.target == stage.samples)
    with closing(sqlite3.connect(samples / DATABASE)) as database:
        database.executescript(_TABLES)
    try:
        git = Git(samples, bare=False)
        for name in ("README.md", "notes.txt"):
            git.run("add", name, env=_GIT_ENV)
            git.run("commit", "--quiet", "--message", f"Add {name}", env=_GIT_ENV)
    except FriskError:
        return plan  # Without git, no tool has a use for a repository.
    for number, folder in enumerate(dict.fromkeys((plan.cwd, *stage.named))):
        if stage.can_mount(folder / ".git") and not os.path.lexists(folder / ".git"):
            copy = shutil.copytree(samples / ".git", scratch / f"git{number}")
            plan = with_mounts(plan, [Mount(copy, folder / ".git", Mode.WRITABLE)])
    return plan
