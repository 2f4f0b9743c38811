"""Stand in for an approved server, and hold it to its approval while a client uses it."""

from __future__ import annotations

import hashlib
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import frisk_core
from frisk_core.guard import Guard
from frisk_core.lock import LockEntry, launch
from frisk_core.lock.permissions import Permissions
from frisk_core.model import FriskError, Observation, Policy, Seen, Target
from frisk_mcp import lock_file, targets
from frisk_mcp.runs import peers
from frisk_mcp.runs.approval import NotApproved, approve_command, find_entry
from frisk_mcp.runs.call_log import CallLog
from frisk_mcp.runs.notices import Notices
from frisk_mcp.runs.relay import Peer, Relay
from frisk_mcp.servers import (
    DEFAULT_FETCH_TIMEOUT,
    RemoteServer,
    Server,
    ServerOptions,
    Transport,
    command_for,
    is_url,
    server_for,
)
from frisk_system import files

if TYPE_CHECKING:
    from frisk_client.origin import Origin


@dataclass(frozen=True, slots=True)
class RunOptions:
    """Each is the option of `frisk run` with the same name."""

    lock: Path
    history: Path
    name: str = ""
    # The variables that were passed, or for a URL the headers.
    given: Mapping[str, str] = field(default_factory=dict, repr=False)
    # What is allowed for this launch, besides what the lock allows.
    allowed: Permissions = field(default_factory=Permissions)
    mounts: Sequence[Path] = ()
    backend: str | None = None
    policy: Policy = field(default_factory=Policy)
    token: str = field(default="", repr=False)
    transport: Transport = "auto"


def run(
    target: Sequence[str],
    options: RunOptions,
    client: tuple[int, int],
    say: Callable[[str], None],
    on_stderr: Callable[[str], None],
) -> str:
    """Serve the client on two descriptors. Return what went wrong, or "" if the client left."""
    words = tuple(target) if is_url(target[0]) else command_for(tuple(target))
    lock = lock_file.load_lock(options.lock)
    name, env = find_entry(
        lock, options.lock, options.name, words, options.given, lock_file.today()
    )
    if is_url(words[0]):
        server: Server = RemoteServer(words[0], options.token, options.transport, headers=env)
    else:
        server = server_for(words, ServerOptions(env=env, transport=options.transport))
    secrets = list(targets.given_secrets(server))
    if isinstance(server, RemoteServer):
        from frisk_mcp.logins import origin_for

        origin = origin_for(server)
        secrets += (Observation(Seen.SECRET_GIVEN, "secret", value=one) for one in origin.secrets)
    log, entry = CallLog(options.history), lock.servers[name]
    guard = Guard(lock, name, policy=options.policy, secrets=secrets, is_released=log.is_released)
    notices = Notices(name, options.lock, log, secrets, say, guard.tell_user)
    if isinstance(server, RemoteServer):
        opened = _bridged(origin, server.transport, entry, guard)
    else:
        opened = _started(words, env, name, entry, options, notices, on_stderr)
    with opened as peer:
        return Relay(guard, peer, client, notices.record).run()


@contextmanager
def _bridged(origin: Origin, transport: str, entry: LockEntry, guard: Guard) -> Iterator[Peer]:
    from frisk_client.bridge import Bridge
    from frisk_client.transport import ServerError

    tools = (record for record in entry.records if isinstance(record.data, dict))
    schemas = {record.item: record.data.get("inputSchema") for record in tools}
    try:
        bridge = Bridge(
            origin, transport, lambda tool: schemas.get(f"tool:{tool}"), guard.is_waiting_for
        )
    except ServerError as error:
        raise FriskError(f"{error}.") from error
    with closing(bridge):
        yield peers.Remote(bridge)


@contextmanager
def _started(
    words: Sequence[str],
    env: Mapping[str, str],
    name: str,
    entry: LockEntry,
    options: RunOptions,
    notices: Notices,
    on_stderr: Callable[[str], None],
) -> Iterator[Peer]:
    from frisk_sandbox import confinement
    from frisk_sandbox.confinement.planning import Grant, NeedsFolder

    start = confinement.resolve(words, env, entry.target, options.backend, DEFAULT_FETCH_TIMEOUT)
    for difference in launch.differences(entry.target, start.target):
        raise NotApproved(
            f"{name} was not started: {difference.reason or 'its package has another version'}.\n"
            f"To review and approve it, run: {approve_command(options.lock, name, words, env)}"
        )
    permissions = entry.permissions.plus(options.allowed)
    store = _store(name, entry.target, options.lock)
    grant = Grant(permissions, store, options.mounts, _frisks_own(options))
    try:
        with confinement.started(
            start, grant, options.backend, notices.blocked, notices.touched
        ) as running:
            for warning in running.warnings:
                notices.say(f"warning: {warning}")
            yield peers.Local(running, lambda line: on_stderr(notices.masked(line)))
    except NeedsFolder as error:
        command = notices.approve_command("--allow-folder", str(error.folder))
        raise NotApproved(
            f"{name} was not started: {error}.\nTo allow that, run: {command}"
        ) from None


def _store(name: str, target: Target, lock_path: Path) -> Path:
    """Return a folder that is the same for every version of a server, and no other's."""
    source = (
        f"{target.ecosystem}:{target.package}" if target.package else os.path.realpath(lock_path)
    )
    digest = hashlib.sha256(ascii([name, source]).encode()).hexdigest()[:12]
    label = re.sub(r"[^\w-]+", "-", name, flags=re.ASCII).strip("-")[-40:]
    return files.data_folder().resolve() / "servers" / f"{label}-{digest}"


def _frisks_own(options: RunOptions) -> list[Path]:
    """Return the files and folders through which a server could gain more than it was given."""
    code = [Path(sys.prefix), Path(frisk_core.__file__).parent, Path(__file__).parents[2]]
    policy = [Path(options.policy.file).expanduser()] if options.policy.file else []
    data = [files.data_folder(), files.cache_folder(), CallLog(options.history).folder]
    return [path.resolve() for path in (options.lock, *policy, *data, *code)]
