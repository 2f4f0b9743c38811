"""The target and the options that every scanning command shares."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from frisk_cli import console
from frisk_cli.reporting import FORMATS, Reporter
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
from frisk_core.model import Policy, Severity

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


def _in_range(ctx: click.Context, param: click.Parameter, seconds: float) -> float:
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


def report_options(callback: Callback) -> Callback:
    """Give the command a `reporter` and a `policy`."""

    @functools.wraps(callback)
    def wrapper(
        *, format: str, output: Path | None, fail_on: str | None, quiet: bool, **others: Any
    ) -> int:
        policy = Policy(fail_on=Severity(fail_on) if fail_on else None)
        return callback(reporter=Reporter(format, output, quiet), policy=policy, **others)

    levels = click.Choice([level.lower() for level in Severity], case_sensitive=False)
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
            click.option(
                "--fail-on", type=levels, help="Exit 2 at this level and above, and 0 below it."
            ),
            click.option(
                "--quiet", is_flag=True, help="No progress or warnings; errors still show."
            ),
        ],
    )


def target_options(callback: Callback) -> Callback:
    """Give the command a `server`. It goes below `report_options`."""

    @functools.wraps(callback)
    def wrapper(
        *,
        target: tuple[str, ...],
        file: str | None,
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
        if bool(target) == (file is not None):
            raise click.UsageError("name one target: a command, a URL, or --file FILE.")
        if no_sandbox and backend:
            raise click.UsageError("choose --backend or --no-sandbox, not both.")
        server: Server
        if file is not None:
            server = SavedListing(file, name)
        elif _is_url(target[0]):
            if target[1:]:
                raise click.UsageError("nothing may follow a URL. Put frisk's options before it.")
            server = RemoteServer(target[0], _token(auth_env), transport, timeout, name)
            if server.token and re.match(_PLAIN_HTTP, server.url):
                reporter.warn("the token is sent unencrypted. Use an https:// URL if there is one.")
        else:
            backend = NO_SANDBOX if no_sandbox else backend
            server = LocalServer(
                target, _variables(env), mount, backend, timeout, fetch_timeout, name
            )
            if no_sandbox:
                reporter.warn("with --no-sandbox the server can reach your files and the network.")
        if (env or mount) and not isinstance(server, LocalServer):
            reporter.warn("--env and --mount apply only to a command, and are ignored.")
        return callback(server=server, reporter=reporter, **others)

    return _decorate(wrapper, _TARGET_OPTIONS)


_TARGET_OPTIONS = [
    click.argument("target", nargs=-1, type=click.UNPROCESSED, metavar="[COMMAND... | URL]"),
    click.option("--file", metavar="FILE", help="Read a saved listing; - is standard input."),
    click.option("--name", default="", metavar="NAME", help="The server's name in the lock."),
    click.option(
        "--timeout",
        type=float,
        callback=_in_range,
        metavar="SECONDS",
        default=DEFAULT_TIMEOUT,
        help=f"Limit on starting and listing the server.  [default: {DEFAULT_TIMEOUT:g}]",
    ),
    click.option(
        "--fetch-timeout",
        type=float,
        callback=_in_range,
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


def refuse_clashes(server: Server, **written: Path | None) -> None:
    """Don't let one output overwrite another, the lock, or the listing being read."""
    paths = {"file": Path(server.path)} if isinstance(server, SavedListing) else {}
    paths |= {flag: path for flag, path in written.items() if path}
    owners: dict[str, str] = {}
    for flag, path in paths.items():
        if path == Path("-") and flag != "file":
            raise click.UsageError(f"--{flag} takes the name of a file, not -.")
        owner = owners.setdefault(os.path.realpath(path), flag)
        if owner != flag and (os.path.isfile(path) or not os.path.exists(path)):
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


def _variables(entries: Sequence[str]) -> dict[str, str]:
    variables = {}
    for entry in entries:
        name, equals, value = entry.partition("=")
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_.-]*", name):
            raise click.UsageError("--env takes NAME or NAME=VALUE.")
        if not equals and name not in os.environ:
            raise click.UsageError(f"--env {name}: it is not set. Export it, or add =VALUE.")
        variables[name] = value if equals else os.environ[name]
    return variables
