"""Normalise each client's way of declaring a server. Variables are not expanded here."""

from __future__ import annotations

import os
import re
import shlex
from dataclasses import dataclass, field, replace
from typing import Any

from frisk_core.ingest import miscased
from frisk_core.model import AmbiguousObject, FriskError
from frisk_core.secrets.masking import mask
from frisk_mcp.configs import variables
from frisk_mcp.servers import Transport, command_for, is_url
from frisk_mcp.wrapping import unwrap_run
from frisk_system.wrappers import CMD_SYNTAX

_KEYS = (
    *("type", "transport", "command", "cmd", "args", "cwd", "env", "envs", "environment"),
    *("url", "uri", "httpUrl", "serverUrl", "headers", "disabled", "enabled", "envFile"),
)
NESTING_KEYS = ("transport", "command", "requestOptions")
_ENV_KEYS = ("env", "envs", "environment", "env_vars", "env_keys")
_HEADER_KEYS = (
    "headers",
    "http_headers",
    "env_http_headers",
    "bearer_token_env_var",
    "bearer_token",
)
TABLE_KEYS = (*_ENV_KEYS, *_HEADER_KEYS)
# For each section whose client doesn't use "env" and "headers", the keys that it uses.
NATIVE_KEYS = {
    "mcp_servers": ("env", "env_vars", *_HEADER_KEYS[1:]),
    "extensions": ("envs", "env_keys", "headers"),
    "mcp": ("environment", "headers"),
}
_TYPE_KEYS = ("type", "transport", "transportType")
_URL_KEYS = ("httpUrl", "serverUrl", "url", "uri")
_LOCAL_TYPES = ("stdio", "local")
_REMOTE_TYPES: dict[str, Transport] = {
    "": "auto",
    "remote": "auto",
    "http": "http",
    "streamablehttp": "http",
    "sse": "sse",
}


@dataclass(frozen=True, slots=True, repr=False)
class RawServerConfig:
    """A local server has `argv`, a remote one `url`."""

    argv: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    transport: Transport = "auto"
    # Its `type`, unless that is the usual one for a command or a URL.
    kind: str = ""

    @property
    def keys(self) -> tuple[str, ...]:
        """The config keys that these fields cover, plus `name`, which is only a label."""
        own = (
            (*_URL_KEYS, *_HEADER_KEYS)
            if self.url
            else ("command", "cmd", "args", "cwd", *_ENV_KEYS)
        )
        return ("name", *_TYPE_KEYS, *own)

    def variables(self) -> set[str]:
        texts = (*self.argv, *self.env.values(), self.cwd, self.url, *self.headers.values())
        return {*self.env, *(name for text in texts for name in variables.names(text))}


def flattened(fields: Any) -> dict[str, Any]:
    """Return the fields with the nested tables of Cline, Zed and Continue merged in."""
    if not isinstance(fields, dict):
        raise FriskError("it is not an object. Give it a `command` or a `url`.")
    _refuse_repeats(fields)
    flat = dict(fields)
    for key in NESTING_KEYS:
        if isinstance(nested := flat.get(key), dict):
            del flat[key]
            _merge(flat, {"command" if name == "path" else name: v for name, v in nested.items()})
    return flat


def _refuse_repeats(fields: dict[str, Any]) -> None:
    pending = [fields]
    while pending:
        if isinstance(table := pending.pop(), AmbiguousObject):
            raise _ambiguous(table.shadowed[0][0])
        pending += (value for value in table.values() if isinstance(value, dict))


def _merge(table: dict[str, Any], more: dict[str, Any]) -> None:
    for key, value in more.items():
        if table.setdefault(key, value) != value:
            raise _ambiguous(key)


def _ambiguous(key: object) -> FriskError:
    name = mask(str(key)[:80])
    return FriskError(f"it sets `{name}` twice, and clients differ on which counts. Keep one.")


def read(fields: dict[str, Any]) -> RawServerConfig:
    """Return the server that an entry declares, also if `frisk run` stands in for it."""
    written = read_as_written(fields)
    if not (wrapped := unwrap_run(written.argv, written.env)):
        return written
    if not (is_url(wrapped.inner[0]) or "--replaces" in wrapped.options):
        env = dict(written.env)
        for name, has_value, value in (
            one.partition("=") for one in wrapped.options.get("--env", [])
        ):
            env[name] = value if has_value else env.get(name, _reference(name))
        return replace(written, argv=command_for(wrapped.inner), env=env)
    names = wrapped.options.get("--header", [])
    if written.env.keys() - set(names):
        raise FriskError("it gives `frisk run` a variable that is not a header. Remove that.")
    headers = {name: written.env.get(name, _reference(name)) for name in names}
    transport = _REMOTE_TYPES.get(wrapped.options.get("--transport", [""])[-1], "auto")
    kind = "sse" if transport == "sse" else ""
    return RawServerConfig(url=wrapped.inner[0], headers=headers, transport=transport, kind=kind)


def read_as_written(fields: dict[str, Any]) -> RawServerConfig:
    if problem := miscased(fields, _KEYS):
        raise FriskError(f"its key {problem}, and clients differ on whether they read it.")
    kind = _first(fields, *_TYPE_KEYS) or ""
    kind = re.sub(r"[-_]", "", _text(kind, "type").strip().lower())
    command, url = _first(fields, "command", "cmd"), _first(fields, *_URL_KEYS)
    if kind not in (*_LOCAL_TYPES, *_REMOTE_TYPES):
        raise FriskError("its `type` is not one that can be scanned. Use stdio, http or sse.")
    if command and url:
        raise FriskError("it has a command and a URL, and clients differ on which wins. Keep one.")
    if url:
        transport = "http" if fields.get("httpUrl") else _REMOTE_TYPES.get(kind, "auto")
        if not (url := _text(url, "url").strip()):
            raise FriskError("its `url` is empty. Give the server's address.")
        unusual = kind if kind in ("sse", *_LOCAL_TYPES) else ""
        return RawServerConfig(url=url, headers=_headers(fields), transport=transport, kind=unusual)
    if not command:
        raise FriskError("it has neither a `command` nor a `url`. Add one.")
    cwd = _text(fields.get("cwd") or "", "cwd")
    unusual = "" if kind in _LOCAL_TYPES else kind
    return RawServerConfig(_argv(command, fields.get("args")), _env(fields), cwd, kind=unusual)


def _first(fields: dict[str, Any], *keys: str) -> Any:
    """Return the value under any of these synonymous keys. Conflicts raise, except for `type`."""
    first, *others = list(filter(None, map(fields.get, keys))) or [None]
    if any(other != first for other in others) and keys != _TYPE_KEYS:
        raise _ambiguous(next(filter(fields.get, keys)))
    return first


def _text(value: Any, key: str) -> str:
    if not isinstance(value, str | int | float):
        raise FriskError(f"its `{key}` holds something other than text. Correct it.")
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if re.search("[\0\ud800-\udfff]", text):
        raise FriskError(f"its `{key}` holds a NUL or a broken character. Remove it.")
    return text


def _words(value: Any, key: str) -> list[str]:
    if not isinstance(value, list | None):
        raise FriskError(f"its `{key}` is not a list. Write it as one.")
    return [_text(word, key) for word in value or ()]


def _table(fields: dict[str, Any], *keys: str) -> dict[str, str]:
    table: dict[str, str] = {}
    for key in keys:
        pairs = fields.get(key) or {}
        if not isinstance(pairs, dict):
            raise FriskError(f"its `{key}` is not an object. Write it as names with values.")
        _merge(table, {_text(k, key): _text(v, key) for k, v in pairs.items() if v is not None})
    return table


def _argv(command: Any, args: Any) -> tuple[str, ...]:
    rest = _words(args, "args")
    if isinstance(command, list):
        words = _words(command, "command")
    else:
        words = _split(_text(command, "command").strip(), has_args=bool(rest))
    words += rest
    # Windows needs this wrapper to start npx; the server is the same without it.
    is_wrapped = [word.lower().removesuffix(".exe") for word in words[:3]] == ["cmd", "/c", "npx"]
    if is_wrapped and not re.search(CMD_SYNTAX, " ".join(words)):
        words = words[2:]
    if not words or not words[0]:
        raise FriskError("its `command` is empty. Name the program that starts the server.")
    return tuple(words)


def _split(command: str, *, has_args: bool) -> list[str]:
    # A program's path may hold spaces.
    one_path = re.fullmatch(r"(?:[/~$%]|\w:\\)\S*+(?> ++[^\s/~$.-]\S*+)*+", command)
    ends_in_path = re.search(r"[/\\]", command.rpartition(" ")[2])
    if os.path.isfile(os.path.expanduser(command)) or (has_args and one_path and ends_in_path):
        return [command]
    lexer = shlex.shlex(variables.tightened(command), posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if re.search(r"[\w:%]\\\w", command):
        lexer.escape = ""  # a Windows path
    try:
        return list(lexer)
    except ValueError:
        raise FriskError("its `command` has a quote that is never closed. Close it.") from None


def _env(fields: dict[str, Any]) -> dict[str, str]:
    forwarded = []
    for key in ("env_vars", "env_keys"):
        names = fields.get(key)
        if isinstance(names, list):
            names = [name.get("name") if isinstance(name, dict) else name for name in names]
        forwarded += _words(names, key)
    written = _table(fields, "env", "envs", "environment")
    return {name: _reference(name) for name in forwarded} | written


def _headers(fields: dict[str, Any]) -> dict[str, str]:
    headers = _table(fields, "headers", "http_headers")
    _merge(headers, {k: _reference(v) for k, v in _table(fields, "env_http_headers").items()})
    if name := fields.get("bearer_token_env_var"):
        token = _reference(_text(name, "bearer_token_env_var"))
        _merge(headers, {"Authorization": f"Bearer {token}"})
    elif literal := fields.get("bearer_token"):
        _merge(headers, {"Authorization": f"Bearer {_text(literal, 'bearer_token')}"})
    return headers


def _reference(name: str) -> str:
    return f"${{env:{name}}}"
