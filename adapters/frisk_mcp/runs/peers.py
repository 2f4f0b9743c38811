"""The two kinds of server that a relay can talk to: a local process, and a URL."""

from __future__ import annotations

import os
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from frisk_mcp.runs.relay import lines, write_line

if TYPE_CHECKING:
    from frisk_client.bridge import Bridge
    from frisk_sandbox.confinement import Running

_LONGEST_LOG_LINE = 10_000


class Local:
    def __init__(self, running: Running, on_stderr: Callable[[str], None]) -> None:
        process = self._process = running.process
        assert process.stdin and process.stdout and process.stderr
        self._running = running
        self._stdin, self._stdout, stderr = process.stdin, process.stdout, process.stderr

        def pass_on() -> None:
            for line in lines(stderr.fileno()):
                text = line[:_LONGEST_LOG_LINE].decode("utf-8", "replace").rstrip("\r")
                # Half of a secret would not be recognised, so a line is cut between words.
                on_stderr(text if len(line) <= _LONGEST_LOG_LINE else text.rpartition(" ")[0])

        self._logger = threading.Thread(target=pass_on, daemon=True)
        self._logger.start()

    def send(self, line: bytes) -> None:
        write_line(self._stdin.fileno(), line)

    def arrivals(self) -> Iterator[bytes]:
        return lines(self._stdout.fileno())

    def end_input(self) -> None:
        with suppress(OSError):
            self._stdin.close()

    def problem(self) -> str:
        path = self._running.replaced_file()
        return (
            f"{os.path.basename(path)} was replaced, and the server could now write to it, so the "
            "server was stopped. Restart it from your client"
            if path
            else ""
        )

    def ending(self) -> str:
        self._logger.join(1)
        try:
            return f"the server exited with status {self._process.wait(1)}"
        except subprocess.TimeoutExpired:
            return "the server closed its standard output"


class Remote:
    def __init__(self, bridge: Bridge) -> None:
        self._bridge = bridge
        self._ending = "the connection to the server ended"
        self.send = bridge.send

    def arrivals(self) -> Iterator[bytes | tuple[str | int, str]]:
        from frisk_client.transport import ServerError

        try:
            while True:
                yield self._bridge.receive()
        except ServerError as error:
            self._ending = str(error)

    def end_input(self) -> None:
        self._bridge.finish()

    def problem(self) -> str:
        return ""

    def ending(self) -> str:
        return self._ending
