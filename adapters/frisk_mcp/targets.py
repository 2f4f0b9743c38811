"""Describe a server as reports and the lock do: with no secret, and alike on every machine."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from frisk_core.model import MAYBE_SECRET, Finding, FriskError, Observation, Seen, Target
from frisk_core.report import Report
from frisk_core.secrets import arguments, credentials, masking
from frisk_core.secrets.arguments import Masked
from frisk_core.secrets.credentials import PLACEHOLDER
from frisk_mcp.servers import Launch, LocalServer, RemoteServer, SavedListing, Server, Skill
from frisk_system import programs
from frisk_system.files import STDIN, portable_word, without_home
from frisk_system.programs import own_program
from frisk_system.wrappers import unwrap


def describe_launch(launch: Launch) -> Target:
    """Return all of the target but its code and its package, which take longer to find."""
    settings = dict(launch.settings)
    if launch.url:
        words = [arguments.mask_address(launch.url)]
    else:
        own = programs.own_program(launch.expanded[0], launch.folder, launch.env.get("PATH"))
        words = arguments.mask_arguments(portable_command(launch.argv, is_own=own is not None))
        if not own and not programs.is_in_usual_place(launch.expanded[0], launch.folder):
            settings["program"] = portable_word(launch.argv[0])
    values = {name: _mask_setting(name, text, launch) for name, text in settings.items()}
    secrets = [secret for one in (*words, *values.values()) for secret in one.secrets]
    words = [_without_repeats(word, secrets) for word in words]
    values = {name: _without_repeats(value, secrets) for name, value in values.items()}

    unknowns = {name: value.unknowns for name, value in values.items()}
    unknowns["url" if launch.url else "command"] = tuple(u for w in words for u in w.unknowns)
    return Target(
        command=() if launch.url else tuple(word.text for word in words),
        url=words[0].text if launch.url else None,
        settings={name: values[name].text for name in sorted(values)},
        hidden={
            name: arguments.digest_of(name, found) for name, found in unknowns.items() if found
        },
    )


def with_code(target: Target, launch: Launch) -> Target:
    from frisk_system import local_code

    if not launch.expanded:
        return target
    return replace(target, code=local_code.digests(launch.expanded, launch.env, launch.folder))


def with_package(target: Target, launch: Launch) -> Target:
    """Add what the command itself says of its package, for when that is not fetched."""
    from frisk_mcp import bridges
    from frisk_system.runners import recognise

    if not target.command or target.code:
        return target
    if bridges.recognise(launch.expanded, launch.env, launch.folder):
        return target
    try:
        request = recognise(unwrap(launch.expanded, launch.env, launch.folder).argv)
    except FriskError:
        return target  # The command is still compared word for word.
    if request is None:
        return target
    spec = request.specs[0]
    version = spec.text.replace("=", "@").rpartition("@")[2] if spec.exact else None
    return replace(target, ecosystem=request.ecosystem, package=spec.name, version=version)


def portable_command(argv: Sequence[str], *, is_own: bool) -> tuple[str, ...]:
    """Return `argv` with portable paths. `is_own` means that the program is the server's code."""
    folder, name = os.path.split(argv[0])
    is_launcher = programs.is_launcher(name)
    on_path = os.path.isabs(folder) and folder in os.get_exec_path()
    if not is_own if is_launcher else on_path:
        program = name
    else:
        program = portable_word(argv[0])
        # `./server` and `server` are different programs.
        program = program if not folder or "/" in program else f"./{program}"
    return (program, *map(portable_word, argv[1:]))


def _mask_setting(key: str, text: str, launch: Launch) -> Masked:
    name = key.partition(".")[2] if key.startswith(("env.", "headers.")) else key
    if name == key and text.startswith(("{", "[")):
        name = ""  # In a table such as "auth", each member's own name says whether it is secret.
    masked = arguments.mask_setting(name, text)
    is_literal = text != f"${{{name}}}" and key.startswith("env.")
    if launch.has_users_values and is_literal and masked.text == text:
        return Masked(PLACEHOLDER, (), (text,))
    return masked


def _without_repeats(masked: Masked, secrets: Iterable[str]) -> Masked:
    """Mask the known secrets wherever they are repeated in an otherwise harmless value."""
    for secret in secrets:
        if len(secret) > 5 and secret in masked.text and not credentials.is_plain(secret):
            text = masked.text.replace(secret, PLACEHOLDER)
            masked = Masked(text, masked.secrets, (*masked.unknowns, secret))
    return masked


_IN_COMMAND = "command-line secret"


def describe_server(server: Server) -> Target:
    if isinstance(server, SavedListing):
        return Target(file=masking.mask(portable_word(server.path)))
    if isinstance(server, Skill):
        return Target(file=masking.mask(portable_word(os.path.abspath(server.path))))
    if server.launch:
        return describe_launch(server.launch)
    if isinstance(server, RemoteServer):
        return Target(url=masking.mask_url(server.url))
    argv = server.declared or server.argv
    is_own = own_program(argv[0], server.cwd or Path.cwd()) is not None
    return Target(command=masking.mask_command(portable_command(argv, is_own=is_own)))


def lock_key(target: Target) -> str:
    """Return a server's default name in the lock. It is the same for every package version."""
    if target.file == STDIN:
        return "stdin"
    return target.package or target.url or target.file or shlex.join(target.command)


def given_secrets(server: Server) -> tuple[Observation, ...]:
    """Return the secrets that the user gave the server, so that its echoes can be masked."""
    given: list[Observation] = []
    if isinstance(server, LocalServer):
        for name, value in server.env.items():
            if name not in server.settings:
                given.append(Observation(Seen.SECRET_GIVEN, name, value=value))
        for word in arguments.mask_arguments(server.argv):
            # In a command that frisk built, random-looking words are scratch paths, not secrets.
            is_typed = server.launch or server.declared
            given += secrets_in(word if is_typed else word._replace(unknowns=()), _IN_COMMAND)
    elif isinstance(server, RemoteServer):
        given.append(Observation(Seen.SECRET_GIVEN, "bearer token", value=server.token))
        given += secrets_in(arguments.mask_address(server.url), "URL secret")
        for name, value in server.headers.items() if server.bridge else ():
            given += secrets_in(arguments.mask_setting(name, value), name)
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
    """Replace the user's home folder with ~ in a detonation's findings and timeline.

    Call this after judging, because the detectors need the real paths.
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
