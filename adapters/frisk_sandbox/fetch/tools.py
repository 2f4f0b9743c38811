"""Run npm or uv against one deadline."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from frisk_core.model import FriskError
from frisk_system.programs import quote

_REMINDER_SECONDS = 5.0


class Unreachable(FriskError):
    """The registry did not answer, so a cached download may be used instead."""


class NeedsBuilding(FriskError):
    """The package exists, but installing it or a dependency would run their code."""


class Mismatch(FriskError):
    """A download does not match its expected hash."""


class Download:
    """One fetch's time limit and progress display."""

    def __init__(self, subject: str, timeout: float, progress: Callable[[str], None]) -> None:
        self.subject = subject
        self._timeout = timeout
        self._deadline = time.monotonic() + timeout
        self._progress = progress

    def run(
        self, step: str, argv: Sequence[str], folder: Path, env: Mapping[str, str]
    ) -> subprocess.CompletedProcess[str]:
        message = f"{step} {self.subject}"
        self._progress(message)
        started = time.monotonic()
        with subprocess.Popen(
            argv,
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                while (left := self._deadline - time.monotonic()) > 0:
                    try:
                        out, err = process.communicate(timeout=min(left, _REMINDER_SECONDS))
                    except subprocess.TimeoutExpired:
                        self._progress(f"{message} ({time.monotonic() - started:.0f} s)")
                    else:
                        return subprocess.CompletedProcess(argv, process.returncode, out, err)
            finally:
                if process.returncode is None:
                    _kill(process)
        raise Unreachable(
            f"Fetching {self.subject} took more than {self._timeout:g} s. "
            "Check the connection to the registry, or raise --fetch-timeout."
        )

    def unreachable(self, output: str) -> Unreachable:
        return Unreachable(
            f"The registry could not be reached for {self.subject}: {quote(output)} "
            "Check the connection and your registry settings."
        )


def _kill(process: subprocess.Popen[str]) -> None:
    with suppress(ProcessLookupError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)


def read_settings(path: Path) -> str:
    try:
        return path.read_text("utf-8", "replace") if path.is_file() else ""
    except OSError:
        return ""
