"""One server of a config, ready to scan."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from frisk_cli.servers import Launch, LocalServer, RemoteServer
from frisk_core.model import Coverage, Observation


@dataclass(frozen=True, slots=True)
class Entry:
    """Without a `server`, either `skipped` or `problem` says why."""

    name: str
    server: LocalServer | RemoteServer | None = None
    skipped: str = ""
    problem: str = ""
    path: Path = Path()
    line: int = 1
    observations: tuple[Observation, ...] = ()
    # What the config asks for that was not done.
    coverage: tuple[Coverage, ...] = ()
    # It is known even if the server can't be started for want of a variable.
    launch: Launch | None = field(default=None, repr=False)
    client: str = ""
    # The name of another client's entry that has the same launch, and is scanned in its place.
    twin: str = ""
