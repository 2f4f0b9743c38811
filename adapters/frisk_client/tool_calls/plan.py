"""How often and for how long a server's tools are called, and what that needs from the sandbox."""

from __future__ import annotations

import subprocess
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from frisk_core.model import Observation

if TYPE_CHECKING:
    from frisk_client.arguments.examples import Examples

# Calls per tool. A server that turns malicious after its third call gets two more.
CALLS = 5
CALL_SECONDS = 10.0
RUN_SECONDS = 300.0
# How long the server is watched while idle, both before and after its restart.
WATCH_SECONDS = 0.25
CLOCK_DAYS = 400
# The most times that round 1 is rerun because a tool's error names a missing variable.
MAX_RESUPPLIES = 3
# The most extra calls for a tool that has given only errors, with a known id or a fuller API reply.
MAX_RETRIES = 8

# After a call, wait for this much network silence, but for no longer than SETTLE_SECONDS.
QUIET_SECONDS = 0.003
FIRST_QUIET_SECONDS = 0.01
SETTLE_SECONDS = 1.0

# The limit applies separately to prompts, resources and templates.
MAX_FETCHED = 50
# Keep 512 KiB of each reply. Once replies total 16 MiB, keep 8 KiB of each.
MAX_ANSWER_BYTES = 512 * 1024
MAX_ALL_ANSWERS_BYTES = 16 * 1024 * 1024
LATE_ANSWER_BYTES = 8 * 1024
# The most sampling or elicitation requests that are recorded as separate observations.
MAX_QUESTIONS = 200


@dataclass(frozen=True, slots=True)
class CallLimits:
    calls: int = CALLS
    call_timeout: float = CALL_SECONDS
    run_timeout: float = RUN_SECONDS
    watch: float = WATCH_SECONDS
    examples: Examples = field(default_factory=dict, repr=False)


class Stage(Protocol):
    @property
    def exceeded(self) -> bool: ...

    @property
    def folder(self) -> str: ...

    @property
    def samples(self) -> tuple[str, ...]: ...

    def spawn(self) -> subprocess.Popen[bytes]: ...

    @property
    def replies_sent(self) -> int: ...

    def reply_with(self, document: Any) -> None: ...

    def advance_clock(self, days: float) -> None: ...

    def settle(self, quiet: float, at_most: float) -> None: ...

    def observations(self) -> tuple[Observation, ...]: ...
