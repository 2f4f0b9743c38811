"""The two HTTP transports: Streamable HTTP, and the older HTTP+SSE."""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import httpx2

from frisk_client.origin import Origin, OriginHttpClient, abort
from frisk_client.transport import (
    STREAM_WAIT,
    TOO_LARGE,
    AuthError,
    ClosedError,
    Deadline,
    ExchangeEnded,
    Inbox,
    RefusedError,
    ServerError,
    SilenceError,
    in_background,
)
from frisk_core import limits

_EVENT_STREAM = "text/event-stream"
POST_HEADERS = {"Accept": f"application/json, {_EVENT_STREAM}", "Content-Type": "application/json"}
# Seconds to wait for a notification to be accepted, and for a session to be ended.
_ACCEPT_WAIT = 3.0
_GOODBYE_WAIT = 0.5
# Seconds before a closed stream is opened again, unless the server asks for longer.
_SHORTEST_RETRY = 0.1
_MAX_SCOPES = 20


@dataclass(slots=True)
class _StreamPosition:
    """Where an event stream got to, and how long to wait before resuming it."""

    event_id: str = ""
    delay: float = _SHORTEST_RETRY

    @property
    def headers(self) -> dict[str, str]:
        resuming = {"Last-Event-ID": self.event_id} if self.event_id else {}
        return {"Accept": _EVENT_STREAM, **resuming}


class _HttpTransport:
    is_http = True

    def __init__(self, origin: Origin, deadline: Deadline):
        self.inbox = Inbox()
        self._origin = origin
        self._deadline = deadline
        self._web = OriginHttpClient(origin, deadline)
        self._responses: dict[int, httpx2.Response] = {}

    def send(self, data: bytes, request_id: int | None, headers: Mapping[str, str]) -> None:
        thread = self._start(partial(self._post, data, request_id, headers), request_id)
        if request_id is None:
            # Keeps the order: `initialized` must arrive before the first list request.
            thread.join(self._deadline.within(_ACCEPT_WAIT).remaining)

    def open_stream(self, headers: Mapping[str, str]) -> None:
        """Do nothing. Only Streamable HTTP has a separate stream for notifications."""

    def abort(self, request_id: int) -> None:
        """Close the response that a request's reply would come in."""
        if response := self._responses.get(request_id):
            abort(response)

    def logged(self, text: str) -> bool:
        return False

    def close(self) -> None:
        self.inbox.closed = True
        self._web.close()

    def _post(self, data: bytes, request_id: int | None, headers: Mapping[str, str]) -> None:
        raise NotImplementedError

    def _start(self, exchange: Callable[[], None], request_id: int | None) -> threading.Thread:
        def run() -> None:
            try:
                exchange()
            except ServerError as error:
                if request_id is not None:
                    self.inbox.put(ExchangeEnded(request_id, error))

        return in_background(run)

    def _accepted(self, response: httpx2.Response, request_id: int | None) -> bool:
        if not response.is_success and request_id is not None:
            error = _refusal(response, self._origin)
            body = b"" if isinstance(error, AuthError) else read_body(response)
            self.inbox.put(ExchangeEnded(request_id, error, body))
        return response.is_success


class StreamableTransport(_HttpTransport):
    """Sends each message as a POST, whose response holds the reply as JSON or as events."""

    def __init__(self, origin: Origin, deadline: Deadline):
        super().__init__(origin, deadline)
        # The headers that every request of a legacy session carries.
        self._session: dict[str, str] = {}

    def close(self) -> None:
        self.inbox.closed = True
        if self._session:
            self._start(self._end_session, None).join(_GOODBYE_WAIT)
        super().close()

    def open_stream(self, headers: Mapping[str, str]) -> None:
        answered = threading.Event()
        in_background(partial(self._follow_stream, headers, answered))
        answered.wait(self._deadline.within(STREAM_WAIT).remaining)

    def _follow_stream(self, headers: Mapping[str, str], answered: threading.Event) -> None:
        """Relay the session's GET stream, and reopen it as clients do. A server may have none."""
        position = _StreamPosition()
        try:
            while not self.inbox.closed:
                asking = {**self._session, **headers, **position.headers}
                with self._web.exchange("GET", self._origin.url, asking) as response:
                    answered.set()
                    if not response.is_success or not is_event_stream(response):
                        return
                    if not self._relay_events(response, position):
                        return
                time.sleep(position.delay)
                position.delay *= 2
        except ServerError as error:
            # A stream may break, but a message that was too large to read must not go unnoticed.
            if str(error) == TOO_LARGE:
                self.inbox.put(error)
        finally:
            answered.set()

    def _end_session(self) -> None:
        with self._web.exchange("DELETE", self._origin.url, self._session):
            pass

    def _post(self, data: bytes, request_id: int | None, headers: Mapping[str, str]) -> None:
        legacy = "Mcp-Method" not in headers
        if legacy and self._session:
            headers = self._session = {**self._session, **headers}
        url = self._origin.url
        with self._web.exchange("POST", url, {**POST_HEADERS, **headers}, data) as response:
            if not self._accepted(response, request_id) or request_id is None:
                return
            session_id = response.headers.get("mcp-session-id", "")
            if legacy and not self._session and re.fullmatch(r"[ -~]+", session_id):
                self._session = {"Mcp-Session-Id": session_id}
            self._relay(response, request_id, headers, _StreamPosition())

    def _resume(
        self, request_id: int, headers: Mapping[str, str], position: _StreamPosition
    ) -> None:
        time.sleep(self._deadline.within(position.delay).remaining)
        resuming = {**self._session, **headers, **position.headers}
        with self._web.exchange("GET", self._origin.url, resuming) as response:
            if self._accepted(response, request_id):
                self._relay(response, request_id, headers, position)

    def _relay(
        self,
        response: httpx2.Response,
        request_id: int,
        headers: Mapping[str, str],
        position: _StreamPosition,
    ) -> None:
        self._responses[request_id] = response
        try:
            if is_event_stream(response):
                self._relay_events(response, position)
            elif body := read_body(response):
                self.inbox.put(body)
        finally:
            del self._responses[request_id]

        def resume() -> None:
            # A server may close a stream early, and send the reply to a GET with Last-Event-ID.
            self._start(partial(self._resume, request_id, headers, position), request_id)

        status = response.status_code
        error = RefusedError(f"the HTTP {status} response held no MCP reply", status=status)
        self.inbox.put(
            ExchangeEnded(request_id, error, resume=resume if position.event_id else None)
        )

    def _relay_events(self, response: httpx2.Response, position: _StreamPosition) -> bool:
        """Pass on each message, and return whether it was the server that ended the stream."""
        for event in read_events(response):
            # An old SSE server may open its stream, with an endpoint, for any request.
            if event.event == "endpoint" or self.inbox.closed:
                return False
            position.event_id = event.id or position.event_id
            if event.retry:
                position.delay = max(_SHORTEST_RETRY, min(event.retry, 3_600_000) / 1000)
            if event.event == "message" and event.data:
                self.inbox.put(event.data.encode())
        return True


class SseTransport(_HttpTransport):
    """One GET carries every reply. Its first event says where to POST."""

    def __init__(self, origin: Origin, deadline: Deadline, opening: Deadline | None = None):
        """`opening` is a shorter limit on the wait for that first event."""
        super().__init__(origin, deadline)
        deadline = opening or deadline
        self._endpoint: httpx2.URL | None = None
        self._failure: ServerError = SilenceError(
            f"timed out after {deadline.seconds:g} s, waiting for the stream's endpoint event"
        )
        self._opened = threading.Event()
        in_background(self._listen)
        self._opened.wait(deadline.remaining)
        if self._endpoint is None:
            failure = self._failure
            self.close()
            raise failure

    def _listen(self) -> None:
        try:
            with self._web.exchange("GET", self._origin.url, {"Accept": _EVENT_STREAM}) as response:
                if not response.is_success:
                    raise _refusal(response, self._origin)
                if not is_event_stream(response):
                    raise ServerError("the response is not an event stream; check the URL's path")
                for event in read_events(response):
                    if event.event == "endpoint" and self._endpoint is None:
                        self._endpoint = self._origin.resolve(event.data, response.url, "endpoint")
                        self._opened.set()
                    elif event.event == "message" and event.data and self._endpoint:
                        self.inbox.put(event.data.encode())
            raise ClosedError("the server closed its event stream")
        except ServerError as error:
            self._failure = error
            self._opened.set()
            self.inbox.put(error)

    def _post(self, data: bytes, request_id: int | None, headers: Mapping[str, str]) -> None:
        assert self._endpoint is not None
        with self._web.exchange("POST", self._endpoint, POST_HEADERS, data) as response:
            if self._accepted(response, request_id):
                # Reading it to the end lets the socket be used again.
                with suppress(ServerError):
                    read_body(response)


def _refusal(response: httpx2.Response, origin: Origin) -> RefusedError:
    status = response.status_code
    if status in (401, 403):
        challenge = response.headers.get("www-authenticate", "")
        return AuthError(status, _auth_advice(challenge, origin), challenge)
    return RefusedError(f"the server answered HTTP {status}", status=status)


def _auth_advice(challenge: str, origin: Origin) -> str:
    if origin.login and "insufficient_scope" in challenge:
        # The scopes go into a command that the user will paste, so only plain ones are shown.
        wanted = re.search(r'(?i)\bscope\s*=\s*(?:"([^"]*)"|([^\s,]*))', challenge)
        scopes = [*origin.login.scopes, *(wanted[1] or wanted[2] or "" if wanted else "").split()]
        plain = [one for one in dict.fromkeys(scopes) if re.fullmatch(r"(?a)\w[\w:./-]{0,99}", one)]
        flags = "".join(f" --scope {one}" for one in plain[:_MAX_SCOPES])
        return f"the login does not allow enough: run `frisk login{flags}` on this URL"
    if origin.login:
        return "the server refused the saved login: run `frisk login` on this URL again"
    if "resource_metadata" in challenge and "authorization" not in map(str.lower, origin.headers):
        return "run `frisk login` on this URL"
    return (
        "put a valid token in FRISK_AUTH_TOKEN, or name the variable that holds one with "
        "--auth-env. If the server uses OAuth, give no token and run `frisk login` on this URL"
    )


def is_event_stream(response: httpx2.Response) -> bool:
    content_type: str = response.headers.get("content-type", "")
    return content_type.partition(";")[0].strip().lower() == _EVENT_STREAM


def read_events(response: httpx2.Response) -> Iterator[httpx2.ServerSentEvent]:
    # Clients read an event stream as UTF-8, whatever charset the server declares.
    response.encoding = "utf-8-sig"
    return iter(httpx2.EventSource(response, max_event_size=limits.MAX_MESSAGE_BYTES))


def read_body(response: httpx2.Response) -> bytes:
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > limits.MAX_MESSAGE_BYTES:
            raise ServerError(TOO_LARGE)
    return bytes(body)
