"""What to run, after a command line's wrappers are removed and its package is fetched."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from frisk_core.model import Coverage, Target
from frisk_sandbox.fetch import Fetched

if TYPE_CHECKING:
    from frisk_sandbox.backends.image import ImageBackend


@dataclass(frozen=True, repr=False)
class Start:
    """What to run in the sandbox in place of a command line."""

    argv: tuple[str, ...]
    # The variables that were given, and those that a wrapper such as `env` sets.
    env: Mapping[str, str]
    decoy_env: tuple[str, ...]
    cwd: Path
    local: bool = True  # whether the server needs what is in `cwd`
    fetched: Fetched | None = None
    # Set for a server that comes in a container image, which is then its sandbox.
    image: ImageBackend | None = None
    target: Target = field(default_factory=Target)
    # If set, its version of the package is the one to run, and the cache needs no registry.
    approved: Target | None = None
    coverage: tuple[Coverage, ...] = ()
