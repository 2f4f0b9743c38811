"""Carry a stdio client's messages to a remote server, and the server's back, in either era."""

from __future__ import annotations

import json
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any

from frisk_client.connection import VERSION_KEY, modern_headers
from frisk_client.http import SseTransport, StreamableTransport
from frisk_client.listing import may_be_old_sse
from frisk_client.origin import Origin
from frisk_client.transport import AuthError, ClosedError, Deadline, ExchangeEnded, ServerError

# A call takes as long as the client lets it.
_NO_LIMIT = 365 * 86_400.0
_OPENING_SECONDS = 30.0

RequestId = str | int


class Bridge:
    """One connection to a remote server.

    `schema_of` returns a tool's approved input schema. `is_open` returns whether the client is
    still waiting for the reply to a request.
    """

    def __init__(
        self,
        origin: Origin,
        transport: str,
        schema_of: Callable[[str], Any],
        is_open: Callable[[RequestId], bool],
    ) -> None:
        self._origin = origin
        self._schema_of = schema_of
        self._is_open = is_open
        self._may_fall_back = transport == "auto"
        self._transport = (
            self._old_sse()
            if transport == "sse"
            else StreamableTransport(origin, Deadline(_NO_LIMIT))
        )
        self._numbers = count(1)
        # Each request in flight, by the number that the transport knows it by.
        self._sent: dict[int, dict[str, Any]] = {}
        self._legacy_headers: dict[str, str] = {}
        self._opening: RequestId | None = None

    def send(self, line: bytes) -> None:
        message = json.loads(line)
        method, params = message.get("method"), message.get("params")
        params = params if isinstance(params, dict) else {}
        if method == "notifications/cancelled" and not self._legacy_headers:
            # A modern client cancels a request by closing its stream.
            for sent, request in list(self._sent.items()):
                if request["id"] == params.get("requestId"):
                    self._transport.abort(sent)
            return
        if isinstance(self._transport, SseTransport):
            # On this transport, nothing else says that a request is over.
            self._sent = {n: one for n, one in self._sent.items() if self._is_open(one["id"])}
        number = None
        if method and message.get("id") is not None:
            number = next(self._numbers)
            self._sent[number] = message
        if method == "initialize":
            self._opening = message.get("id")
        self._transport.send(line, number, self._headers(str(method), params))
        if method == "notifications/initialized":
            self._transport.open_stream(self._legacy_headers)

    def receive(self) -> bytes | tuple[RequestId, str]:
        """Return the next message, or a request's id and why it will get no reply.

        Raise `ServerError` once the connection is lost.
        """
        while True:
            arrival = self._transport.inbox.get(_NO_LIMIT)
            if isinstance(arrival, ServerError):
                raise arrival
            if isinstance(arrival, bytes):
                self._note_version(arrival)
                return arrival
            if arrival and (ending := self._ended(arrival)):
                return ending

    def finish(self) -> None:
        """End the connection, unless a reply is still to come."""
        if not any(self._is_open(request["id"]) for request in list(self._sent.values())):
            self._transport.inbox.put(ClosedError("the client has left"))

    def close(self) -> None:
        self._transport.close()

    def _old_sse(self) -> SseTransport:
        return SseTransport(self._origin, Deadline(_NO_LIMIT), Deadline(_OPENING_SECONDS))

    def _headers(self, method: str, params: dict[str, Any]) -> dict[str, str]:
        meta = params.get("_meta")
        if not (isinstance(meta, dict) and isinstance(meta.get(VERSION_KEY), str)):
            return self._legacy_headers
        headers = modern_headers(method, params) | {"MCP-Protocol-Version": meta[VERSION_KEY]}
        schema = self._schema_of(str(params.get("name"))) if method == "tools/call" else None
        if "x-mcp-header" in str(schema):
            from frisk_client import sdk

            with suppress(ServerError):
                headers |= sdk.mirrored_headers(schema, params.get("arguments"))
        return headers

    def _note_version(self, data: bytes) -> None:
        if self._opening is not None:
            with suppress(ValueError, LookupError, TypeError, RecursionError):
                reply = json.loads(data)
                version = str(reply["result"]["protocolVersion"])
                if reply["id"] == self._opening and version.isascii() and version.isprintable():
                    self._legacy_headers, self._opening = {"MCP-Protocol-Version": version}, None

    def _ended(self, ended: ExchangeEnded) -> bytes | tuple[RequestId, str] | None:
        request = self._sent.get(ended.request_id)
        if request and self._is_open(request["id"]) and ended.resume:
            ended.resume()
            return None
        self._sent.pop(ended.request_id, None)
        if not request or not self._is_open(request["id"]):
            return None
        is_refused = may_be_old_sse(ended.error) and not isinstance(ended.error, AuthError)
        if request["method"] == "initialize" and self._may_fall_back and is_refused:
            self._may_fall_back = False
            with suppress(ServerError):
                old, self._transport = self._transport, self._old_sse()
                old.close()
                self.send(json.dumps(request).encode())
                return None
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            # The client acts on a refusal's code, as when it chooses a protocol version.
            error = json.loads(ended.body)["error"]
            if isinstance(error["code"], int):
                return json.dumps({"jsonrpc": "2.0", "id": request["id"], "error": error}).encode()
        return request["id"], str(ended.error)
