"""Connect to a server and send single requests, for the conformance checks and the fuzzer."""

from __future__ import annotations

import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from frisk_client import calls, listing
from frisk_client.connection import Connection
from frisk_client.handshake import Dialer
from frisk_client.stdio import Output, StdioTransport
from frisk_client.transport import (
    AuthError,
    ClosedError,
    Deadline,
    RefusedError,
    ServerError,
    SilenceError,
    StartError,
    Transport,
)
from frisk_core.model import Coverage, FriskError, Observation
from frisk_core.secrets.masking import all_text

if TYPE_CHECKING:
    from frisk_client.origin import Origin

# Each call starts or dials the server afresh, and raises `ServerError` if there is no handshake.
Connect = Callable[[], AbstractContextManager[Connection]]

RESULT, PROTOCOL_ERROR, HANG, CRASH = "result", "protocol-error", "hang", "crash"
# HTTP 401, 403 or 429, which says nothing about how the server handles the request.
DENIED = "denied"
# The answer was too large, or not JSON. The server may be running, but the connection is lost.
UNREADABLE = "unreadable"
_TOO_MANY_REQUESTS = 429


class Probed(NamedTuple):
    observations: tuple[Observation, ...] = ()
    coverage: tuple[Coverage, ...] = ()


class Reply(NamedTuple):
    outcome: str
    result: Any = None
    # The JSON-RPC error's code and the HTTP status, where there was one.
    code: int | None = None
    status: int | None = None
    # The JSON-RPC error's text.
    error: str = ""


class Opener:
    """A `Connect` that opens the newest era, and can also open the legacy one."""

    def __init__(self, ways: Sequence[Callable[[], Transport]], timeout: float, patience: float):
        self._timeout = timeout
        self._ways = list(ways)
        self._patience = patience
        self._dialer = self._new_dialer()

    @contextmanager
    def __call__(self) -> Iterator[Connection]:
        try:
            yield self._open()
        finally:
            self._dialer.close()

    @contextmanager
    def legacy(self) -> Iterator[Connection | None]:
        """Yield a legacy connection, or None if the server refuses `initialize` or exits."""
        with closing(self._new_dialer()) as dialer:
            try:
                # Allow the whole time limit, so that a slow start doesn't change the report.
                connection = dialer.connect_legacy()
            except AuthError:
                raise
            except (RefusedError, ClosedError):
                connection = None
            yield connection

    @contextmanager
    def older(self) -> Iterator[Connection]:
        """Open the legacy era of a server that is known to speak it."""
        with closing(self._new_dialer()) as dialer:
            yield dialer.connect_legacy()

    def _new_dialer(self) -> Dialer:
        return Dialer(self._ways[0], Deadline(self._timeout), self._patience)

    def _open(self) -> Connection:
        self._dialer.deadline = Deadline(self._timeout)
        try:
            connection = self._dialer.reconnect()
        except ServerError as error:
            if len(self._ways) == 1 or not listing.may_be_old_sse(error):
                raise
            self._dialer.close()
            del self._ways[0]
            self._dialer = self._new_dialer()
            return self._open()
        del self._ways[1:]
        return connection


class Caller:
    """Sends requests to one server, reconnecting after a hang, a crash or an unreadable reply."""

    def __init__(self, connect: Connect):
        self._connect = connect
        self._stack = ExitStack()
        self._connection: Connection | None = None
        self.starts = 0

    def connection(self) -> Connection:
        """Raises `ServerError` or `FriskError` if the server won't start."""
        if self._connection is None:
            self.starts += 1
            self._connection = self._stack.enter_context(self._connect())
        return self._connection

    def ask(self, method: str, params: Any, seconds: float, schema: Any = None) -> Reply:
        connection = self.connection()
        reply = ask(connection, method, params, seconds, schema)
        # An HTTP server may drop one exchange, as for a body that is too large, and live on.
        if reply.outcome == CRASH and ask(connection, "tools/list", {}, seconds).outcome == RESULT:
            return Reply(PROTOCOL_ERROR)
        if reply.outcome in (HANG, CRASH, UNREADABLE):
            self.close()
        return reply

    def dies_within(self, seconds: float) -> bool:
        died = self._connection is not None and not self._connection.listen(seconds)
        if died:
            self.close()
        return died

    def close(self) -> None:
        self._connection = None
        self._stack.close()


class _PerRequestDeadline(Deadline):
    """Gives every HTTP exchange the whole time, however old its connection is."""

    @property
    def remaining(self) -> float:
        return Deadline(self.seconds).remaining


def stdio_connect(
    spawn: Callable[[], subprocess.Popen[bytes]], timeout: float, output: Output | None = None
) -> Opener:
    """Return an `Opener` for a local server. `timeout` is per start; `output` gets its output."""
    kept = output or Output()
    return Opener([lambda: StdioTransport(spawn, kept)], timeout, listing.STDIO_PATIENCE)


def remote_connect(origin: Origin, transport: str, timeout: float) -> Opener:
    """Only the server's own origin is contacted. `transport` is "auto", "http" or "sse"."""
    if transport not in ("auto", "http", "sse"):
        raise FriskError(f"unknown transport {transport!r}: use auto, http or sse")
    from frisk_client.http import SseTransport, StreamableTransport

    deadline = _PerRequestDeadline(timeout)
    ways: dict[str, Callable[[], Transport]] = {
        "http": lambda: StreamableTransport(origin, deadline),
        "sse": lambda: SseTransport(origin, deadline),
    }
    chosen = [way for name, way in ways.items() if transport in ("auto", name)]
    return Opener(chosen, timeout, listing.REMOTE_PATIENCE)


def ask(
    connection: Connection, method: str, params: Any, seconds: float, schema: Any = None
) -> Reply:
    """Send one request. A server failure is returned as the outcome, and is not raised.

    `schema` is the input schema of the tool that it calls.
    """
    calls.prepare(connection)
    connection.deadline = Deadline(seconds)
    try:
        return Reply(RESULT, calls.call(connection, method, params, schema))
    except RefusedError as error:
        if isinstance(error, AuthError) or error.status == _TOO_MANY_REQUESTS:
            return Reply(DENIED, status=error.status)
        said = all_text(error.error)
        is_code = type(error.code) is int and abs(error.code) < 1 << 31
        return Reply(PROTOCOL_ERROR, None, error.code if is_code else None, error.status, said)
    except SilenceError:
        return Reply(HANG)
    except (ClosedError, StartError):
        return Reply(CRASH)
    except ServerError:
        return Reply(UNREADABLE)
