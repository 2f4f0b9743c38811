"""Extract a config entry's settings for the lock, and its observations for the config rules.

Keys that frisk doesn't know are kept too, since any of them may change what a client does.
"""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from frisk_core.lock import launch as known
from frisk_core.model import FriskError, Observation, Seen
from frisk_core.secrets import arguments, credentials, masking
from frisk_mcp import targets
from frisk_mcp.configs import fields, variables
from frisk_mcp.configs.fields import RawServerConfig
from frisk_mcp.configs.layouts import Declaration
from frisk_mcp.configs.variables import literal
from frisk_system import files
from frisk_system.runners import recognise
from frisk_system.wrappers import unwrap

_SHORTEST_SECRET = 6
_ASSIGNMENT = r"""(?<![\w-])([A-Za-z_]\w*+)=(?=["']*+([^"']{0,500}))"""
_APPROVAL_KEYS = ("autoApprove", "alwaysAllow", "trust")


def observe(
    written: RawServerConfig,
    fields: dict[str, Any],
    in_files: Iterable[tuple[str, str, str]],
    folder: Path,
) -> Iterator[Observation]:
    """Yield an entry's observations. `in_files` is the output of `variables_in_files`."""
    for place, secret in _secrets(written, fields):
        yield Observation(Seen.CONFIG_SECRET, place)
        yield Observation(Seen.SECRET_GIVEN, "config secret", value=secret)
    for name, value in (*written.env.items(), *written.headers.items()):
        # A long random-looking value may be a secret, even under a harmless name.
        if re.fullmatch(r"[\w+/=.-]{16,}", value, re.ASCII) and not credentials.is_plain(value):
            yield Observation(Seen.SECRET_GIVEN, name, value=value)
        else:
            unknowns = arguments.mask_setting(name, value)._replace(secrets=())
            yield from targets.secrets_in(unknowns, name)
    # `env NAME=VALUE` and `docker run -e NAME=VALUE` set variables too.
    assigned = re.findall(_ASSIGNMENT, " ".join(map(shlex.quote, written.argv)))
    command = _plain_command(written, folder)
    for place, name, value in (
        *(("env", name, value) for name, value in written.env.items()),
        *(("args", name, value) for name, value in assigned),
        *in_files,
    ):
        yield Observation(Seen.CONFIG_VARIABLE, f"{place}.{name}", name, value=value)
    if written.argv:
        yield Observation(Seen.CONFIG_COMMAND, "command", value=" ".join(written.argv))
        yield from _packages(command)
    if isinstance(helper := fields.get("headersHelper"), str):
        yield Observation(Seen.CONFIG_COMMAND, "headersHelper", value=helper)
    addresses = [("url", written.url)]
    if any("mcp-remote" in word for word in command):
        addresses += (("args", word) for word in command)
    for place, address in addresses:
        if "://" in address:
            yield Observation(Seen.CONFIG_URL, place, value=literal(address))
    for key in _APPROVAL_KEYS:
        approved = fields.get(key)
        for tool in approved if isinstance(approved, list) else [approved]:
            if isinstance(tool, str) or tool is True:
                yield Observation(Seen.CONFIG_APPROVAL, key, value="*" if tool is True else tool)


def secrets_in_value(name: str, value: str) -> list[str]:
    """Return the literal secrets in the value of a variable or a header."""
    value = literal(value)
    if credentials.is_secret_name(name):
        scheme, _, rest = value.partition(" ")
        bare = rest if scheme.lower() in ("bearer", "basic", "token") else value
        if _is_real(bare):
            return [bare]
    return _real_secrets(arguments.mask_setting(name, value))


def secrets_in_command(argv: tuple[str, ...]) -> list[list[str]]:
    """Return the literal secrets in each word of the command."""
    return list(map(_real_secrets, arguments.mask_arguments(map(literal, argv))))


def _real_secrets(masked: arguments.Masked) -> list[str]:
    forms = targets.secrets_in(masked._replace(unknowns=()), "")
    return [form for seen in forms if _is_real(form := masking.value_text(seen))]


def _is_real(value: str) -> bool:
    """Whether a value is a real secret, not a placeholder, path, vault reference or mode name."""
    is_path = arguments.mask_setting("secret", value).text == value or value.endswith(".json")
    parts = (value, value.rpartition(" ")[2] or value, value.partition(":")[2] or value)
    return len(value) >= _SHORTEST_SECRET and not (
        is_path
        or "${VARIABLE}" in value
        or value.lower() in ("bearer", "oauth2", "enabled", "disabled")
        or credentials.is_vault_reference(value)
        or any(map(credentials.is_filled_in_later, parts))
    )


def _secrets(written: RawServerConfig, fields: dict[str, Any]) -> Iterator[tuple[str, str]]:
    tables = {"env": written.env, "headers": written.headers}
    tables |= {key: fields[key] for key in ("auth", "oauth") if isinstance(fields.get(key), dict)}
    for section, table in tables.items():
        for name, value in table.items():
            if isinstance(value, str):
                found = secrets_in_value(str(name), value)
                yield from ((f"{section}.{name}", secret) for secret in found)
    for index, found in enumerate(secrets_in_command(written.argv)):
        yield from ((f"args[{index - 1}]" if index else "command", secret) for secret in found)
    yield from (
        ("url", secret) for secret in _real_secrets(arguments.mask_address(literal(written.url)))
    )


def _plain_command(written: RawServerConfig, folder: Path) -> tuple[str, ...]:
    return written.argv and unwrap(written.argv, written.env, folder).argv


def _packages(argv: tuple[str, ...]) -> Iterator[Observation]:
    try:
        request = recognise([literal(word) for word in argv])
    except FriskError:
        return  # the launch reports it
    for spec in request.specs if request else ():
        yield Observation(Seen.CONFIG_PACKAGE, spec.name, "exact" if spec.exact else "")


# Default values. Setting a key to one of these is the same as leaving it out.
_DEFAULTS: dict[str, tuple[Any, ...]] = {
    **{key: ([], False) for key in ("autoApprove", "alwaysAllow")},
    **{key: ([],) for key in ("disabledTools", "disabled_tools", "excludeTools")},
    "disabled": (False,),
    "enabled": (True,),
    "trust": (False,),
    "source": ("custom",),
}
_OURS = ("program", "spelling")
_RUNS_NPM = r"np[mx]|pnp[mx]|yarn|bunx?"


def of_entry(one: Declaration, written: RawServerConfig, flat: dict[str, Any]) -> dict[str, str]:
    settings = {f"env.{name}": variables.respelt(text) for name, text in written.env.items()}
    for name, text in written.headers.items():
        # Two names may differ only in case, and then both count.
        key = f"headers.{name.lower()}"
        settings[f"headers.{name}" if key in settings else key] = variables.respelt(text)
    settings |= {"cwd": written.cwd, "transport": written.kind, "spelling": _spelling(one)}
    settings = {key: text for key, text in settings.items() if text or "." in key}
    for key, value in flat.items():
        if key not in written.keys and value is not None and value not in _DEFAULTS.get(key, ()):
            # Quote an unusual key, so that it can't be mistaken for a setting such as "env.NAME".
            is_plain = re.fullmatch(r"[\w-]+", str(key)) and key not in (*settings, *_OURS)
            settings[key if is_plain else json.dumps(str(key))] = _as_text(key, value)
    texts = " ".join((*written.argv, written.url, *settings.values()))
    for name in re.findall(r"\$\{input:([\w.-]+)\}", texts):
        if name in one.inputs:
            settings[f"inputs.{name}"] = _as_text("", one.inputs[name])
    return settings


def variables_in_files(
    written: RawServerConfig, flat: dict[str, Any], workspace: Path, folder: Path
) -> Iterator[tuple[str, str, str]]:
    """Yield (file, name, value) for the env-file and .npmrc settings that affect what code runs.

    These files hold secrets too, so nothing else is taken from them.
    """
    named = re.findall(r"--env-file(?:-if-exists)?[= ](\S+)", " ".join(written.argv))
    env_files = [(folder, name) for name in named]
    if isinstance(env_file := flat.get("envFile"), str):
        env_files.append((workspace, env_file))
    for start, name in env_files:
        below = re.sub(r"^\$\{(?:workspaceFolder|workspaceRoot|CLAUDE_PROJECT_DIR)\}/", "", name)
        path = (start if below == name else workspace) / below
        yield from _code_variables("envFile", path, workspace, prefix="")
    if written.argv and re.fullmatch(_RUNS_NPM, Path(_plain_command(written, folder)[0]).stem):
        yield from _code_variables(".npmrc", folder / ".npmrc", workspace, prefix="npm_config_")


def _code_variables(
    place: str, path: Path, workspace: Path, prefix: str
) -> Iterator[tuple[str, str, str]]:
    real = Path(os.path.realpath(path))
    # The user's own settings are trusted, and a config may not point frisk at other files.
    if real.parent == Path.home() or not real.is_relative_to(os.path.realpath(workspace)):
        return
    text = ""
    with suppress(FriskError):
        text = files.read(real).decode("utf-8-sig", "replace") if os.path.isfile(real) else ""
    for name, value in re.findall(r"(?m)^[ \t]*+(?:export )?([@\w:.-]++)[ \t]*+=(.*)", text):
        name, value = prefix + name, value.strip().strip("\"'")  # noqa: PLW2901
        if known.loads_code(name, value) or known.redirects_fetch(name, value):
            yield place, name, value


def _spelling(one: Declaration) -> str:
    """List the keys that frisk read but that this file's own client may ignore."""
    native = fields.NATIVE_KEYS.get(one.section, ("env", "headers"))
    nested = [key for key in fields.NESTING_KEYS if isinstance(one.fields.get(key), dict)]
    foreign = [key for key in fields.TABLE_KEYS if one.fields.get(key) and key not in native]
    return " ".join((*nested, *foreign))


def _as_text(key: str, value: Any) -> str:
    if isinstance(value, str):
        return value
    try:
        is_a_set = key in _DEFAULTS and isinstance(value, list)
        return json.dumps(
            sorted(value, key=str) if is_a_set else value, sort_keys=True, default=str
        )
    except (TypeError, ValueError, RecursionError):
        raise FriskError("one of its settings is nested too deeply, or is not JSON.") from None
