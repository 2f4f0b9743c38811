"""The entry point: finds the command, and turns every way of ending into an exit code."""

from __future__ import annotations

import os
import signal
import sys
from types import FrameType
from typing import NoReturn

import click

from frisk_cli import commands, console, lazy_group
from frisk_cli.lazy_group import LazyGroup
from frisk_core.model import FriskError
from frisk_core.score import EXIT_INCONCLUSIVE
from frisk_core.version import __version__
from frisk_system.crashes import describe_crash

_OTHER_TOOLS_FLAGS = {
    "--json": "--format json",
    "--sarif": "--format sarif",
    "--html": "--format html",
    "-o": "--output",
    "-q": "--quiet",
    "-y": "--yes",
}


@click.group(
    cls=LazyGroup,
    package=commands.__name__,
    sections=commands.SECTIONS,
    nested={"badge": commands.BADGE_COMMANDS},
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit codes: 0 pass, 1 warn, 2 fail, 3 inconclusive or an error.",
)
@click.version_option(__version__, message="frisk %(version)s")
def frisk() -> None:
    """Vet an MCP server before you trust it.

    Start with `frisk scan`, and the command or URL that your client would use. Each command has
    its own --help.
    """


class _Signals:
    """Turn stop signals into KeyboardInterrupt, so servers and scratch folders are cleaned up."""

    def __init__(self) -> None:
        self.received = 0
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._stop)

    def _stop(self, number: int, frame: FrameType | None) -> None:
        self.received = number
        raise KeyboardInterrupt


def main() -> NoReturn:
    console.prepare_streams()
    signals = _Signals()
    try:
        code = _run(sys.argv[1:])
    except BaseException as error:
        # An event loop may wrap the interrupt, or fail in some other way because of it.
        code = EXIT_INCONCLUSIVE
        if not signals.received:
            _explain(error)
    if signals.received:
        console.error("interrupted")
        code = 128 + signals.received
    sys.exit(code)


def _run(arguments: list[str]) -> int:
    # Not `frisk.main()`: it exits 1 on a closed pipe and 2 on a usage error, which are verdicts.
    try:
        if os.environ.get(lazy_group.COMPLETION_VARIABLE):
            console.write_text(lazy_group.complete(frisk))
            return 0
        with frisk.make_context("frisk", arguments) as context:
            return int(frisk.invoke(context) or 0)
    except click.exceptions.Exit as finished:
        return finished.exit_code
    except BrokenPipeError:
        console.discard(sys.stdout)
        return EXIT_INCONCLUSIVE


def _in_our_words(error: click.ClickException) -> str:
    if isinstance(error, click.NoSuchOption) and error.ctx:
        meant = _OTHER_TOOLS_FLAGS.get(error.option_name, "")
        if any(meant.partition(" ")[0] in option.opts for option in error.ctx.command.params):
            return f"no such option '{error.option_name}'. Did you mean '{meant}'?"
        if error.option_name == "--config" and error.ctx.info_name in ("audit", "compare"):
            return "this command takes no config. Name a server's folder or package."
    message = error.format_message().replace("\n\t", " ")
    is_clicks = message.startswith(("No such", "Invalid value", "Missing", "Got ", "Option "))
    return message[0].lower() + message[1:] if is_clicks else message


def _explain(error: BaseException) -> None:
    if isinstance(error, click.exceptions.NoArgsIsHelpError):
        console.write_error_stream(error.format_message() + "\n")
    elif isinstance(error, click.ClickException):
        context = getattr(error, "ctx", None)
        hint = f"\nSee `{context.command_path} --help`." if context else ""
        console.error(_in_our_words(error) + hint)
    elif isinstance(error, FriskError):
        console.error(str(error))
    else:
        console.error(describe_crash(error))
        if os.environ.get("FRISK_DEBUG"):
            import traceback

            console.write_error_stream("".join(traceback.format_exception(error)))
