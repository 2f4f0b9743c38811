"""Collect the data about a server that the core judges. Errors are recorded as failed coverage.

Nothing here prints or keeps state, so several servers can be gathered at once.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from frisk_core.ingest import parse
from frisk_core.lock import NOT_STARTED, gaps, is_complete
from frisk_core.model import (
    Coverage,
    FriskError,
    Inventory,
    Observation,
    Seen,
    Status,
    Target,
)
from frisk_core.secrets import masking
from frisk_mcp import failures, targets
from frisk_mcp.server_evidence import ServerEvidence
from frisk_mcp.servers import (
    NO_SANDBOX,
    ConfigEntry,
    Launch,
    LocalServer,
    RemoteServer,
    SavedListing,
    Server,
    Skill,
    with_options,
)
from frisk_system import files
from frisk_system.crashes import describe_crash
from frisk_system.files import without_home

if TYPE_CHECKING:
    from frisk_sandbox.session import Session

_STDOUT_CHARS = 2_000


def mask_coverage(found: ServerEvidence) -> None:
    """Mask secrets in the coverage, and append the server's stderr tail to the first failure."""
    secrets = masking.secrets_of(found.observations)

    def safe(text: str) -> str:
        return files.without_home(masking.mask(text, secrets))

    # Masked before it is cut, so that the cut can't leave half a secret.
    last_words = _about_gaps(found.inventory)
    if found.failed:
        printed = (s for s in found.observations if (s.kind, s.subject) == (Seen.OUTPUT, "stdout"))
        stdout = "".join(masking.value_text(seen)[:_STDOUT_CHARS] for seen in printed)
        reasons = "\n".join(entry.reason for entry in found.inventory.coverage)
        signs = f"{stdout}\n{reasons}" if found.unreached and found.target.sandbox else ""
        last_words += failures.last_words(safe(found.stderr_tail), signs, found.wanted)
    coverage = []
    for entry in found.inventory.coverage:
        reason = safe(entry.reason)
        if last_words and entry.status is Status.FAILED:
            reason, last_words = "\n".join([reason, *last_words]), []
        coverage.append(replace(entry, reason=reason))
    found.inventory = replace(found.inventory, coverage=tuple(coverage))


def _about_gaps(inventory: Inventory) -> list[str]:
    flags = " ".join(f"--accept-gap {name}" for name in sorted(gaps.gaps_in(inventory.coverage)))
    if flags and any(inventory.definitions()) and is_complete(gaps.accept(inventory, gaps.LISTS)):
        return [f"To approve the rest, run `frisk approve {flags}` on the same target."]
    return []


_S = TypeVar("_S", bound="Session")
# A callback that runs a local server and fills in its evidence. The default only lists it.
Visit = Callable[[LocalServer, ServerEvidence, Callable[[str], None]], None]


def collect(
    server: Server, progress: Callable[[str], None], visit: Visit | None = None
) -> ServerEvidence:
    return _collect(server, ServerEvidence.before_contact(server), progress, visit)


def collect_entry(
    entry: ConfigEntry, progress: Callable[[str], None], visit: Visit | None = None
) -> ServerEvidence:
    """Collect evidence for a config's server, including observations about the config itself."""
    if entry.server is None:
        found = ServerEvidence(Target(), entry.name, observations=entry.observations)
        found.note(Coverage("config", Status.FAILED, entry.problem or entry.skipped))
        mask_coverage(found)
        return found
    found = ServerEvidence.before_contact(entry.server)
    found.observations += entry.observations
    _collect(entry.server, found, progress, visit)
    found.note(*entry.coverage)
    return found


def from_launch(
    launch: Launch, name: str, observations: tuple[Observation, ...] = ()
) -> ServerEvidence:
    """Return what is known of a server from its launch alone."""
    found = ServerEvidence(targets.describe_launch(launch), name, observations=observations)
    found.note(NOT_STARTED)
    try:
        found.target = targets.with_package(targets.with_code(found.target, launch), launch)
    except FriskError as error:
        found.note(Coverage("launch", Status.FAILED, without_home(str(error))))
    return found


def _collect(
    server: Server, found: ServerEvidence, progress: Callable[[str], None], visit: Visit | None
) -> ServerEvidence:
    try:
        if isinstance(server, SavedListing):
            phase = "input"
            progress("Reading the listing")
            found.inventory = parse(files.read(server.path))
        elif isinstance(server, Skill):
            phase = "input"
            _collect_skill(server, found, progress)
        elif isinstance(server, RemoteServer):
            phase = "connect"
            _add_code(server, found)
            _collect_remote(server, found, progress)
        else:
            phase = "launch"
            _add_code(server, found)
            (visit or _collect_local)(server, found, progress)
    except FriskError as error:
        found.note(Coverage(phase, Status.FAILED, str(error)))
    except Exception as crash:
        if os.environ.get("FRISK_DEBUG"):
            raise
        found.note(Coverage(phase, Status.FAILED, describe_crash(crash)))
    mask_coverage(found)
    progress("Judging what was seen")
    return found


def _collect_skill(skill: Skill, found: ServerEvidence, progress: Callable[[str], None]) -> None:
    from frisk_mcp.skills import reading

    def list_server(entry: ConfigEntry) -> None:
        if skill.options is None:
            found.note(NOT_STARTED)
            return
        ran = collect_entry(with_options(entry, skill.options), progress)
        found.inventory = ran.inventory
        found.observations += ran.observations
        found.target = replace(found.target, sandbox=ran.target.sandbox)

    progress("Reading the files")
    reading.read(skill, found, list_server)


def _add_code(server: LocalServer | RemoteServer, found: ServerEvidence) -> None:
    if server.launch:
        found.launch = server.launch
        found.target = targets.with_code(found.target, server.launch)


def _collect_remote(
    server: RemoteServer, found: ServerEvidence, progress: Callable[[str], None]
) -> None:
    progress(f"Listing {found.target.url or found.name}")
    from frisk_client import list_remote
    from frisk_mcp.logins import origin_for

    origin = origin_for(server)
    try:
        found.keep(list_remote(origin, transport=server.transport, timeout=server.timeout))
    finally:
        found.observations += origin.login_secrets()
    if server.bridge:
        reason = f"{server.bridge} was not run: the URL that it relays to was scanned in its place"
        found.note(Coverage("package", Status.SKIPPED, reason))


def _collect_local(
    server: LocalServer, found: ServerEvidence, progress: Callable[[str], None]
) -> None:
    from frisk_client import list_stdio
    from frisk_mcp.first_listing import list_server
    from frisk_sandbox.session import open_session

    with sandboxed(open_session, server, found, progress) as session:
        if server.hosts:
            session.add_egress_gate(server.hosts)
        progress(f"Listing {found.name}")
        list_server(session, partial(list_stdio, session.spawn), server.timeout, found)
    if server.backend == NO_SANDBOX:
        reason = "--no-sandbox: the server could reach the network and your real files"
        found.note(Coverage("sandbox", Status.SKIPPED, reason))


@contextmanager
def sandboxed(
    open_sandbox: Callable[..., AbstractContextManager[_S]],
    server: LocalServer,
    found: ServerEvidence,
    progress: Callable[[str], None],
) -> Iterator[_S]:
    """Open the server's sandbox, and add its observations to `found` even after an error."""
    from frisk_sandbox.decoys.variables import named_in_error

    progress("Preparing the sandbox")
    with open_sandbox(
        server.argv,
        env=server.env,
        decoy_env=server.decoy_env,
        # The user's mounts are relative to where frisk runs, not to the server's folder.
        mounts=[
            mount.expanduser().absolute() if server.cwd and isinstance(mount, Path) else mount
            for mount in server.mounts
        ],
        cwd=server.cwd,
        backend=server.backend,
        image=server.image,
        fetch_timeout=server.fetch_timeout,
        progress=progress,
    ) as session:
        known = found.target
        found.target = replace(
            session.target,
            command=known.command,
            settings=known.settings,
            hidden=known.hidden,
            code=known.code,
        )
        try:
            yield session
        finally:
            # A config's plain settings are no secrets, so they stay readable in the report.
            found.observations += tuple(
                seen
                for seen in session.observations()
                if seen.kind is not Seen.SECRET_GIVEN or seen.subject not in server.settings
            )
            found.note(*session.coverage())
    if found.failed:
        asked = named_in_error(
            masking.mask(found.stderr_tail, masking.secrets_of(found.observations))
        )
        found.wanted = tuple(name for name in asked if name not in server.env)
