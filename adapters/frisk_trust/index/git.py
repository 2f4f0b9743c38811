"""Run git so that a repository has no say: no checkout, hook, filter, prompt or odd transport."""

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
from urllib.parse import unquote

from frisk_core.model import FriskError
from frisk_core.visible import visible
from frisk_trust.index.limits import GIT_SECONDS, MAX_LISTING_BYTES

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
# The user's name and way to a host. git's other variables could point it at another repository.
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
    """Its text is what git said, fit to show."""


def search_path() -> str:
    """PATH without relative entries, which would find programs in an untrusted folder."""
    return os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))


def without_login(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def quote(output: bytes, url: str = "") -> str:
    text = without_login(output[:20_000].decode("utf-8", "replace"))
    if login := re.match(r"https?://([^/]+)@", url):
        secret = login[1].split(":", 1)[-1]
        for form in {secret, unquote(secret)} - {""}:
            text = text.replace(form, "***")
    return visible(" ".join(text.split())[:400]).rstrip(".") + "."


class Git:
    def __init__(self, folder: Path, *, bare: bool) -> None:
        program = shutil.which("git", path=search_path())
        if program is None:
            raise FriskError("git is not on PATH. Install it, or use a plain folder as the index.")
        self._folder = folder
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
        """Only a command that is given its `url` may use a transport."""
        allowed = {"GIT_ALLOW_PROTOCOL": _PROTOCOLS} if url else {}
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as said:
            given.write(data)
            given.seek(0)
            with self._start(arguments, given, said, {**allowed, **env}) as process:
                assert process.stdout
                timer = threading.Timer(GIT_SECONDS, _stop, [process])
                timer.daemon = True
                timer.start()
                try:
                    output = process.stdout.read(MAX_LISTING_BYTES + 1)
                    if len(output) > MAX_LISTING_BYTES:
                        raise FriskError("the index lists too many files. Use another index.")
                    code = process.wait()
                    late = timer.finished.is_set()
                finally:
                    timer.cancel()
            if code:
                said.seek(0)
                reason = f"no answer in {GIT_SECONDS} s." if late else quote(said.read(20_000), url)
                raise GitFailed(f"git: {reason}")
        return os.fsdecode(output).removesuffix("\n")

    def ask(self, *arguments: str) -> str | None:
        """For a question to which failure is an answer."""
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
