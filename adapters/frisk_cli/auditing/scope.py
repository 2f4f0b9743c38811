"""What one audit is asked to do."""

from __future__ import annotations

from dataclasses import dataclass, field

from frisk_cli.servers import LocalServer


@dataclass(frozen=True, slots=True)
class Scope:
    # The sandbox's settings and the report's name. Its `argv`, if any, replaces the start command.
    server: LocalServer = LocalServer(())  # noqa: RUF009 (frozen)
    # Added to the start command.
    arguments: tuple[str, ...] = field(default=(), repr=False)
    run: bool = True
    fuzz: bool = True
    seed: int = 1
    # The tools to fuzz. None named means all of a local server's, and none of a remote one's.
    tools: tuple[str, ...] = ()
    advisories: bool = True
