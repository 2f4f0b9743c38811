"""How a server is written in reports and locks: with no secret, and alike on every machine."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from frisk_cli import launches
from frisk_cli.files import STDIN
from frisk_cli.paths import portable_word, without_home
from frisk_cli.servers import LocalServer, RemoteServer, SavedListing, Server
from frisk_core import arguments, masking
from frisk_core.arguments import Masked
from frisk_core.model import MAYBE_SECRET, Finding, Observation, Seen, Target
from frisk_core.report import Report
from frisk_system.programs import own_program

_IN_COMMAND = "command-line secret"


def describe(server: Server) -> Target:
    if isinstance(server, SavedListing):
        return Target(file=masking.mask(portable_word(server.path)))
    if server.launch:
        return launches.describe(server.launch)
    if isinstance(server, RemoteServer):
        return Target(url=masking.mask_url(server.url))
    argv = server.declared or server.argv
    is_own = own_program(argv[0], server.cwd or Path.cwd()) is not None
    return Target(command=masking.mask_command(launches.portable_command(argv, is_own=is_own)))


def lock_key(target: Target) -> str:
    """The name of a server that the user didn't name. A new version keeps it."""
    if target.file == STDIN:
        return "stdin"
    return target.package or target.url or target.file or shlex.join(target.command)


def given_secrets(server: Server) -> tuple[Observation, ...]:
    """What the user handed over, so that a server's echo of a secret is masked."""
    given: list[Observation] = []
    if isinstance(server, LocalServer):
        for name, value in server.env.items():
            if name not in server.settings:
                given.append(Observation(Seen.SECRET_GIVEN, name, value=value))
        for word in arguments.mask_arguments(server.argv):
            # A command that frisk worked out has scratch folders in it, and nothing of the user's.
            is_typed = server.launch or server.declared
            given += secrets_in(word if is_typed else word._replace(unknowns=()), _IN_COMMAND)
    elif isinstance(server, RemoteServer):
        given.append(Observation(Seen.SECRET_GIVEN, "bearer token", value=server.token))
        given += secrets_in(arguments.mask_address(server.url), "URL secret")
    return tuple(seen for seen in dict.fromkeys(given) if seen.value)


def secrets_in(masked: Masked, subject: str) -> Iterator[Observation]:
    """Yield what masking took out of a value, in each form in which a server may repeat it."""
    for values, detail in ((masked.secrets, ""), (masked.unknowns, MAYBE_SECRET)):
        for value in values:
            # The last part is the password of a login, or the token after "Bearer".
            last = value.partition(":")[2] or value.removeprefix("Bearer ")
            for form in dict.fromkeys((value, unquote(value), last, unquote(last))):
                yield Observation(Seen.SECRET_GIVEN, subject, detail, value=form)


def with_home_hidden(report: Report) -> Report:
    """A detonation quotes the programs that a server started, and they may be in the user's home.

    It is done after judging, which must see each path as it was.
    """
    if report.behaviour is None:
        return report

    def hidden(findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
        return tuple(
            replace(one, evidence=replace(one.evidence, snippet=without_home(one.evidence.snippet)))
            if one.rule.detector == "D9"
            else one
            for one in findings
        )

    timeline = tuple(one._replace(text=without_home(one.text)) for one in report.behaviour.timeline)
    return replace(
        report,
        findings=hidden(report.findings),
        accepted=hidden(report.accepted),
        behaviour=replace(report.behaviour, timeline=timeline),
    )
