"""What a drive needs from the sandbox, and from the user."""

from __future__ import annotations

import subprocess
from dataclasses import dataclass
from typing import Protocol

from frisk_client.driving import limits
from frisk_core.model import Observation


@dataclass(frozen=True, slots=True)
class Pace:
    calls: int = limits.CALLS
    call_timeout: float = limits.CALL_SECONDS
    run_timeout: float = limits.RUN_SECONDS
    watch: float = limits.WATCH_SECONDS


class Stage(Protocol):
    @property
    def exceeded(self) -> bool: ...

    @property
    def folder(self) -> str: ...

    @property
    def samples(self) -> tuple[str, ...]: ...

    def spawn(self) -> subprocess.Popen[bytes]: ...

    def advance_clock(self, days: float) -> None: ...

    def settle(self, quiet: float, at_most: float) -> None: ...

    def observations(self) -> tuple[Observation, ...]: ...
