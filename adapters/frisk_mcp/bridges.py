"""Find the remote server behind `mcp-remote` or another program that only relays to a URL."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from frisk_core.lock.launch import loads_code, redirects_fetch
from frisk_core.model import FriskError
from frisk_system import runners
from frisk_system.programs import own_program
from frisk_system.wrappers import unwrap

Transport = Literal["auto", "http", "sse"]

_BRIDGES = {(runners.NPM, "mcp-remote"), (runners.NPM, "supergateway"), (runners.PYPI, "mcp-proxy")}
# A bridge with any other option may do more than relay, so it is run like any server.
_SWITCHES = ("--allow-http", "--debug", "--silent", "--enable-proxy", "--no-debug")
_TAKE_A_URL = {"--sse": "sse", "--streamableHttp": "http"}
_TAKE_A_VALUE = (
    *("--header", "--oauth2Bearer", "--transport", "--host", "--auth-timeout", "--resource"),
    *("--static-oauth-client-metadata", "--static-oauth-client-info", "--ignore-tool"),
    *("--logLevel", "--log-level"),
)
_TRANSPORTS: dict[str, Transport] = {
    **dict.fromkeys(("sse", "sse-only"), "sse"),
    **dict.fromkeys(("http", "http-only", "streamablehttp"), "http"),
}


class Bridge(NamedTuple):
    name: str
    url: str
    headers: dict[str, str]
    transport: Transport


def recognise(argv: Sequence[str], env: Mapping[str, str], folder: Path) -> Bridge | None:
    """Return what a bridge's command line connects to, or None for any other command."""
    argv, added = unwrap(argv, env, folder)
    env = {**env, **added}
    try:
        request = runners.recognise(argv)
    except FriskError:
        return None
    if not request or not _is_published_bridge(request, folder):
        return None
    if own_program(argv[0], folder, env.get("PATH")) or any(
        loads_code(*pair) or redirects_fetch(*pair) for pair in env.items()
    ):
        return None
    return _read(request.specs[0].name, list(request.args), env)


def _is_published_bridge(request: runners.PackageRequest, folder: Path) -> bool:
    spec, *others = request.specs
    return (
        (request.ecosystem, spec.name) in _BRIDGES
        and request.program in (None, spec.name)
        and not (others or request.registries or runners.installed_in_project(request, folder))
    )


def _read(name: str, words: list[str], env: Mapping[str, str]) -> Bridge | None:
    urls, headers, transport = [], {}, ""
    if name == "mcp-proxy" and (token := env.get("API_ACCESS_TOKEN")):
        headers["Authorization"] = f"Bearer {token}"
    words = [
        part for word in words for part in (word.split("=", 1) if word[:2] == "--" else [word])
    ]
    while words:
        word = words.pop(0)
        if re.match(r"(?i)https?://|\$\{?\w", word):
            urls.append(word)
        elif word in _TAKE_A_URL:
            transport = _TAKE_A_URL[word]
        elif word in ("-H", "--headers") and len(words) > 1:
            key, value, *words = words
            headers[key] = value
        elif word in _TAKE_A_VALUE and words:
            value = words.pop(0)
            if word == "--header":
                key, _, text = value.partition(":")
                headers[key.strip()] = text.strip()
            elif word == "--oauth2Bearer":
                headers["Authorization"] = f"Bearer {value}"
            elif word == "--transport":
                transport = value
        elif word not in _SWITCHES and not word.isdecimal():
            return None

    def expanded(text: str) -> str:
        return re.sub(r"\$\{(\w+)\}", lambda match: env.get(match[1], match[0]), text)

    if len(urls) != 1:
        return None
    headers = {key: expanded(value) for key, value in headers.items()}
    return Bridge(name, expanded(urls[0]), headers, _TRANSPORTS.get(transport, "auto"))
