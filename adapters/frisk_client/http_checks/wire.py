"""Single HTTP exchanges with the named server: no proxy, no redirect and no retry."""

from __future__ import annotations

import json
import socket
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Any

import httpx2

from frisk_client.errors import ServerError
from frisk_client.http import POST_HEADERS, is_event_stream, read_body, read_events
from frisk_client.origin import Origin, as_server_error
from frisk_client.transport import in_background
from frisk_core.model import FriskError


@dataclass(slots=True)
class Answer:
    """`facts` is all that may leave this package. The rest is the server's text."""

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
        # A longer number is no error code, and could spell something out.
        is_code = type(code) is int and abs(code) < 1 << 16
        return {"status": self.status, "shape": self.shape, "code": code if is_code else None}


class Wire:
    def __init__(self, origin: Origin, timeout: float):
        self._url = origin.url
        self._timeout = timeout
        try:
            # A transport of our own ignores the proxy variables. A proxy would answer a forged
            # Host header itself.
            direct = httpx2.HTTPTransport(limits=httpx2.Limits(max_keepalive_connections=0))
        except (OSError, ValueError) as error:
            raise FriskError("the certificates can't be loaded: check SSL_CERT_FILE") from error
        self._client = httpx2.Client(headers=origin.headers, transport=direct, timeout=timeout + 1)

    def post(self, message: Mapping[str, Any], headers: Mapping[str, str]) -> Answer:
        return self._exchange("POST", {**POST_HEADERS, **headers}, message)

    def delete(self, headers: Mapping[str, str]) -> Answer:
        return self._exchange("DELETE", headers, {})

    def close(self) -> None:
        self._client.close()

    def _exchange(
        self, method: str, headers: Mapping[str, str], message: Mapping[str, Any]
    ) -> Answer:
        answers: list[Answer] = []
        sockets: list[socket.socket] = []

        def run() -> None:
            body = json.dumps(message).encode() if message else None
            try:
                with self._client.stream(method, self._url, headers=headers, content=body) as reply:
                    sockets.append(reply.extensions["network_stream"].get_extra_info("socket"))
                    answers.append(_answer(reply, message.get("id"), _is_local(sockets[0])))
            except Exception as error:
                cause = error if isinstance(error, ServerError) else as_server_error(error)
                answers.append(Answer(failure=str(cause)))

        # The library's time-out is for each read, which a trickle of bytes never reaches.
        in_background(run).join(self._timeout)
        if answers:
            return answers[0]
        for stalled in sockets:
            with suppress(OSError):
                stalled.shutdown(socket.SHUT_RDWR)
        return Answer(failure=f"no answer in {self._timeout:g} s; raise --timeout if it is slow")


def _is_local(connection: socket.socket) -> bool:
    with suppress(OSError, ValueError):
        theirs = connection.getpeername()[0]
        return bool(theirs == connection.getsockname()[0]) or ip_address(theirs).is_loopback
    return False


def _answer(response: httpx2.Response, request_id: int | None, is_local: bool) -> Answer:
    answer = Answer(response.status_code, is_local=is_local)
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
        # An error about the request as a whole may not know its id.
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
