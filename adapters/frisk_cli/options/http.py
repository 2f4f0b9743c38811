"""The options of `check-http`: how to reach the server, and how to try its fetching tool."""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Iterable, Iterator
from typing import Any

import click

from frisk_cli.options.base import Callback, IntParam, decorate, seconds_option
from frisk_cli.options.servers import auth_option, bearer_token
from frisk_mcp.servers import RemoteServer

# mcp-ssrf-check's variable, so that a CI job written for it keeps its token.
_PEER_AUTH_ENV = "MCP_SSRF_CHECK_BEARER"


def endpoint_options(callback: Callback) -> Callback:
    """Give the command a `server`, whose headers include the token."""

    @functools.wraps(callback)
    def wrapper(
        *,
        target: str | None,
        url: str | None,
        bearer: str | None,
        auth_env: str | None,
        header: tuple[str, ...],
        header_env: tuple[str, ...],
        timeout: float,
        **others: Any,
    ) -> int:
        if (target is None) == (url is None):
            raise click.UsageError("name one server: URL, or --url URL.")
        if bearer and auth_env:
            raise click.UsageError("choose --bearer or --auth-env, not both.")
        headers = {name.lower(): value for name, value in _pairs(header, "--header")}
        for name, variable in _pairs(header_env, "--header-env"):
            if not os.environ.get(variable):
                raise click.UsageError("--header-env takes NAME=VARIABLE, and that one is not set.")
            headers[name.lower()] = os.environ[variable]
        token = ""
        # A header that was typed outranks a variable that merely happens to be set.
        if bearer or auth_env or "authorization" not in headers:
            token = bearer or bearer_token(auth_env) or os.environ.get(_PEER_AUTH_ENV, "").strip()
        if token:
            headers["authorization"] = f"Bearer {token}"
        server = RemoteServer(target or url or "", token, timeout=timeout, headers=headers)
        return callback(server=server, **others)

    return decorate(wrapper, _ENDPOINT_OPTIONS)


def fetch_options(callback: Callback) -> Callback:
    """Give the command a `tool`, which is None without --fetch-tool."""

    @functools.wraps(callback)
    def wrapper(
        *,
        fetch_tool: str | None,
        url_argument: str,
        argument: tuple[str, ...],
        control_url: str | None,
        listen_host: str,
        listen_port: int,
        callback_host: str,
        redirect_target: str | None,
        no_ipv6: bool,
        settle: float,
        **others: Any,
    ) -> int:
        from frisk_client.http_checks.addresses import Addresses
        from frisk_client.http_checks.ssrf import FetchTool

        # CI templates pass an empty string for an omitted input.
        control_url, redirect_target = control_url or None, redirect_target or None
        if not fetch_tool and (control_url or redirect_target or argument):
            raise click.UsageError(
                "--control-url, --redirect-target and --argument need --fetch-tool NAME."
            )
        addresses = Addresses(listen_host, listen_port, callback_host, redirect_target, not no_ipv6)
        given = {name: _json_or_text(value) for name, value in _pairs(argument, "--argument")}
        tool = None
        if fetch_tool:
            tool = FetchTool(fetch_tool, url_argument, given, control_url, addresses, settle)
        return callback(tool=tool, **others)

    return decorate(wrapper, _FETCH_OPTIONS)


def _pairs(words: Iterable[str], flag: str) -> Iterator[tuple[str, str]]:
    for word in words:
        name, equals, value = word.partition("=")
        if not (equals and name.strip()):
            # Not quoted, as it may hold a secret.
            raise click.UsageError(f"{flag} takes a name, then =, then its value.")
        yield name.strip(), value.strip()


def _json_or_text(value: str) -> Any:
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        return value


_ENDPOINT_OPTIONS = [
    click.argument("target", required=False, metavar="URL"),
    click.option("--url", metavar="URL", help="Another way to give the URL."),
    auth_option,
    click.option("--bearer", metavar="TOKEN", help="The token itself, which `ps` will show."),
    click.option(
        "--header", multiple=True, metavar="NAME=VALUE", help="Send this header too. Repeatable."
    ),
    click.option(
        "--header-env",
        multiple=True,
        metavar="NAME=VARIABLE",
        help="Send a header whose value is in a variable. Repeatable.",
    ),
    seconds_option("--timeout", 10, "Limit on each request."),
]
_FETCH_OPTIONS = [
    click.option("--fetch-tool", metavar="NAME", help="Call this tool with loopback URLs."),
    click.option(
        "--url-argument",
        default="url",
        show_default=True,
        metavar="NAME",
        help="The tool's argument that takes the URL.",
    ),
    click.option(
        "--argument",
        multiple=True,
        metavar="NAME=VALUE",
        help="Another argument for the tool, as JSON or text. Repeatable.",
    ),
    click.option("--control-url", metavar="URL", help="A URL that the tool should fetch."),
    click.option(
        "--redirect-target",
        metavar="ADDRESS",
        help="Also try a redirect to this address of the listener, which the tool should refuse.",
    ),
    click.option(
        "--callback-host",
        default="127.0.0.1",
        show_default=True,
        metavar="ADDRESS",
        help="The redirect's first hop: an address of the listener that the tool may fetch.",
    ),
    click.option(
        "--listen-host",
        default="127.0.0.1",
        metavar="ADDRESS",
        help="Listen on this address as well as on loopback.  [default: loopback alone]",
    ),
    click.option(
        "--listen-port",
        type=IntParam(0, 65535),
        default=0,
        metavar="PORT",
        help="The listener's port.  [default: any free one]",
    ),
    click.option("--no-ipv6", is_flag=True, help="Don't listen on ::1, or try that spelling."),
    seconds_option(
        "--settle", 0.5, "How long after its answer a tool may still fetch.", or_zero=True
    ),
]
