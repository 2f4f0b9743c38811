"""The target and the options that every scanning command shares."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from frisk_cli import console, policies
from frisk_cli.reporting import FORMATS, Reporter
from frisk_cli.selection import Selection
from frisk_cli.servers import (
    DEFAULT_FETCH_TIMEOUT,
    DEFAULT_TIMEOUT,
    NO_SANDBOX,
    LocalServer,
    RemoteServer,
    SavedListing,
    Server,
    Transport,
)
from frisk_core.model import Severity

if TYPE_CHECKING:
    from frisk_cli.configs import Entry

DEFAULT_AUTH_ENV = "FRISK_AUTH_TOKEN"
_MAX_SECONDS = 86_400
_PLAIN_HTTP = r"(?i)http://(?!(?:[^/?#]*@)?(?:localhost|127\.[\d.]+|\[::1\])(?:[:/?#]|$))"

Callback = Callable[..., int]
OUTPUT_PATH = click.Path(dir_okay=False, readable=False, path_type=Path)


class TargetCommand(click.Command):
    """Our options end where the target begins; the rest is the server's."""

    allow_interspersed_args = False

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        typed = list(args)
        rest = super().parse_args(ctx, args)
        target = ctx.params.get("target")
        if target and not ctx.params.get("quiet") and not _is_url(target[0]):
            ours = {flag for option in self.get_params(ctx) for flag in option.opts}
            # From the word before the target, where `--` may also stand.
            fenced = typed[-len(target) - 1 : -len(target)] == ["--"]
            for word in () if fenced else target[1:]:
                if word == "--":
                    break
                flag = word.partition("=")[0]
                if flag in ours and flag.startswith("--"):
                    console.say(
                        f"warning: {flag} comes after the target, so it goes to the server. "
                        "Put frisk's options first, or put -- before the target to keep it there."
                    )
        return rest


def seconds_in_range(ctx: click.Context, param: click.Parameter, seconds: float) -> float:
    # Not `click.FloatRange`, which lets "nan" through.
    if not 0 < seconds <= _MAX_SECONDS:
        raise click.BadParameter(f"must be above 0 and at most {_MAX_SECONDS}.")
    return seconds


def _decorate(callback: Callback, options: Sequence[Callable[[Callback], Callback]]) -> Callback:
    for option in reversed(options):
        callback = option(callback)
    return callback


lock_option = click.option(
    "--lock",
    "lock_path",
    type=OUTPUT_PATH,
    default="frisk.lock",
    show_default=True,
    help="The file of approved servers.",
)

save_option = click.option(
    "--save", type=OUTPUT_PATH, help="Keep the listing, with secrets removed, for --file."
)


quiet_option = click.option(
    "--quiet", is_flag=True, help="No progress or warnings; errors still show."
)

allow_option = click.option(
    "--allow",
    multiple=True,
    metavar="CLASS,...",
    help="Let these classes of drift through, such as reworded,version-bump.",
)


def report_options(callback: Callback) -> Callback:
    """Give the command a `reporter`."""

    @functools.wraps(callback)
    def wrapper(*, format: str, output: Path | None, quiet: bool, **others: Any) -> int:
        return callback(reporter=Reporter(format, output, quiet), **others)

    return _decorate(
        wrapper,
        [
            click.option(
                "--format",
                type=click.Choice(FORMATS, case_sensitive=False),
                default="human",
                help="The report's form.  [default: human]",
            ),
            click.option("--output", type=OUTPUT_PATH, help="Write the report to this file."),
            quiet_option,
        ],
    )


def screen_options(callback: Callback) -> Callback:
    """Give a `reporter` to a command that speaks only to a person."""

    @functools.wraps(callback)
    def wrapper(*, quiet: bool, **others: Any) -> int:
        return callback(reporter=Reporter(quiet=quiet), **others)

    return quiet_option(wrapper)


def policy_options(callback: Callback) -> Callback:
    """Give the command a `policy`. It takes in `allow_option`, if the command has that."""

    @functools.wraps(callback)
    def wrapper(
        *,
        policy: Path | None,
        fail_on: str | None,
        baseline: Path | None,
        allow: tuple[str, ...] = (),
        **others: Any,
    ) -> int:
        loaded = policies.load(
            policy,
            fail_on=Severity(fail_on) if fail_on else None,
            allow=allow,
            baseline=baseline,
        )
        return callback(policy=loaded, **others)

    levels = click.Choice([level.lower() for level in Severity], case_sensitive=False)
    return _decorate(
        wrapper,
        [
            click.option(
                "--fail-on", type=levels, help="Exit 2 at this level and above, and 0 below it."
            ),
            click.option("--baseline", type=OUTPUT_PATH, help="Accept the findings in this file."),
            click.option(
                "--policy",
                type=OUTPUT_PATH,
                help="The team's threshold and rules.  [default: frisk.toml, if there is one]",
            ),
        ],
    )


def target_options(callback: Callback) -> Callback:
    """Give the command a `selection`. It goes below the options that make a `reporter`."""

    @functools.wraps(callback)
    def wrapper(
        *,
        target: tuple[str, ...],
        file: str | None,
        config: Path | None,
        discover: bool,
        only: str | None,
        name: str,
        timeout: float,
        fetch_timeout: float,
        env: tuple[str, ...],
        mount: tuple[Path, ...],
        backend: str | None,
        no_sandbox: bool,
        transport: Transport,
        auth_env: str | None,
        reporter: Reporter,
        **others: Any,
    ) -> int:
        from_configs = config is not None or discover
        if sum((bool(target), file is not None, config is not None, discover)) != 1:
            raise click.UsageError(
                "name one target: a command, a URL, --file FILE, --config FILE or --discover."
            )
        if no_sandbox and backend:
            raise click.UsageError("choose --backend or --no-sandbox, not both.")
        if only is not None and not from_configs:
            raise click.UsageError("--server picks from a config. Add --config FILE or --discover.")
        if from_configs and (name or others.get("save")):
            raise click.UsageError("--name and --save are for a command, a URL or --file.")
        if from_configs and auth_env and only is None:
            raise click.UsageError("a token goes to one server only. Name it with --server.")
        backend = NO_SANDBOX if no_sandbox else backend
        # A config is untrusted, so the user's token goes only to a server that they named.
        token = _token(auth_env) if only is not None else ""

        def adjusted(entry: Entry) -> Entry:
            server = entry.server
            if isinstance(server, LocalServer):
                server = replace(server, timeout=timeout, fetch_timeout=fetch_timeout)
                server = replace(server, backend=backend, mounts=(*server.mounts, *mount))
                if only is not None:
                    server = replace(server, env={**server.env, **granted_variables(env)})
            elif server:
                chosen = server.transport if transport == "auto" else transport
                server = replace(server, timeout=timeout, transport=chosen)
                server = replace(server, token=token or server.token)
            return replace(entry, server=server)

        if from_configs:
            entries = _read_configs(
                config, granted_variables(env), [] if only is None else [only], token
            )
            selection = Selection.of_entries([adjusted(entry) for entry in entries])
        elif file is not None:
            selection = Selection(SavedListing(file, name))
        elif _is_url(target[0]):
            if target[1:]:
                raise click.UsageError("nothing may follow a URL. Put frisk's options before it.")
            remote = RemoteServer(target[0], _token(auth_env), transport, timeout, name)
            selection = Selection(remote)
        else:
            selection = Selection(
                LocalServer(
                    target, granted_variables(env), mount, backend, timeout, fetch_timeout, name
                )
            )
        _warn_of_risks([selection.server, *(entry.server for entry in selection.entries)], reporter)
        if (env or mount) and isinstance(selection.server, SavedListing | RemoteServer):
            reporter.warn("--env and --mount apply only to a command, and are ignored.")
        return callback(selection=selection, reporter=reporter, **others)

    return _decorate(wrapper, _TARGET_OPTIONS)


def _read_configs(
    path: Path | None, granted: dict[str, str], only: list[str], token: str
) -> list[Entry]:
    from frisk_cli import configs

    if path is None:
        return configs.discover(granted=granted, only=only)
    return configs.load(path, granted=granted, token=token, only=only)


def _warn_of_risks(servers: Sequence[Server | None], reporter: Reporter) -> None:
    if any(
        isinstance(s, RemoteServer) and s.token and re.match(_PLAIN_HTTP, s.url) for s in servers
    ):
        reporter.warn("the token is sent unencrypted. Use an https:// URL if there is one.")
    if any(isinstance(s, LocalServer) and s.backend == NO_SANDBOX for s in servers):
        reporter.warn("with --no-sandbox the server can reach your files and the network.")


_TARGET_OPTIONS = [
    click.argument("target", nargs=-1, type=click.UNPROCESSED, metavar="[COMMAND... | URL]"),
    click.option("--file", metavar="FILE", help="Read a saved listing; - is standard input."),
    click.option("--config", type=OUTPUT_PATH, help="Take every server of this client config."),
    click.option("--discover", is_flag=True, help="Take the servers of every config found here."),
    click.option("--server", "only", metavar="NAME", help="Take only this server of the configs."),
    click.option("--name", default="", metavar="NAME", help="The server's name in the lock."),
    click.option(
        "--timeout",
        type=float,
        callback=seconds_in_range,
        metavar="SECONDS",
        default=DEFAULT_TIMEOUT,
        help=f"Limit on starting and listing the server.  [default: {DEFAULT_TIMEOUT:g}]",
    ),
    click.option(
        "--fetch-timeout",
        type=float,
        callback=seconds_in_range,
        metavar="SECONDS",
        default=DEFAULT_FETCH_TIMEOUT,
        help=f"Limit on downloading its package.  [default: {DEFAULT_FETCH_TIMEOUT:g}]",
    ),
    click.option(
        "--env",
        multiple=True,
        metavar="NAME[=VALUE]",
        help="Give the server a real variable instead of a decoy. Repeatable.",
    ),
    click.option(
        "--mount",
        multiple=True,
        type=click.Path(exists=True, resolve_path=True, path_type=Path),
        help="Let the server read this path too. Repeatable.",
    ),
    click.option(
        "--backend",
        type=click.Choice(["bwrap", "namespace", "seatbelt"]),
        help="The sandbox to use.  [default: the first that works]",
    ),
    click.option("--no-sandbox", is_flag=True, help="Run the server with no isolation."),
    click.option(
        "--transport",
        type=click.Choice(["auto", "http", "sse"]),
        default="auto",
        help="How to talk to a URL.  [default: auto]",
    ),
    click.option(
        "--auth-env",
        metavar="NAME",
        help=f"The variable that holds a URL's bearer token.  [default: {DEFAULT_AUTH_ENV}]",
    ),
]


def refuse_clashes(selection: Selection, **written: Path | None) -> None:
    """Don't let one output overwrite another, the lock, or a file being read."""
    given = click.get_current_context().params
    read = [(flag, given[flag]) for flag in ("policy", "baseline") if given.get(flag)]
    owners = {os.path.realpath(path): flag for flag, path in (*selection.files_read(), *read)}
    for name, path in written.items():
        if path is None:
            continue
        flag = name.replace("_", "-")
        if path == Path("-"):
            raise click.UsageError(f"--{flag} takes the name of a file, not -.")
        owner = owners.setdefault(os.path.realpath(path), flag)
        renews = (owner, flag) == ("baseline", "write-baseline")
        if owner != flag and not renews and (os.path.isfile(path) or not os.path.exists(path)):
            raise click.UsageError(f"--{owner} and --{flag} name the same file. Change one.")


def _is_url(word: str) -> bool:
    return word.lower().startswith(("http://", "https://"))


def _token(variable: str | None) -> str:
    token = os.environ.get(variable or DEFAULT_AUTH_ENV, "").strip()
    if variable and not token:
        # Not quoted: it may be the token itself, typed in place of its name.
        raise click.UsageError("--auth-env takes the name of a variable, and that one is not set.")
    if not (token.isascii() and token.isprintable()):
        raise click.UsageError(
            f"the token in {variable or DEFAULT_AUTH_ENV} holds a character that HTTP can't send. "
            "Copy it again."
        )
    return token


def granted_variables(entries: Sequence[str]) -> dict[str, str]:
    variables = {}
    for entry in entries:
        name, equals, value = entry.partition("=")
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_.-]*", name):
            raise click.UsageError("--env takes NAME or NAME=VALUE.")
        if not equals and name not in os.environ:
            raise click.UsageError(f"--env {name}: it is not set. Export it, or add =VALUE.")
        variables[name] = value if equals else os.environ[name]
    return variables
