"""An ordinary client of one protocol era, whose requests can be sent with a header changed."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import count
from typing import Any

from frisk_client.connection import CLIENT_INFO, LEGACY, MODERN, modern_headers
from frisk_client.errors import RefusedError
from frisk_client.handshake import modern_greeting, next_version
from frisk_client.http_checks.wire import Answer, Wire
from frisk_core.ingest.shapes import is_revision
from frisk_core.model import Observation, Seen

STATELESS, STATEFUL = "stateless", "stateful"
_SESSION = "Mcp-Session-Id"
_META = {
    "io.modelcontextprotocol/protocolVersion": MODERN,
    "io.modelcontextprotocol/clientInfo": CLIENT_INFO,
    "io.modelcontextprotocol/clientCapabilities": {},
}


class Era:
    def __init__(self, wire: Wire, name: str):
        self.name = name
        self.version = MODERN if name == STATELESS else LEGACY[0]
        self.session = ""
        self._wire = wire
        self._ids = count(1)

    def open(self) -> Answer:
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

    def forge(self, header: str, value: str) -> Answer:
        """Send the opening request again with one more header, and end any session it starts."""
        answer = self._greet({header: value})
        if answer.session and answer.session != self.session and self.name == STATEFUL:
            self.end(answer.session)
        return answer

    def request(self, method: str, params: Mapping[str, Any], session: str = "") -> Answer:
        return self._send(method, params, self._headers(session or self.session))

    def end(self, session: str) -> Answer:
        if session == self.session:
            self.session = ""
        return self._wire.delete(self._headers(session))

    def close(self) -> None:
        if self.session:
            self.end(self.session)

    def saw(self, check: str, step: str, answer: Answer | None = None, **facts: Any) -> Observation:
        data = {"era": self.name, **(answer.facts() if answer else {}), **facts}
        return Observation(Seen.HTTP_PROBE, check, step, data=data)

    def _greet(self, headers: Mapping[str, str]) -> Answer:
        if self.name == STATELESS:
            return self._send("server/discover", {}, headers)
        hello = {"protocolVersion": self.version, "capabilities": {}, "clientInfo": CLIENT_INFO}
        return self._send("initialize", hello, headers)

    def _headers(self, session: str) -> dict[str, str]:
        return {"MCP-Protocol-Version": self.version, **({_SESSION: session} if session else {})}

    def _send(self, method: str, params: Mapping[str, Any], headers: Mapping[str, str]) -> Answer:
        if self.name == STATELESS:
            params = {**params, "_meta": _META}
            headers = {**headers, **modern_headers(method, params)}
        message = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}
        return self._wire.post(message, headers)
