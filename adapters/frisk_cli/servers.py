"""What to scan, however the user named it. Each value is all that one scan needs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from frisk_sandbox.plan import Mount

DEFAULT_TIMEOUT = 30.0
DEFAULT_FETCH_TIMEOUT = 300.0
NO_SANDBOX = "none"
CONTAINERS = ("podman", "docker")

Transport = Literal["auto", "http", "sse"]


@dataclass(frozen=True, slots=True, repr=False)
class Launch:
    """All that decides which code runs and what it is told, as it was written, with its secrets."""

    argv: tuple[str, ...] = ()
    url: str = ""
    # With the keys of `Target.settings`.
    settings: Mapping[str, str] = field(default_factory=dict)
    # The command, variables and folder as they are on this machine, for finding the code.
    # For a remote server, the command is that of the helper which makes its headers.
    expanded: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    folder: Path = Path()
    # Whether the variables' values were typed by the user, and so are never shown.
    has_users_values: bool = False


@dataclass(frozen=True, slots=True)
class LocalServer:
    """A program that speaks MCP on its standard streams. `env` holds the user's real values."""

    argv: tuple[str, ...] = field(repr=False)
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    mounts: tuple[Path | Mount, ...] = ()
    backend: str | None = None
    timeout: float = DEFAULT_TIMEOUT
    fetch_timeout: float = DEFAULT_FETCH_TIMEOUT
    name: str = ""
    # Those of `env` that are a config's own text, and so no secret of the user's.
    settings: tuple[str, ...] = ()
    decoy_env: tuple[str, ...] = ()
    cwd: Path | None = None
    # The command to show in reports, if `argv` was worked out from it.
    declared: tuple[str, ...] = field(default=(), repr=False)
    # For the container back ends only.
    image: str | None = None
    # Only for a server that can be approved.
    launch: Launch | None = field(default=None, repr=False)


@dataclass(frozen=True, slots=True)
class RemoteServer:
    url: str = field(repr=False)
    token: str = field(default="", repr=False)
    transport: Transport = "auto"
    timeout: float = DEFAULT_TIMEOUT
    name: str = ""
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    launch: Launch | None = field(default=None, repr=False)


@dataclass(frozen=True, slots=True)
class SavedListing:
    path: str
    name: str = ""


Server = LocalServer | RemoteServer | SavedListing


def command_for(words: tuple[str, ...]) -> tuple[str, ...]:
    """Spell out `npm:NAME` or `pypi:NAME` as the command that a client would start it with."""
    if not words[0].lower().startswith(("npm:", "pypi:")):
        return words
    from frisk_sandbox.project.spec import parse_package

    ecosystem, spec = parse_package(words[0])
    return (*(("npx", "-y") if ecosystem == "npm" else ("uvx",)), spec.text, *words[1:])
