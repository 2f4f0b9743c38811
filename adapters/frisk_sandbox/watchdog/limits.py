"""When a detonated server is stopped."""

from dataclasses import dataclass

MEGABYTE = 1024 * 1024


@dataclass(frozen=True)
class Ceilings:
    processes: int = 400  # threads count too
    memory_bytes: int = 2048 * MEGABYTE
    disk_bytes: int = 512 * MEGABYTE  # on top of what was there at the start
    disk_entries: int = 50_000
