"""An MCP client whose requests can carry forged headers. It uses no proxy, redirect or retry."""

from __future__ import annotations

import json
import socket
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address
from itertools import count
from typing import Any

import httpx2

from frisk_client.connection import CLIENT_INFO, LEGACY, MODERN, VERSION_KEY, modern_headers
from frisk_client.handshake import modern_greeting, next_version
from frisk_client.http import POST_HEADERS, is_event_stream, read_body, read_events
from frisk_client.origin import Origin, as_server_error
from frisk_client.transport import RefusedError, ServerError, in_background
from frisk_core.ingest.shapes import is_revision
from frisk_core.model import FriskError, Observation, Seen


@dataclass(slots=True)
class ProbeResponse:
    """A probe's response. Only `facts()` may be reported: the rest can hold the server's text."""

    status: int | None = None
    shape: str = "empty"
    failure: str = ""
    is_local: bool = False
    session: str = field(default="", repr=False)
    result: dict[str, Any] = field(default_factory=dict, repr=False)
    error: dict[str, Any] = field(default_factory=dict, repr=False)

    @property
    def has_result(self) -> bool:
        return 200 <= (self.status or 0) < 300 and self.shape == "result"

    def facts(self) -> dict[str, Any]:
        if self.status is None:
            return {"status": None, "failure": self.failure}
        code = self.error.get("code")
        # A larger number is not a real error code, and could encode data.
        is_code = type(code) is int and abs(code) < 1 << 16
        return {"status": self.status, "shape": self.shape, "code": code if is_code else None}


class ProbeHttpClient:
    def __init__(self, origin: Origin, timeout: float):
        self._url = origin.url
        self._timeout = timeout
        try:
            # A transport of our own ignores the proxy variables. A proxy would answer a forged
            # Host header itself.
            direct = httpx2.HTTPTransport(limits=httpx2.Limits(max_keepalive_connections=0))
        except (OSError, ValueError) as error:
            raise FriskError("the certificates can't be loaded: check SSL_CERT_FILE") from error
        headers = origin.headers | origin.login_header()
        self._client = httpx2.Client(headers=headers, transport=direct, timeout=timeout + 1)

    def post(self, message: Mapping[str, Any], headers: Mapping[str, str]) -> ProbeResponse:
        return self._exchange("POST", {**POST_HEADERS, **headers}, message)

    def delete(self, headers: Mapping[str, str]) -> ProbeResponse:
        return self._exchange("DELETE", headers, {})

    def close(self) -> None:
        self._client.close()

    def _exchange(
        self, method: str, headers: Mapping[str, str], message: Mapping[str, Any]
    ) -> ProbeResponse:
        answers: list[ProbeResponse] = []
        sockets: list[socket.socket] = []

        def run() -> None:
            body = json.dumps(message).encode() if message else None
            try:
                with self._client.stream(method, self._url, headers=headers, content=body) as reply:
                    sockets.append(reply.extensions["network_stream"].get_extra_info("socket"))
                    answers.append(_answer(reply, message.get("id"), _is_local(sockets[0])))
            except Exception as error:
                cause = error if isinstance(error, ServerError) else as_server_error(error)
                answers.append(ProbeResponse(failure=str(cause)))

        # httpx2's time-out is per read, so a slow trickle of bytes would never trigger it.
        in_background(run).join(self._timeout)
        if answers:
            return answers[0]
        for stalled in sockets:
            with suppress(OSError):
                stalled.shutdown(socket.SHUT_RDWR)
        return ProbeResponse(
            failure=f"no answer in {self._timeout:g} s; raise --timeout if it is slow"
        )


def _is_local(connection: socket.socket) -> bool:
    with suppress(OSError, ValueError):
        theirs = connection.getpeername()[0]
        return bool(theirs == connection.getsockname()[0]) or ip_address(theirs).is_loopback
    return False


def _answer(response: httpx2.Response, request_id: int | None, is_local: bool) -> ProbeResponse:
    answer = ProbeResponse(response.status_code, is_local=is_local)
    session = response.headers.get("mcp-session-id", "")
    answer.session = session if session.isascii() and session.isprintable() else ""
    if request_id is None:
        return answer
    bodies: Iterable[str | bytes]
    if is_event_stream(response):
        bodies = (event.data for event in read_events(response))
    else:
        bodies = [read_body(response)]
    for body in (body for body in bodies if body):
        answer.shape = "other"
        try:
            message = json.loads(body)
        except (ValueError, RecursionError):
            continue
        if not isinstance(message, dict):
            continue
        # Accept an error with any id: a server that rejects the whole request may omit it.
        if isinstance(error := message.get("error"), dict):
            answer.shape, answer.error = "error", error
            break
        if message.get("id") == request_id and isinstance(result := message.get("result"), dict):
            answer.shape = "error-result" if result.get("isError") else "result"
            answer.result = result
            if result.get("resultType") == "input_required":
                answer.shape = "other"  # A question for the user: the tool has not run yet.
            break
    return answer


STATELESS, STATEFUL = "stateless", "stateful"
_SESSION = "Mcp-Session-Id"
_META = {
    VERSION_KEY: MODERN,
    "io.modelcontextprotocol/clientInfo": CLIENT_INFO,
    "io.modelcontextprotocol/clientCapabilities": {},
}


class Era:
    def __init__(self, wire: ProbeHttpClient, name: str):
        self.name = name
        self.version = MODERN if name == STATELESS else LEGACY[0]
        self.session = ""
        self._wire = wire
        self._ids = count(1)

    def open(self) -> ProbeResponse:
        answer = self._greet({})
        if self.name == STATELESS:
            if answer.has_result and not modern_greeting(answer.result):
                answer.shape = "other"
            return answer
        while older := next_version(self.version, RefusedError("", error=answer.error)):
            self.version = older
            answer = self._greet({})
        if answer.has_result:
            if is_revision(agreed := answer.result.get("protocolVersion")):
                self.version = str(agreed)
            self.session = answer.session
            ready = {"jsonrpc": "2.0", "method": "notifications/initialized"}
            self._wire.post(ready, self._headers(self.session))
        return answer

    def forge(self, header: str, value: str) -> ProbeResponse:
        """Send the opening request again with one more header, and end any session it starts."""
        answer = self._greet({header: value})
        if answer.session and answer.session != self.session and self.name == STATEFUL:
            self.end(answer.session)
        return answer

    def request(self, method: str, params: Mapping[str, Any], session: str = "") -> ProbeResponse:
        return self._send(method, params, self._headers(session or self.session))

    def call_tool(self, name: str, arguments: Mapping[str, Any], schema: Any) -> ProbeResponse:
        headers = self._headers(self.session)
        if self.name == STATELESS:
            from frisk_client import sdk

            with suppress(RefusedError):
                headers |= sdk.mirrored_headers(schema, arguments)
        return self._send("tools/call", {"name": name, "arguments": arguments}, headers)

    def end(self, session: str) -> ProbeResponse:
        if session == self.session:
            self.session = ""
        return self._wire.delete(self._headers(session))

    def close(self) -> None:
        if self.session:
            self.end(self.session)

    def saw(
        self, check: str, step: str, answer: ProbeResponse | None = None, **facts: Any
    ) -> Observation:
        data = {"era": self.name, **(answer.facts() if answer else {}), **facts}
        return Observation(Seen.HTTP_PROBE, check, step, data=data)

    def _greet(self, headers: Mapping[str, str]) -> ProbeResponse:
        if self.name == STATELESS:
            return self._send("server/discover", {}, headers)
        hello = {"protocolVersion": self.version, "capabilities": {}, "clientInfo": CLIENT_INFO}
        return self._send("initialize", hello, headers)

    def _headers(self, session: str) -> dict[str, str]:
        return {"MCP-Protocol-Version": self.version, **({_SESSION: session} if session else {})}

    def _send(
        self, method: str, params: Mapping[str, Any], headers: Mapping[str, str]
    ) -> ProbeResponse:
        if self.name == STATELESS:
            params = {**params, "_meta": _META}
            headers = {**headers, **modern_headers(method, params)}
        message = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}
        return self._wire.post(message, headers)
