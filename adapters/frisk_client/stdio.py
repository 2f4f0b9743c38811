"""The stdio transport: one JSON message per line, to and from a process that `spawn` starts."""

from __future__ import annotations

import os
import queue
import re
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import IO

from frisk_client.transport import (
    TOO_LARGE,
    ClosedError,
    Deadline,
    Inbox,
    ServerError,
    StartError,
    in_background,
)
from frisk_core import limits
from frisk_core.model import Coverage, FriskError, Observation, Seen, Status

# Seconds to wait for an exit after each step: closing stdin, terminating and killing.
_EXIT_GRACE = 0.5
_MAX_UNSENT = 1_000
# Tells a message from a banner, without parsing it.
_MESSAGE_START = re.compile(rb'(?:\xef\xbb\xbf)?[\s\[]*\{\s*"')


class Capture:
    """Keeps the first and last `limit // 2` bytes of a stream of any length."""

    def __init__(self, limit: int):
        self._half = limit // 2
        self._head = bytearray()
        self._tail = bytearray()
        self._lock = threading.Lock()
        self.total = 0

    def add(self, chunk: bytes) -> None:
        with self._lock:
            self.total += len(chunk)
            room = self._half - len(self._head)
            self._head += chunk[:room]
            self._tail += chunk[room:]
            del self._tail[: -self._half]

    @property
    def dropped(self) -> int:
        return max(0, self.total - 2 * self._half)

    def kept(self) -> bytes:
        with self._lock:
            return (b"\n" if self.dropped else b"").join((self._head, self._tail))


class Output:
    """What a server wrote, over all of its runs."""

    def __init__(self) -> None:
        self.stdout = Capture(limits.MAX_STDOUT_KEPT_BYTES)
        self.stderr = Capture(limits.MAX_STDERR_KEPT_BYTES)
        self._latest_run_start = 0

    def begin_run(self) -> None:
        self._latest_run_start = self.stderr.total

    def latest_stderr(self) -> bytes:
        length = self.stderr.total - self._latest_run_start
        return self.stderr.kept()[-length:] if length else b""

    def stderr_tail(self) -> str:
        tail = self.latest_stderr()
        if len(tail) > limits.STDERR_TAIL_BYTES:
            # Drop the truncated first word: masking would not recognise half of a secret.
            tail = re.sub(rb"\A\S*\s?", b"", tail[-limits.STDERR_TAIL_BYTES :])
        return tail.decode("utf-8", "replace")

    def observations(self) -> tuple[Observation, ...]:
        return tuple(
            Observation(Seen.OUTPUT, name, value=capture.kept())
            for name, capture in self._channels()
            if capture.total
        )

    def coverage(self) -> tuple[Coverage, ...]:
        return tuple(
            Coverage(
                name,
                Status.DEGRADED,
                f"the server wrote {capture.total:,} bytes to {name}; {capture.dropped:,} in the "
                "middle were dropped, and not searched for canaries",
            )
            for name, capture in self._channels()
            if capture.dropped
        )

    def _channels(self) -> tuple[tuple[str, Capture], ...]:
        return ("stdout", self.stdout), ("stderr", self.stderr)


class StdioTransport:
    is_http = False

    def __init__(self, spawn: Callable[[], subprocess.Popen[bytes]], output: Output):
        try:
            self._process = spawn()
        except (OSError, FriskError) as error:
            raise StartError(f"the server could not be started: {error}") from error
        self.inbox = Inbox()
        self._output = output
        self._unsent: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        output.begin_run()
        in_background(self._write_stdin)
        self._readers = (in_background(self._read_stdout), in_background(self._read_stderr))

    def send(self, data: bytes, request_id: int | None, headers: Mapping[str, str]) -> None:
        if self._unsent.qsize() > _MAX_UNSENT:
            raise ServerError("the server keeps sending requests without reading the replies")
        self._unsent.put(data + b"\n")

    def open_stream(self, headers: Mapping[str, str]) -> None:
        """Do nothing: stdout carries every message."""

    def logged(self, text: str) -> bool:
        return text.encode() in self._output.latest_stderr()

    def close(self) -> None:
        self.inbox.closed = True
        self._unsent.put(None)
        try:
            if self._wait() is None:
                self._process.terminate()
                self._wait()
        finally:
            # Also after a clean exit: a sandbox's kill() ends whatever the server left behind.
            with suppress(OSError):
                self._process.kill()
            self._wait()
        # A child that outlives the server may hold the pipes open for ever.
        drained = Deadline(_EXIT_GRACE)
        for reader in self._readers:
            reader.join(drained.remaining)

    def _wait(self) -> int | None:
        try:
            return self._process.wait(_EXIT_GRACE)
        except subprocess.TimeoutExpired:
            return None

    def _write_stdin(self) -> None:
        stdin = self._process.stdin
        assert stdin is not None
        # A broken pipe needs no report here: the reader finds out how the server ended.
        with suppress(OSError, ValueError), stdin:
            while (data := self._unsent.get()) is not None:
                unwritten = memoryview(data)
                while unwritten:
                    unwritten = unwritten[os.write(stdin.fileno(), unwritten) :]

    def _read_stderr(self) -> None:
        for chunk in _chunks(self._process.stderr):
            self._output.stderr.add(chunk)

    def _read_stdout(self) -> None:
        line = bytearray()
        for chunk in _chunks(self._process.stdout):
            self._output.stdout.add(chunk)
            if self.inbox.closed:
                continue
            first, *others = chunk.split(b"\n")
            line += first
            if len(line) > limits.MAX_MESSAGE_BYTES:
                self.inbox.put(ServerError(TOO_LARGE))
                return
            for start in others:
                self._deliver(line)
                line = bytearray(start)
        if not self.inbox.closed:
            self._deliver(line)
            self.inbox.put(ClosedError(_describe_exit(self._wait())))

    def _deliver(self, line: bytearray) -> None:
        if _MESSAGE_START.match(line):
            self.inbox.put(bytes(line))


def _chunks(pipe: IO[bytes] | None) -> Iterator[bytes]:
    # Unbuffered: a daemon thread that holds a buffer's lock would abort the interpreter's exit.
    assert pipe is not None
    with suppress(OSError, ValueError), pipe:
        while chunk := os.read(pipe.fileno(), 1 << 16):
            yield chunk


def _describe_exit(status: int | None) -> str:
    if status is None:
        return "the server closed its standard output"
    if status >= 0:
        return f"the server exited with status {status}"
    try:
        return f"the server was killed by {signal.Signals(-status).name}"
    except ValueError:
        return f"the server was killed by signal {-status}"
