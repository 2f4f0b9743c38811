"""Audit a server that runs elsewhere: there is no source to read, and no sandbox around it."""

from __future__ import annotations

from collections.abc import Callable

from frisk_cli import gather
from frisk_cli.auditing import parts
from frisk_cli.auditing.scope import Scope
from frisk_cli.gather import Gathered
from frisk_cli.reasons import make_reasons_safe
from frisk_cli.servers import RemoteServer
from frisk_client.probing import remote_connect

_NOT_NAMED = "a remote server's tools are called only when named with --tool"


def audit_remote(server: RemoteServer, scope: Scope, progress: Callable[[str], None]) -> Gathered:
    found = gather.gather(server, progress)
    if found.unreached:
        parts.skip(found, "the server was not reached", parts.CONFORMANCE, parts.ROBUSTNESS)
    else:
        with parts.part(parts.CONFORMANCE, found):
            _question(server, scope, found, progress)
    parts.skip(found, "a remote server shows no code", parts.SOURCE, parts.ADVISORIES)
    make_reasons_safe(found)
    return found


def _question(
    server: RemoteServer, scope: Scope, found: Gathered, progress: Callable[[str], None]
) -> None:
    from frisk_client.fuzzing import fuzz

    headers = gather.headers_for(server)
    connect = remote_connect(server.url, headers, server.transport, server.timeout)
    progress("Checking conformance")
    parts.check_conformance(found, connect, server.timeout)
    if not (scope.fuzz and scope.tools):
        parts.skip(found, _NOT_NAMED, parts.ROBUSTNESS)
    else:
        with parts.part(parts.ROBUSTNESS, found):
            probed = fuzz(
                connect, found.inventory, seed=scope.seed, only=scope.tools, progress=progress
            )
            parts.keep(found, *probed)
