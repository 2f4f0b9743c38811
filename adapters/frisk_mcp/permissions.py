"""Work out which hosts and folders a server is to be allowed, and put them in the lock."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from frisk_core.lock import Lock, LockEntry
from frisk_core.lock.permissions import Permissions
from frisk_core.model import FriskError
from frisk_mcp import lock_file
from frisk_mcp.servers import Launch
from frisk_system.data_paths import data_folders
from frisk_system.files import without_home


def asked_for(hosts: Iterable[str], folders: Iterable[str]) -> Permissions:
    """Return the permissions that the user typed. Raise if a folder can't be given to a server."""
    for folder in folders:
        if reason := _why_not(Path(folder)):
            raise FriskError(f"{folder} can't be allowed: {reason}. Name a folder inside it.")
    return Permissions.of(hosts, map(without_home, folders))


def to_add(entry: LockEntry | None, launch: Launch | None, asked: Permissions) -> Permissions:
    """Return what approving would newly allow: what was typed, proposed, or named in the launch."""
    wanted = asked.plus(entry.proposed) if entry else asked
    if launch and not launch.url:
        folder = launch.folder.resolve()
        named = [(folder / word).resolve() for word in launch.expanded[1:] if word]
        places = [
            f"./{one.relative_to(folder)}".removesuffix("/.")
            if one.is_relative_to(folder) and not Path.home().is_relative_to(folder)
            else without_home(str(one))
            for one in data_folders(launch.expanded, launch.env, folder)
            if not _why_not(one) and not any(map(one.is_relative_to, named))
        ]
        wanted = wanted.plus(Permissions.of((), places))
    return wanted.minus(entry.permissions) if entry else wanted


def with_added(lock: Lock, name: str, added: Permissions) -> Lock:
    entry = lock.servers[name]
    granted = entry.permissions.plus(added)
    return lock.with_changes(name, permissions=granted, proposed=entry.proposed.minus(granted))


def entry_named(lock: Lock, name: str) -> LockEntry:
    if name not in lock.servers:
        known = ", ".join(lock.servers) or "none"
        raise FriskError(f"the lock has no server {name!r}. It has: {known}.")
    return lock.servers[name]


def add_to_entry(path: Path, name: str, added: Permissions) -> None:
    def change(lock: Lock) -> Lock:
        entry_named(lock, name)
        return with_added(lock, name, added)

    lock_file.update_lock(path, change)


def _why_not(folder: Path) -> str:
    from frisk_sandbox.confinement.folders import why_not

    return why_not(folder, ())
