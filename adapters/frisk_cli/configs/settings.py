"""All that an entry says besides its command or URL, spelt alike for every client.

Keys that frisk doesn't know are kept too, since any of them may change what a client does.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from frisk_cli import files
from frisk_cli.configs import fields, variables
from frisk_cli.configs.fields import Written
from frisk_cli.configs.layouts import Declaration
from frisk_core import variables as known
from frisk_core.model import FriskError

# A client that gets one of these values does as it would without the key.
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


def of_entry(one: Declaration, written: Written, flat: dict[str, Any]) -> dict[str, str]:
    settings = {f"env.{name}": variables.respelt(text) for name, text in written.env.items()}
    for name, text in written.headers.items():
        # Two names may differ only in case, and then both count.
        key = f"headers.{name.lower()}"
        settings[f"headers.{name}" if key in settings else key] = variables.respelt(text)
    settings |= {"cwd": written.cwd, "transport": written.kind, "spelling": _spelling(one)}
    settings = {key: text for key, text in settings.items() if text or "." in key}
    for key, value in flat.items():
        if key not in written.keys and value is not None and value not in _DEFAULTS.get(key, ()):
            # Such a key must not be able to pass for "env.NAME".
            is_plain = re.fullmatch(r"[\w-]+", str(key)) and key not in (*settings, *_OURS)
            settings[key if is_plain else json.dumps(str(key))] = _as_text(key, value)
    texts = " ".join((*written.argv, written.url, *settings.values()))
    for name in re.findall(r"\$\{input:([\w.-]+)\}", texts):
        if name in one.inputs:
            settings[f"inputs.{name}"] = _as_text("", one.inputs[name])
    return settings


def variables_in_files(
    written: Written, flat: dict[str, Any], workspace: Path, folder: Path
) -> Iterator[tuple[str, str, str]]:
    """Yield the file, name and value of what the project's own files set that changes the code.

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
    if written.argv and re.fullmatch(_RUNS_NPM, Path(written.argv[0]).stem):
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
    """Name the keys that frisk read and that this file's own client may not."""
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
