"""The kinds of server that frisk can scan, and the options for starting or reaching one."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from frisk_core.model import Coverage, FriskError, Observation

if TYPE_CHECKING:
    from frisk_sandbox.plan import Mount

DEFAULT_TIMEOUT = 30.0
DEFAULT_FETCH_TIMEOUT = 300.0
NO_SANDBOX = "none"
CONTAINERS = ("podman", "docker")
BUNDLE_SUFFIXES = (".mcpb", ".dxt", ".skill")
_PACKAGE_PREFIXES = ("npm:", "pypi:")

Transport = Literal["auto", "http", "sse"]


@dataclass(frozen=True, slots=True, repr=False)
class Launch:
    """A server's command or URL and its settings, as written. Secrets are not masked."""

    argv: tuple[str, ...] = ()
    url: str = ""
    # This has the same keys as `Target.settings`.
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
    # The names in `env` whose values come from a config, and so are not the user's secrets.
    settings: tuple[str, ...] = ()
    decoy_env: tuple[str, ...] = ()
    cwd: Path | None = None
    # The command to show in reports, if `argv` was worked out from it.
    declared: tuple[str, ...] = field(default=(), repr=False)
    # The hosts that it may reach through the egress gate while it is listed.
    hosts: tuple[str, ...] = ()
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
    # The program that a client would reach it through, such as mcp-remote.
    bridge: str = ""


@dataclass(frozen=True, slots=True)
class SavedListing:
    path: str
    name: str = ""


@dataclass(frozen=True, slots=True)
class Skill:
    """A SKILL.md, a skill's folder, a plugin, a bundle, or a folder that holds many."""

    path: Path
    name: str = ""
    # How to start a packed bundle's server. With None, its files are only read.
    options: ServerOptions | None = None


Server = LocalServer | RemoteServer | SavedListing | Skill


def is_skill_path(path: str | Path) -> bool:
    """Whether a one-word target names skills. A folder always does, as it can't be a command."""
    return os.path.isdir(path) or str(path).lower().endswith((".md", ".zip", *BUNDLE_SUFFIXES))


def command_for(words: tuple[str, ...]) -> tuple[str, ...]:
    """Spell out `npm:NAME` or `pypi:NAME` as the command that a client would start it with."""
    if not words[0].lower().startswith(_PACKAGE_PREFIXES):
        return words
    from frisk_system.runners import parse_package

    ecosystem, spec = parse_package(words[0])
    return (*(("npx", "-y") if ecosystem == "npm" else ("uvx",)), spec.text, *words[1:])


@dataclass(frozen=True, slots=True)
class ConfigEntry:
    """One server in a client's config. If `server` is None, `skipped` or `problem` says why."""

    name: str
    server: LocalServer | RemoteServer | Skill | None = None
    skipped: str = ""
    problem: str = ""
    path: Path = Path()
    line: int = 1
    observations: tuple[Observation, ...] = ()
    # What the config asks for that was not done.
    coverage: tuple[Coverage, ...] = ()
    # This is set even if a missing variable stops the server from starting.
    launch: Launch | None = field(default=None, repr=False)
    client: str = ""
    # The name of another client's entry that has the same launch, and is scanned in its place.
    twin: str = ""
    # The keys that lead to it in its file.
    keys: tuple[str | int, ...] = ()


@dataclass(frozen=True, slots=True)
class ServerOptions:
    """How to start or reach a server. Each is the command-line option of the same name."""

    name: str = ""
    # Real variables for the server. None stands for this process's own value.
    env: Mapping[str, str | None] = field(default_factory=dict, repr=False)
    mounts: Sequence[str | Path] = ()
    backend: str | None = None
    image: str | None = None
    timeout: float = DEFAULT_TIMEOUT
    fetch_timeout: float = DEFAULT_FETCH_TIMEOUT
    token: str = field(default="", repr=False)
    transport: Transport = "auto"
    allow_hosts: Sequence[str] = ()

    def local(self, argv: Sequence[str]) -> LocalServer:
        return LocalServer(
            tuple(argv),
            granted(self.env),
            tuple(Path(mount).expanduser().resolve() for mount in self.mounts),
            self.backend,
            self.timeout,
            self.fetch_timeout,
            self.name,
            hosts=tuple(self.allow_hosts),
            image=self.image,
        )

    def remote(self, url: str) -> RemoteServer:
        return RemoteServer(url, self.token, self.transport, self.timeout, self.name)


def granted(env: Mapping[str, str | None]) -> dict[str, str]:
    """Return the variables with this process's value in place of each None."""
    for name, value in env.items():
        if value is None and name not in os.environ:
            raise FriskError(f"the variable {name} is not set. Export it, or give it a value.")
    return {name: os.environ[name] if value is None else value for name, value in env.items()}


def is_url(word: str) -> bool:
    return word.lower().startswith(("http://", "https://"))


def server_for(target: str | Path | Sequence[str], options: ServerOptions) -> Server:
    """Take a command as a list of words, a URL, `npm:NAME`, `pypi:NAME` or a `Path`."""
    if isinstance(target, Path) and is_skill_path(target):
        return Skill(target, options.name, options)
    if isinstance(target, Path):
        return SavedListing(str(target), options.name)
    if isinstance(target, str):
        if is_url(target):
            return replace(options.remote(target), launch=Launch(url=target))
        if not target.lower().startswith(_PACKAGE_PREFIXES):
            raise FriskError(
                "a target that is text must be a URL, npm:NAME or pypi:NAME. "
                "Give a command as a list of words, and a saved listing or a skill as a Path."
            )
        target = [target]
    if not target:
        raise FriskError("the command is empty. Give the words that start the server.")
    from frisk_mcp.wrapping import unwrap_run

    words = tuple(map(os.fspath, target))
    if wrapped := unwrap_run(words, {}):
        return server_for(wrapped.inner[0] if is_url(wrapped.inner[0]) else wrapped.inner, options)
    server = options.local(command_for(words))
    # The value of a variable that is inherited is not recorded.
    settings = {
        f"env.{name}": f"${{{name}}}" if value is None else value
        for name, value in options.env.items()
    }
    argv = server.argv
    launch = Launch(argv, "", settings, argv, server.env, Path.cwd(), has_users_values=True)
    from frisk_mcp import bridges

    if bridge := bridges.recognise(argv, server.env, Path.cwd()):
        remote = replace(options.remote(bridge.url), headers=bridge.headers, bridge=bridge.name)
        is_chosen = options.transport != "auto"
        return replace(
            remote, transport=options.transport if is_chosen else bridge.transport, launch=launch
        )
    return replace(server, launch=launch)


def with_options(entry: ConfigEntry, options: ServerOptions) -> ConfigEntry:
    server = entry.server
    if isinstance(server, LocalServer):
        given = options.local(())
        server = replace(
            server,
            env={**server.env, **given.env},
            mounts=(*server.mounts, *given.mounts),
            hosts=given.hosts,
            backend=given.backend,
            image=given.image,
            timeout=given.timeout,
            fetch_timeout=given.fetch_timeout,
        )
    elif isinstance(server, Skill):
        server = replace(server, options=options)
    elif server:
        transport = server.transport if options.transport == "auto" else options.transport
        token = options.token or server.token
        server = replace(server, timeout=options.timeout, transport=transport, token=token)
    return replace(entry, server=server)
