"""The launch plan: what a server may see and use, as plain data for any back end to apply."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from frisk_core import limits
from frisk_core.model import FriskError

# The server's user and group id, wherever a back end can choose one.
SANDBOX_ID = 1000


class SandboxError(FriskError):
    """The sandbox could not be set up, so none of the server's code ran."""


class Mode(StrEnum):
    READ_ONLY = "read-only"
    WRITABLE = "writable"
    THROWAWAY = "throw-away-writable"  # writes work, and never reach the source
    MASKED = "masked"  # an empty read-only file or folder, whichever the source is
    EMPTY = "empty"  # a new writable folder in memory; the source is not used


@dataclass(frozen=True)
class Mount:
    """`source` on the host appears at `target`. Both are absolute and free of symbolic links."""

    source: Path
    target: Path
    mode: Mode = Mode.READ_ONLY
    is_package: bool = field(default=False, compare=False)  # a package that frisk fetched


@dataclass(frozen=True)
class Limits:
    """Resource limits. Address space has none: Node's `fetch` would fail, hiding exfiltration."""

    data_bytes: int = limits.SANDBOX_DATA_BYTES
    file_bytes: int = limits.SANDBOX_FILE_BYTES
    tmpfs_bytes: int = limits.SANDBOX_TMPFS_BYTES
    open_files: int = limits.SANDBOX_OPEN_FILES
    processes: int = limits.SANDBOX_PROCESSES


@dataclass(frozen=True)
class LaunchPlan:
    # Either may hold a secret, so neither shows in a repr.
    argv: tuple[str, ...] = field(repr=False)
    env: Mapping[str, str] = field(repr=False)
    cwd: Path
    mounts: tuple[Mount, ...]  # a folder comes before whatever is mounted inside it
    limits: Limits = Limits()
    hostname: str = "localhost"
    network: bool = False
    links: Mapping[Path, str] = field(default_factory=dict)  # link -> what it points to
    files: Mapping[Path, str] = field(default_factory=dict)  # made-up files, such as /etc/passwd
    notes: tuple[str, ...] = ()  # what was asked for but withheld, in words for the user
    # Each is called with the host PID of the sandbox's first process, before the server runs.
    on_ready: tuple[Callable[[int], None], ...] = ()
    # A command prefix, such as strace, that execs the sandbox in place. A back end may ignore it.
    wrapper: tuple[str, ...] = ()
    # A folder that persists between spawns, so that copies are made only once.
    store: Path | None = None

    def shows(self, source: Path) -> bool:
        """Whether this very host path, such as a decoy, is mounted for the server to read."""
        source = source.resolve()
        return any(
            mount.source == source and mount.mode not in (Mode.MASKED, Mode.EMPTY)
            for mount in self.mounts
        )

    def unmounted_files(self) -> dict[Path, str]:
        """Return the entries of `files` whose path is not taken by a mount or link."""
        taken = {mount.target for mount in self.mounts} | set(self.links)
        return {path: text for path, text in self.files.items() if path not in taken}
