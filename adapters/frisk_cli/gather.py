"""Turn a server into plain data for the core. A failure is data too, so it gets a report.

Nothing here prints or keeps state, so several servers can be gathered at once.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeVar

from frisk_cli import console, files, identity, launches
from frisk_cli.paths import without_home
from frisk_cli.reasons import make_reasons_safe
from frisk_cli.servers import NO_SANDBOX, Launch, LocalServer, RemoteServer, SavedListing, Server
from frisk_core import masking
from frisk_core.engine import scan
from frisk_core.ingest import dump_listing, parse
from frisk_core.lock import NOT_STARTED, Lock, is_complete
from frisk_core.model import (
    Coverage,
    FriskError,
    Inventory,
    Observation,
    Policy,
    Seen,
    Status,
    Target,
)

if TYPE_CHECKING:
    from frisk_cli.configs import Entry
    from frisk_client import Listing
    from frisk_core.contents import Package
    from frisk_core.report import Report

# Servers tend to name one missing variable a start.
_MAX_STARTS = 8
_MIN_RESTART_SECONDS = 0.5


@dataclass(slots=True)
class Gathered:
    """What is known of one server. It is filled in step by step, so a failure loses nothing."""

    target: Target
    given_name: str = ""
    inventory: Inventory = Inventory()  # noqa: RUF009 (frozen)
    observations: tuple[Observation, ...] = ()
    stderr_tail: str = field(default="", repr=False)
    # Variables that a server which would not start went on asking for.
    wanted: tuple[str, ...] = ()
    package: Package | None = None

    @classmethod
    def before_contact(cls, server: Server) -> Gathered:
        secrets = identity.given_secrets(server)
        return cls(identity.describe(server), server.name, observations=secrets)

    @property
    def name(self) -> str:
        return self.given_name or identity.lock_key(self.target)

    @property
    def failed(self) -> bool:
        return not is_complete(self.inventory)

    @property
    def unreached(self) -> bool:
        """Whether it failed before the server showed anything."""
        return self.failed and not (
            self.inventory.instructions or any(self.inventory.definitions())
        )

    def redacted(self) -> Inventory:
        """The only form of the inventory that may be stored."""
        return masking.redact(self.inventory, self.observations)

    def judge(self, policy: Policy, lock: Lock | None = None, today: str = "") -> Report:
        report = scan(
            self.inventory,
            lock=lock,
            observations=self.observations,
            policy=policy,
            name=self.name,
            target=self.target,
            today=today,
        )
        return identity.with_home_hidden(replace(report, package=self.package))

    def save(self, path: Path | None) -> None:
        """Write the file of `--save`, unless that would put nothing in the place of something."""
        if path is None:
            return
        if self.unreached:
            raise FriskError(f"nothing was listed, so {path} was not written.")
        files.write(path, dump_listing(self.redacted()))

    def note(self, *entries: Coverage) -> None:
        self.inventory = replace(self.inventory, coverage=(*self.inventory.coverage, *entries))


class _Sandbox(Protocol):
    @property
    def target(self) -> Target: ...

    def supply_missing(self, stderr_text: str, /) -> list[str]: ...

    def observations(self) -> tuple[Observation, ...]: ...

    def coverage(self) -> tuple[Coverage, ...]: ...


_S = TypeVar("_S", bound=_Sandbox)
# Fills in what is known of a local server. The usual one only lists it.
Visit = Callable[[LocalServer, Gathered, Callable[[str], None]], None]


def gather(server: Server, progress: Callable[[str], None], visit: Visit | None = None) -> Gathered:
    return _gather(server, Gathered.before_contact(server), progress, visit)


def gather_entry(
    entry: Entry, progress: Callable[[str], None], visit: Visit | None = None
) -> Gathered:
    """Gather a config's server, with what the config itself shows."""
    if entry.server is None:
        found = Gathered(Target(), entry.name, observations=entry.observations)
        found.note(Coverage("config", Status.FAILED, entry.problem or entry.skipped))
        make_reasons_safe(found)
        return found
    found = Gathered.before_contact(entry.server)
    found.observations += entry.observations
    _gather(entry.server, found, progress, visit)
    found.note(*entry.coverage)
    return found


def unstarted(launch: Launch, name: str, observations: tuple[Observation, ...] = ()) -> Gathered:
    """Return what is known of a server from its launch alone."""
    found = Gathered(launches.describe(launch), name, observations=observations)
    found.note(NOT_STARTED)
    try:
        found.target = launches.with_package(launches.with_code(found.target, launch), launch)
    except FriskError as error:
        found.note(Coverage("launch", Status.FAILED, without_home(str(error))))
    return found


def _gather(
    server: Server, found: Gathered, progress: Callable[[str], None], visit: Visit | None
) -> Gathered:
    try:
        if isinstance(server, SavedListing):
            phase = "input"
            progress("Reading the listing")
            found.inventory = parse(files.read(server.path))
        elif isinstance(server, RemoteServer):
            phase = "connect"
            _add_code(server, found)
            _gather_remote(server, found, progress)
        else:
            phase = "launch"
            _add_code(server, found)
            (visit or _gather_local)(server, found, progress)
    except FriskError as error:
        found.note(Coverage(phase, Status.FAILED, str(error)))
    except Exception as crash:
        if os.environ.get("FRISK_DEBUG"):
            raise
        found.note(Coverage(phase, Status.FAILED, console.describe_crash(crash)))
    make_reasons_safe(found)
    progress("Judging what was seen")
    return found


def _add_code(server: LocalServer | RemoteServer, found: Gathered) -> None:
    if server.launch:
        found.target = launches.with_code(found.target, server.launch)


def _gather_remote(server: RemoteServer, found: Gathered, progress: Callable[[str], None]) -> None:
    progress(f"Listing {found.target.url}")
    from frisk_client import list_remote

    headers = headers_for(server)
    _keep(
        list_remote(
            server.url, headers=headers, transport=server.transport, timeout=server.timeout
        ),
        found,
    )


def headers_for(server: RemoteServer) -> dict[str, str]:
    headers = dict(server.headers)
    if server.token:
        headers = {name: text for name, text in headers.items() if name.lower() != "authorization"}
        headers["Authorization"] = f"Bearer {server.token}"
    return headers


def _gather_local(server: LocalServer, found: Gathered, progress: Callable[[str], None]) -> None:
    from frisk_client import list_stdio
    from frisk_sandbox.session import open_session

    with staged(open_session, server, found, progress) as session:
        progress(f"Listing {found.name}")
        list_with_decoys(
            session, lambda seconds: list_stdio(session.spawn, timeout=seconds), server, found
        )
    if server.backend == NO_SANDBOX:
        reason = "--no-sandbox: the server could reach the network and your real files"
        found.note(Coverage("sandbox", Status.SKIPPED, reason))


@contextmanager
def staged(
    open_sandbox: Callable[..., AbstractContextManager[_S]],
    server: LocalServer,
    found: Gathered,
    progress: Callable[[str], None],
) -> Iterator[_S]:
    """Open the server's sandbox, and keep what it saw however the stay ends."""
    from frisk_sandbox.decoys.names import named_in_error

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


def list_with_decoys(
    session: _Sandbox, attempt: Callable[[float], Listing], server: LocalServer, found: Gathered
) -> None:
    """Start the server again for as long as it dies asking for a variable that a decoy can fill."""
    timeout = server.timeout
    deadline = time.monotonic() + timeout
    for starts_left in reversed(range(_MAX_STARTS)):
        listing = attempt(timeout)
        _keep(listing, found)
        timeout = round(deadline - time.monotonic(), 1)
        # A restart would replace what was listed, and with it any evidence.
        if not found.unreached:
            return
        if not starts_left or timeout < _MIN_RESTART_SECONDS:
            return
        if not session.supply_missing(listing.stderr_tail):
            return


def _keep(listing: Listing, found: Gathered) -> None:
    found.inventory = listing.inventory
    found.observations += tuple(listing.observations)
    found.stderr_tail = listing.stderr_tail
