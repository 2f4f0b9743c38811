"""When a detonated server is stopped."""

from dataclasses import dataclass

MEGABYTE = 1024 * 1024

# Forks slow down under strace, so a fork bomb can outlast a call. A server with this many
# processes and threads is watched until their number has stopped rising, or for the longest wait.
CROWD = 64
CROWD_STEADY_SECONDS = 2.0
CROWD_WAIT_SECONDS = 60.0


@dataclass(frozen=True)
class Ceilings:
    processes: int = 400  # threads count too
    memory_bytes: int = 2048 * MEGABYTE
    disk_bytes: int = 512 * MEGABYTE  # on top of what was there at the start
    disk_entries: int = 50_000
