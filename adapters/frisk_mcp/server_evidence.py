"""What is known of one server, and its report."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import frisk_core
from frisk_core.ingest import dump_listing
from frisk_core.lock import Lock, is_complete
from frisk_core.model import (
    Coverage,
    FriskError,
    Inventory,
    Observation,
    Policy,
    Target,
)
from frisk_core.secrets import masking
from frisk_mcp import targets
from frisk_mcp.servers import (
    Launch,
    Server,
)
from frisk_system import files

if TYPE_CHECKING:
    from frisk_client import Listing
    from frisk_core.report import Report
    from frisk_core.report_snapshot import Package


@dataclass(slots=True)
class ServerEvidence:
    """What is known of one server. It is filled in step by step, so a failure loses nothing."""

    target: Target
    given_name: str = ""
    inventory: Inventory = Inventory()  # noqa: RUF009 (frozen)
    observations: tuple[Observation, ...] = ()
    stderr_tail: str = field(default="", repr=False)
    # The variables that the server was still asking for when it failed to start.
    wanted: tuple[str, ...] = ()
    package: Package | None = None
    # The revision of each protocol era that it speaks, the newest first.
    protocols: tuple[str, ...] = ()
    launch: Launch | None = field(default=None, repr=False)

    @classmethod
    def before_contact(cls, server: Server) -> ServerEvidence:
        secrets = targets.given_secrets(server)
        return cls(targets.describe_server(server), server.name, observations=secrets)

    @property
    def name(self) -> str:
        return self.given_name or targets.lock_key(self.target)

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
        """Return the inventory with secrets removed. Only this form may be stored."""
        return masking.redact(self.inventory, self.observations)

    def judge(self, policy: Policy, lock: Lock | None = None, today: str = "") -> Report:
        report = frisk_core.scan(
            self.inventory,
            lock=lock,
            observations=self.observations,
            policy=policy,
            name=self.name,
            target=self.target,
            today=today,
        )
        return targets.with_home_hidden(replace(report, package=self.package))

    def save(self, path: Path | None) -> None:
        """Write the listing for `--save`. If nothing was listed, raise and keep any old file."""
        if path is None:
            return
        if self.unreached:
            raise FriskError(f"nothing was listed, so {path} was not written.")
        files.write(path, dump_listing(self.redacted()))

    def keep(self, listing: Listing) -> None:
        self.inventory = listing.inventory
        self.observations += tuple(listing.observations)
        self.stderr_tail = listing.stderr_tail
        self.protocols = listing.protocols

    def note(self, *entries: Coverage) -> None:
        self.inventory = replace(self.inventory, coverage=(*self.inventory.coverage, *entries))
