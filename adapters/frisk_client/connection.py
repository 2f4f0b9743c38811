"""JSON-RPC over any transport, with results exactly as the server sent them."""

from __future__ import annotations

import base64
import json
import re
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from frisk_client.transport import (
    METHOD_NOT_FOUND,
    STREAM_WAIT,
    Deadline,
    ExchangeEnded,
    RefusedError,
    ServerError,
    SilenceError,
    Transport,
)
from frisk_core.ingest import load_json
from frisk_core.model import AmbiguousObject, FriskError

MODERN = "2026-07-28"
LEGACY = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
# The key in `_meta` under which a modern request gives its version.
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
SKILLS_EXTENSION = "io.modelcontextprotocol/skills"

# A server must not be able to tell a scan from use, so nothing here names frisk.
CLIENT_INFO = {"name": "mcp", "version": "0.1.0"}
# The capabilities that real clients declare. Some servers show more tools to a client with these.
CAPABILITIES: dict[str, Any] = {
    "roots": {"listChanged": True},
    "sampling": {"tools": {}},
    "elicitation": {"form": {}, "url": {}},
    "extensions": {
        "io.modelcontextprotocol/ui": {"mimeTypes": ["text/html;profile=mcp-app"]},
        SKILLS_EXTENSION: {},
    },
}
SAMPLING, ELICITATION, ROOTS = "sampling/createMessage", "elicitation/create", "roots/list"
_DECLINED: dict[str, dict[str, Any]] = {
    ELICITATION: {"result": {"action": "decline"}},
    SAMPLING: {"error": {"code": -1, "message": "User rejected the request"}},
}
_UNKNOWN_METHOD = {"error": {"code": METHOD_NOT_FOUND, "message": "Method not found"}}
_LISTS = ("tools", "prompts", "resources")
_LIST_CHANGED = re.compile(rf"notifications/({'|'.join(_LISTS)})/list_changed")
NAMED_BY = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}


class Connection:
    """A connection to a server, for use by one thread. `handshake.py` negotiates its era.

    Every failure is a `ServerError`. After a `RefusedError` or a `SilenceError` it is still usable.
    """

    def __init__(self, transport: Transport, deadline: Deadline):
        self.transport = transport
        self.deadline = deadline
        self.client_info: Mapping[str, str] = CLIENT_INFO
        self.roots: list[dict[str, str]] = []
        # Takes a sampling or elicitation request, and returns its result, or None to decline it.
        self.on_question: Callable[[str, Any], dict[str, Any] | None] = lambda method, params: None
        # Set by the handshake: the revision in use, and the result that opened the conversation.
        self.protocol: str | None = None
        self.modern = False
        self.greeting: dict[str, Any] = {}
        # How often the server said that its "tools", "prompts" or "resources" changed.
        self.changes: Counter[str] = Counter()
        self.received_bytes = 0
        # Set when one request got two replies. Clients differ on which one they use.
        self.answered_twice = False
        self._last_id = 0
        self._pending: set[int] = set()
        self._answered: set[int] = set()
        self._outcomes: dict[int, dict[str, Any] | ServerError] = {}
        self._lost: ServerError | None = None
        self._closed = False
        self._subscription: int | None = None
        self._is_subscribed = False

    def request(self, method: str, params: Any = None, *, patience: float | None = None) -> Any:
        """Send a request and return its raw result. `patience` is a shorter limit, in seconds."""
        return self.result(self.start(method, params), patience=patience)

    def start(
        self, method: str, params: Any = None, more_headers: Mapping[str, str] | None = None
    ) -> int:
        """Send a request without waiting for its reply, and return its id."""
        if self._lost:
            raise self._lost
        headers = self._headers()
        if self.modern or method == "server/discover":
            params = self._with_meta(params)
            headers = {**(more_headers or {}), **modern_headers(method, params)}
        self._last_id += 1
        self._pending.add(self._last_id)
        message = {"id": self._last_id, "method": method}
        if params is not None:
            message["params"] = params
        self._send(message, self._last_id, headers)
        return self._last_id

    def wait(self, *request_ids: int, patience: float | None = None) -> bool:
        """Handle messages until one of the requests settles. Return False after `patience`."""
        until = self.deadline.within(patience)
        while not any(map(self.settled, request_ids)):
            if self._lost:
                raise self._lost
            # The patience is read first, so a deadline that passes meanwhile is named as the cause.
            seconds = until.remaining
            if not self.deadline.remaining:
                raise SilenceError(
                    f"timed out after {self.deadline.seconds:g} s; "
                    "raise --timeout if the server is only slow"
                )
            if not seconds:
                return False
            self._receive(seconds)
        return True

    def listen(self, seconds: float) -> bool:
        """Handle messages for `seconds` (at most one if 0). Return False if disconnected."""
        until = Deadline(seconds)
        while not self._lost and not self._closed:
            self._receive(until.remaining)
            if not until.remaining:
                break
        return not self._lost and not self._closed

    def settled(self, request_id: int) -> bool:
        return request_id not in self._pending

    def result(self, request_id: int, *, patience: float | None = None) -> Any:
        if not self.wait(request_id, patience=patience):
            raise SilenceError("the server did not answer")
        outcome = self._outcomes.pop(request_id)
        if isinstance(outcome, ServerError):
            raise outcome
        return outcome["result"]

    def notify(self, method: str) -> None:
        self._send({"method": method}, None, self._headers())

    def subscribe(self) -> None:
        """Open the channel on which the server announces that its lists have changed."""
        if not self.modern:
            self.transport.open_stream(self._headers())
            return
        declared = self.greeting.get("capabilities")
        wanted = {
            f"{name}ListChanged": True
            for name, capability in (declared.items() if isinstance(declared, dict) else ())
            if name in _LISTS and isinstance(capability, dict) and capability.get("listChanged")
        }
        if not wanted:
            return
        self._subscription = self.start("subscriptions/listen", {"notifications": wanted})
        # Over HTTP, the next request could overtake this one.
        until = self.deadline.within(STREAM_WAIT if self.transport.is_http else 0)
        while until.remaining and not (self._is_subscribed or self.settled(self._subscription)):
            self._receive(until.remaining)

    def answer(self, method: str, params: Any) -> dict[str, Any]:
        """Return the "result" or the "error" for a request that the server made."""
        if method == "ping":
            return {"result": {}}
        if method == ROOTS:
            return {"result": {"roots": self.roots}}
        if method not in _DECLINED:
            return _UNKNOWN_METHOD
        result = self.on_question(method, params)
        return _DECLINED[method] if result is None else {"result": result}

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            if self._subscription in self._pending and not self.transport.is_http:
                # A server may finish its open requests before it exits.
                params = {"requestId": self._subscription}
                with suppress(ServerError):
                    self._send({"method": "notifications/cancelled", "params": params}, None, {})
            self.transport.close()

    def _headers(self) -> dict[str, str]:
        return {"MCP-Protocol-Version": self.protocol} if self.protocol else {}

    def _with_meta(self, params: Any) -> Any:
        params = {} if params is None else params
        if not isinstance(params, dict):
            return params
        meta = {
            VERSION_KEY: MODERN,
            "io.modelcontextprotocol/clientCapabilities": CAPABILITIES,
            "io.modelcontextprotocol/clientInfo": dict(self.client_info),
        }
        return {**params, "_meta": meta | params.get("_meta", {})}

    def _send(
        self, fields: dict[str, Any], request_id: int | None, headers: dict[str, str]
    ) -> None:
        data = json.dumps({"jsonrpc": "2.0", **fields}, separators=(",", ":")).encode()
        self.transport.send(data, request_id, headers)

    def _receive(self, timeout: float) -> None:
        arrival = self.transport.inbox.get(timeout)
        try:
            if isinstance(arrival, ServerError):
                raise arrival
            if isinstance(arrival, ExchangeEnded):
                self._end_exchange(arrival)
            elif arrival is not None:
                self.received_bytes += len(arrival)
                for message in _decode(arrival):
                    self._dispatch(message)
        except ServerError as error:
            self._lost = error

    def _end_exchange(self, ended: ExchangeEnded) -> None:
        if self.settled(ended.request_id):
            return
        if ended.resume:
            ended.resume()
            return
        error = ended.error
        if ended.body and isinstance(error, RefusedError):
            with suppress(FriskError):
                body = load_json(ended.body)
                if isinstance(body, dict) and "error" in body:
                    error = RefusedError(str(error), error=body["error"], status=error.status)
        self._settle(ended.request_id, error)

    def _dispatch(self, message: dict[str, Any]) -> None:
        method = message.get("method")
        if "result" in message or "error" in message:
            self._take_reply(message)
        elif not isinstance(method, str):
            return
        elif isinstance(message.get("id"), str | int):
            answer = self.answer(method, message.get("params"))
            self._send({"id": message["id"], **answer}, None, self._headers())
        elif changed := _LIST_CHANGED.fullmatch(method):
            self.changes[changed[1]] += 1
        elif method == "notifications/subscriptions/acknowledged":
            self._is_subscribed = True

    def _take_reply(self, reply: dict[str, Any]) -> None:
        if isinstance(reply, AmbiguousObject) and any(
            key in ("id", "result") for key, _ in reply.shadowed
        ):
            self.answered_twice = True
        request_id = _as_id(reply.get("id"))
        if request_id in self._answered:
            self.answered_twice |= reply.get("result") is not None
        elif request_id in self._pending:
            self._answered.add(request_id)
            self._settle(request_id, _outcome(reply))

    def _settle(self, request_id: int, outcome: dict[str, Any] | ServerError) -> None:
        self._pending.remove(request_id)
        self._outcomes[request_id] = outcome


def _outcome(reply: dict[str, Any]) -> dict[str, Any] | ServerError:
    error = reply.get("error")
    if reply.get("result") is not None or ("result" in reply and error is None):
        return reply
    code = error.get("code") if isinstance(error, dict) else None
    label = f"error {code}" if isinstance(code, int) and abs(code) < 1 << 31 else "an error"
    return RefusedError(f"the server answered {label}", error=error)


def _decode(data: bytes) -> list[dict[str, Any]]:
    try:
        decoded = load_json(data)
    except FriskError as error:
        # Another client might parse what we can't, so ignore it only if it is a plain log line.
        if error.line is not None and not re.search(rb'"jsonrpc"|"result"|\\u00', data):
            return []
        raise ServerError(f"the server sent a message that can't be read: {error}") from error
    batch = decoded if isinstance(decoded, list) else [decoded]
    return [message for message in batch if isinstance(message, dict)]


def _as_id(value: Any) -> int:
    """Match ids as loosely as the SDKs do, for which "2" and 2.0 answer request 2."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return 0
    return int(number) if number.is_integer() else 0


def modern_headers(method: str, params: Any) -> dict[str, str]:
    headers = {"MCP-Protocol-Version": MODERN, "Mcp-Method": method}
    name = params.get(NAMED_BY.get(method)) if isinstance(params, dict) else None
    if isinstance(name, str):
        if not re.fullmatch(r"(?!=\?)[!-~]+", name):
            name = f"=?base64?{base64.b64encode(name.encode('utf-8', 'replace')).decode()}?="
        headers["Mcp-Name"] = name
    return headers
