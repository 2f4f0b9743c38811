"""Run git on untrusted repositories, with no checkout, hook, filter, prompt or odd transport."""

from __future__ import annotations

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from frisk_core.model import FriskError
from frisk_system.programs import quote, search_path

GIT_SECONDS = 120
_MAX_OUTPUT_BYTES = 64 << 20
_PROTOCOLS = "https:http:ssh:git:file"
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "credential.interactive=false",
    "fetch.fsckObjects=true",
    "gc.auto=0",
    "log.showSignature=false",
    "maintenance.auto=false",
)
# Keep identity, connection and config variables. The others could point git at another repository.
_KEPT = (
    r"GIT_(SSL_\w+|SSH\w*|PROXY_\w+|(AUTHOR|COMMITTER)_\w+"
    r"|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY_\d+|VALUE_\d+))"
)
_FIXED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_LITERAL_PATHSPECS": "1",
}


class GitFailed(FriskError):
    """A git command failed. The message is its error output, made safe to show."""


class GitTimeout(GitFailed):
    """git was stopped at the time limit."""


class Git:
    def __init__(self, folder: Path, *, bare: bool, timeout: float | None = None) -> None:
        """`timeout` is the limit on each command, in seconds."""
        program = shutil.which("git", path=search_path())
        if program is None:
            raise FriskError("git is not on PATH. Install it, or use a plain folder instead.")
        self._folder = folder
        self._timeout = timeout or GIT_SECONDS
        settings = (word for setting in _SETTINGS for word in ("-c", setting))
        self._argv = [program, *([f"--git-dir={folder}"] if bare else []), *settings]
        self._env = {
            **{k: v for k, v in os.environ.items() if k[:4] != "GIT_" or re.fullmatch(_KEPT, k)},
            **_FIXED,
            "PATH": search_path(),
            # Otherwise a partial clone would fetch, by its own settings, whenever it is read.
            "GIT_ALLOW_PROTOCOL": "none",
        }

    def run(
        self, *arguments: str, data: bytes = b"", url: str = "", env: Mapping[str, str] = {}
    ) -> str:
        """Run git and return its output. Transports are allowed only if `url` is given."""
        allowed = {"GIT_ALLOW_PROTOCOL": _PROTOCOLS} if url else {}
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as said:
            given.write(data)
            given.seek(0)
            with self._start(arguments, given, said, {**allowed, **env}) as process:
                assert process.stdout
                timer = threading.Timer(self._timeout, _stop, [process])
                timer.daemon = True
                timer.start()
                try:
                    output = process.stdout.read(_MAX_OUTPUT_BYTES + 1)
                    if len(output) > _MAX_OUTPUT_BYTES:
                        raise FriskError("the repository lists too many files. Use another one.")
                    code = process.wait()
                    late = timer.finished.is_set()
                finally:
                    timer.cancel()
            if code and late:
                raise GitTimeout(f"git: no answer in {self._timeout:g} s.")
            if code:
                said.seek(0)
                raise GitFailed(f"git: {quote(os.fsdecode(said.read(20_000)), url)}")
        return os.fsdecode(output).removesuffix("\n")

    def ask(self, *arguments: str) -> str | None:
        """Like `run`, but return None if git fails."""
        try:
            return self.run(*arguments)
        except GitFailed:
            return None

    def commit_of(self, revision: str) -> str | None:
        return self.ask("rev-parse", "--verify", "-q", "--end-of-options", f"{revision}^{{commit}}")

    @contextmanager
    def talk(self, *arguments: str) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        with self._start(arguments, subprocess.PIPE, subprocess.DEVNULL, {}) as process:
            assert process.stdin and process.stdout
            yield process.stdin, process.stdout
        if process.returncode:
            raise GitFailed(f"git {arguments[0]} can't read the repository. Try again.")

    @contextmanager
    def _start(
        self,
        arguments: tuple[str, ...],
        stdin: IO[bytes] | int,
        stderr: IO[bytes] | int,
        env: Mapping[str, str],
    ) -> Iterator[subprocess.Popen[bytes]]:
        with subprocess.Popen(
            [*self._argv, *arguments],
            cwd=self._folder,
            env={**self._env, **env},
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            start_new_session=True,  # with no terminal, ssh can't prompt
        ) as process:
            try:
                yield process
            except BaseException:
                _stop(process)
                raise


def _stop(process: subprocess.Popen[bytes]) -> None:
    """End git together with the transport that it started."""
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        elif process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
