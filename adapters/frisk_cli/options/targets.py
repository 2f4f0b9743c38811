"""The options that name what to scan."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from frisk_cli import reporting
from frisk_cli.options.base import MAYBE_PATH, Callback, decorate, was_typed
from frisk_cli.options.permissions import allow_host_option
from frisk_cli.options.servers import (
    SANDBOX_OPTIONS,
    bearer_token,
    env_variables,
    remote_options,
)
from frisk_cli.reporting import Reporter
from frisk_mcp.selection import Selection
from frisk_mcp.servers import (
    CONTAINERS,
    NO_SANDBOX,
    ConfigEntry,
    LocalServer,
    RemoteServer,
    SavedListing,
    Server,
    ServerOptions,
    Transport,
    granted,
    is_skill_path,
    is_url,
    server_for,
)

_PLAIN_HTTP = r"(?i)http://(?!(?:[^/?#]*@)?(?:localhost|127\.[\d.]+|\[::1\])(?:[:/?#]|$))"


def target_options(callback: Callback) -> Callback:
    """Give the command a `selection`. It goes below the options that make a `reporter`."""
    return decorate(_selecting(callback, local_only=False), _TARGET_OPTIONS)


def local_target_options(callback: Callback) -> Callback:
    """As `target_options`, for a command that must run its servers in a sandbox."""
    return decorate(_selecting(callback, local_only=True), _LOCAL_TARGET_OPTIONS)


def _selecting(callback: Callback, *, local_only: bool) -> Callback:
    @functools.wraps(callback)
    def wrapper(
        *,
        target: tuple[str, ...],
        config: Path | None,
        discover: bool,
        only: str | None,
        name: str,
        timeout: float,
        fetch_timeout: float,
        env: tuple[str, ...],
        mount: tuple[Path, ...],
        backend: str | None,
        image: str | None,
        reporter: Reporter,
        file: str | None = None,
        no_sandbox: bool = False,
        transport: Transport = "auto",
        auth_env: str | None = None,
        allow_host: tuple[str, ...] = (),
        **others: Any,
    ) -> int:
        from_configs = config is not None or discover
        if name and "allow_folder" in others and not (target or file or from_configs):
            # `frisk approve --name NAME` with no target changes only that entry's permissions.
            return callback(selection=None, reporter=reporter, **others)
        if sum((bool(target), file is not None, config is not None, discover)) != 1:
            kinds = "a command, a package" + ("" if local_only else ", a URL, a skill, --file FILE")
            raise click.UsageError(f"name one target: {kinds}, --config FILE or --discover.")
        if local_only and target and is_url(target[0]):
            raise click.UsageError(
                "a remote server can't be detonated or sandboxed, as it runs on another machine. "
                "Give the command that starts it here, or use `frisk scan URL`."
            )
        if no_sandbox and backend:
            raise click.UsageError("choose --backend or --no-sandbox, not both.")
        if only is not None and not from_configs:
            raise click.UsageError("--server picks from a config. Add --config FILE or --discover.")
        if from_configs and (name or others.get("save")):
            raise click.UsageError(
                "--name is for a command."
                if local_only
                else "--name and --save are for a command, a URL or --file."
            )
        if from_configs and auth_env and only is None:
            raise click.UsageError("a token goes to one server only. Name it with --server.")
        is_remote = bool(target) and is_url(target[0])
        if is_remote and target[1:]:
            raise click.UsageError("nothing may follow a URL. Put frisk's options before it.")
        backend = NO_SANDBOX if no_sandbox else backend
        needs_token = is_remote or (only is not None and not local_only)
        token = bearer_token(auth_env) if needs_token else ""
        variables = {} if is_remote or file is not None else env_variables(env)
        settings = ServerOptions(
            name,
            variables,
            mount,
            backend,
            image,
            timeout,
            fetch_timeout,
            token,
            transport,
            allow_host,
        )
        if from_configs:
            entries = _read_configs(
                config, granted(variables), [] if only is None else [only], token, local_only
            )
            selection = Selection.of_config(entries, settings, is_named=only is not None)
        elif file is not None:
            selection = Selection(SavedListing(file, name))
        elif len(target) == 1 and not is_remote and is_skill_path(target[0]):
            if local_only:
                raise click.UsageError(
                    "a skill or a folder has no tools to call. Use `frisk scan`."
                )
            with reporting.reading_setup("input", Path(target[0])):
                selection = Selection.of_target(server_for(Path(target[0]), settings), settings)
        else:
            selection = Selection(server_for(target[0] if is_remote else target, settings))
        if (allow_host or others.get("allow_folder")) and len(selection.entries) > 1:
            raise click.UsageError("a permission is for one server. Name it with --server.")
        warn_of_risks([selection.server, *(entry.server for entry in selection.entries)], reporter)
        if was_typed("image") and backend not in CONTAINERS:
            reporter.warn("--sandbox-image applies only to a container. Add --backend podman.")
        if (env or mount) and isinstance(selection.server, SavedListing | RemoteServer):
            reporter.warn("--env and --mount apply only to a command, and are ignored.")
        return callback(selection=selection, reporter=reporter, **others)

    return wrapper


def _read_configs(
    path: Path | None, variables: dict[str, str], only: list[str], token: str, local_only: bool
) -> list[ConfigEntry]:
    from frisk_mcp import configs, skills

    with reporting.reading_setup("config", path):
        if path is None:
            installed = [] if local_only else skills.installed()
            return configs.discover(granted=variables, only=only, skills=installed)
        return configs.load(path, granted=variables, token=token, only=only)


def warn_of_risks(servers: Sequence[Server | None], reporter: Reporter) -> None:
    if any(
        isinstance(s, RemoteServer) and s.token and re.match(_PLAIN_HTTP, s.url) for s in servers
    ):
        reporter.warn("the token is sent unencrypted. Use an https:// URL if there is one.")
    if any(isinstance(s, LocalServer) and s.backend == NO_SANDBOX for s in servers):
        reporter.warn("with --no-sandbox the server can reach your files and the network.")


config_option = click.option(
    "--config",
    type=click.Path(path_type=Path),
    help="Take every server of this client config, or of the configs in this project's folder.",
)
_NAMING_OPTIONS = [
    config_option,
    click.option("--discover", is_flag=True, help="Take the servers of every config found here."),
    click.option("--server", "only", metavar="NAME", help="Take only this server of the configs."),
    click.option("--name", default="", metavar="NAME", help="The server's name in the lock."),
]
_LOCAL_TARGET_OPTIONS = [
    click.argument("target", nargs=-1, type=MAYBE_PATH, metavar="[COMMAND... | PACKAGE]"),
    *_NAMING_OPTIONS,
    *SANDBOX_OPTIONS,
]
_TARGET_OPTIONS = [
    click.argument(
        "target", nargs=-1, type=MAYBE_PATH, metavar="[COMMAND... | PACKAGE | URL | PATH]"
    ),
    click.option(
        "--file", type=MAYBE_PATH, metavar="FILE", help="Read a saved listing; - is standard input."
    ),
    *_NAMING_OPTIONS,
    *SANDBOX_OPTIONS,
    click.option("--no-sandbox", is_flag=True, help="Run the server with no isolation."),
    remote_options,
    allow_host_option,
]
