"""How a server is written in reports and locks: with no secret, and alike on every machine."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from frisk_cli.files import STDIN
from frisk_cli.servers import LocalServer, RemoteServer, Server
from frisk_core import masking
from frisk_core.credentials import PLACEHOLDER, inner_secrets
from frisk_core.model import Finding, Observation, Seen, Target
from frisk_core.report import Report

_INTERPRETER = r"python[\d.]*|node|npx|uvx?|pipx|deno|bunx?|java|ruby|php|dotnet|(?:ba|z)?sh"


def describe(server: Server) -> Target:
    secrets = masking.secrets_of(given_secrets(server))
    if isinstance(server, LocalServer):
        program, *arguments = server.declared or server.argv
        words = (_portable_program(program), *map(portable_word, arguments))
        return Target(command=tuple(masking.mask(w, secrets) for w in masking.mask_command(words)))
    if isinstance(server, RemoteServer):
        return Target(url=masking.mask(masking.mask_url(server.declared or server.url), secrets))
    return Target(file=masking.mask(portable_word(server.path)))


def lock_key(target: Target) -> str:
    """The name of a server that the user didn't name. A new version keeps it."""
    if target.file == STDIN:
        return "stdin"
    return target.package or target.url or target.file or shlex.join(target.command)


def given_secrets(server: Server) -> tuple[Observation, ...]:
    """What the user handed over, so that a server's echo of a secret is masked."""
    given: list[tuple[str, str]] = []
    if isinstance(server, LocalServer):
        given += (pair for pair in server.env.items() if pair[0] not in server.settings)
        for word, masked in zip(server.argv, masking.mask_command(server.argv), strict=True):
            given += (("command-line secret", part) for part in hidden_parts(word, masked))
    elif isinstance(server, RemoteServer):
        given.append(("bearer token", server.token))
        masked = masking.mask_url(server.url)
        given += (("URL secret", part) for part in hidden_parts(server.url, masked))
    return tuple(
        Observation(Seen.SECRET_GIVEN, subject, value=value)
        for subject, value in dict.fromkeys(given)
        if value
    )


def without_home(text: str) -> str:
    home = os.path.expanduser("~").rstrip(os.sep)
    return re.sub(rf"(?<![\w.-]){re.escape(home)}(?![\w-])", "~", text) if home else text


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


def hidden_parts(word: str, masked: str) -> Iterator[str]:
    """Yield what masking took out of a word."""
    if word == masked:
        return
    pattern = "(.*?)".join(map(re.escape, masked.split(PLACEHOLDER)))
    match = re.fullmatch(pattern, word, re.DOTALL)
    for part in (*(match.groups() if match else [word]), *inner_secrets(word)):
        yield from (part, unquote(part))


def _portable_program(program: str) -> str:
    folder, name = os.path.split(program)
    on_path = os.path.isabs(folder) and folder in os.get_exec_path()
    if on_path or re.fullmatch(_INTERPRETER, name):
        return name
    portable = portable_word(program)
    # `./server` and `server` are different programs.
    return portable if not folder or "/" in portable else f"./{portable}"


def portable_word(word: str) -> str:
    flag, equals, value = word.partition("=") if word.startswith("-") else ("", "", word)
    if os.path.isabs(value) or value.startswith("./"):
        path, here = Path(os.path.abspath(value)), Path.cwd()
        # Seen from above the home, a relative path would hold the user's name.
        if path.is_relative_to(here) and here not in Path(os.path.expanduser("~")).parents:
            value = path.relative_to(here).as_posix()
    return without_home(flag + equals + value)
