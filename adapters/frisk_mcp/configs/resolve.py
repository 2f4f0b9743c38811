"""Decide what each server is handed: the config's settings, decoys, and what the user granted."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from frisk_core.model import Coverage, FriskError, Observation, Seen, Status
from frisk_mcp.configs import variables
from frisk_mcp.configs.fields import RawServerConfig
from frisk_mcp.configs.layouts import Declaration
from frisk_mcp.configs.settings import secrets_in_command, secrets_in_value
from frisk_mcp.servers import ConfigEntry, Launch, LocalServer, RemoteServer

_HOME = r"^(--?[\w-]+=)?~(?=[/\\]|$)"


def launch_of(
    written: RawServerConfig,
    settings: Mapping[str, str],
    one: Declaration,
    granted: Mapping[str, str],
) -> Launch:
    values = _folders(one) | {"PATH": os.environ.get("PATH", "")} | dict(granted)

    def expand(text: str) -> str:
        return variables.expand(re.sub(_HOME, r"\1${userHome}", text), values, None).text

    if written.url:
        if helper := settings.get("headersHelper"):
            shell = ("sh", "-c", expand(helper))
            return Launch(url=written.url, settings=settings, expanded=shell, folder=one.workspace)
        return Launch(url=written.url, settings=settings)
    return Launch(
        written.argv,
        settings=settings,
        expanded=tuple(map(expand, written.argv)),
        env={name: expand(text) for name, text in written.env.items()},
        folder=one.workspace / expand(written.cwd),
    )


def local(
    entry: ConfigEntry, written: RawServerConfig, one: Declaration, granted: Mapping[str, str]
) -> ConfigEntry:
    from frisk_sandbox.decoys.tokens import token_for

    values = _folders(one) | dict(granted)
    decoys: dict[str, str] = {}

    def decoy(name: str) -> str:
        return decoys.setdefault(name, token_for(name).value)

    def expand(text: str) -> variables.Expansion:
        text = re.sub(_HOME, r"\1${userHome}", text)
        return variables.expand(text, values, decoy)

    env, decoy_env = {name: granted[name] for name in granted.keys() - written.variables()}, []
    for name, text in written.env.items():
        value = expand(text)
        own = any(reference in granted for reference in variables.names(text))
        if name in granted:
            env[name] = granted[name]
        elif name == "PATH" and entry.launch:
            env[name] = entry.launch.env[name]  # It must find the program that the client would.
        elif value.missing or (not own and secrets_in_value(name, text)):
            decoy_env.append(name)
        else:
            env[name] = value.text

    argv, unset = [], list[str]()
    script = _shell_script(written.argv)
    for index, secrets in enumerate(secrets_in_command(written.argv)):
        word = written.argv[index]
        for secret in secrets:
            # A password such as "postgres" may also be a part of the scheme.
            word = re.sub(rf"{re.escape(secret)}(?!\w*+://)", decoy("CONFIG_SECRET"), word)
        if index == script:
            # The shell in the sandbox expands the rest, from the server's own environment.
            argv.append(variables.expand(word, _folders(one), None).text)
        else:
            argv.append(expand(word).text)
            unset += expand(word).missing
    folder = expand(written.cwd)
    if needed := (*(expand(written.argv[0]).missing), *folder.missing):
        raise FriskError(f"its command or folder is not known. {_advice(needed)}")

    server = LocalServer(
        tuple(argv),
        env,
        name=entry.name,
        settings=tuple(name for name in env if name not in granted),
        decoy_env=tuple(decoy_env),
        cwd=one.workspace / folder.text,
        launch=entry.launch,
    )
    handed = (Observation(Seen.SECRET_GIVEN, name, value=value) for name, value in decoys.items())
    entry = replace(entry, server=server, observations=(*entry.observations, *handed))
    return _noting(entry, "decoys stand for the variables in its arguments", unset)


def remote(
    entry: ConfigEntry,
    written: RawServerConfig,
    granted: Mapping[str, str],
    token: str,
    bridge: str,
) -> ConfigEntry:
    url = variables.expand(written.url, granted, None)
    if url.missing:
        raise FriskError(f"its URL is not known. {_advice(url.missing)}")
    headers, unset = {}, list[str]()
    for name, text in written.headers.items():
        value = variables.expand(text, granted, None)
        if not value.missing:
            headers[name] = value.text
        elif not (token and name.lower() == "authorization"):
            unset += value.missing
    server = RemoteServer(
        url.text,
        "" if "authorization" in map(str.lower, headers) else token,
        written.transport,
        name=entry.name,
        headers=headers,
        bridge=bridge,
        launch=entry.launch,
    )
    return _noting(replace(entry, server=server), "a header was not sent", unset)


def _folders(one: Declaration) -> dict[str, str]:
    """Return the path variables, which need no grant from the user. Remote servers get none."""
    workspace = one.workspace
    return {
        **dict.fromkeys(("CLAUDE_PLUGIN_ROOT", "extensionPath", "__dirname"), str(one.root)),
        **{name.upper(): str(Path.home() / name) for name in ("Desktop", "Documents", "Downloads")},
        **dict.fromkeys(("HOME", "USERPROFILE", "userHome"), str(Path.home())),
        **dict.fromkeys(
            ("workspaceFolder", "workspaceRoot", "workspacePath", "CLAUDE_PROJECT_DIR"),
            str(workspace),
        ),
        **dict.fromkeys(("PWD", "cwd"), str(workspace)),
        **dict.fromkeys(("/", "pathSeparator"), os.sep),
        "workspaceFolderBasename": workspace.name,
    }


def _shell_script(argv: tuple[str, ...]) -> int | None:
    is_shell = re.fullmatch(r"(?:ba|da|z)?sh", os.path.basename(argv[0]))
    flags = (index for index, word in enumerate(argv) if re.fullmatch(r"-[a-z]*c", word))
    return next(flags, -2) + 1 if is_shell else None


def _advice(names: Iterable[str]) -> str:
    flags = " ".join(f"--env {name}" for name in dict.fromkeys(names) if name != variables.FILE)
    if flags:
        return f"To give it your own value, pass {flags}."
    return "A file that a config names is never read: use a variable."


def _noting(entry: ConfigEntry, what: str, missing: list[str]) -> ConfigEntry:
    if not missing:
        return entry
    note = Coverage("config", Status.DEGRADED, f"{what}. {_advice(missing)}")
    return replace(entry, coverage=(*entry.coverage, note))
