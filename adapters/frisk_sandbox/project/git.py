"""Fetch one commit of a git repository.

git never checks it out. Its files are copied from the object store, so no hook, filter or
attribute has a say in what is read.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from urllib.parse import unquote

from frisk_core.model import Coverage, FriskError
from frisk_sandbox.fetch.tools import Download, Unreachable, quote, search_path
from frisk_sandbox.project.unpacker import Unpacker
from frisk_system.runners import without_credentials

_PROTOCOLS = "https:http:ssh:git:file"
_URL = (
    r"(?:https?|ssh|git)://(?:\w[^/\s]*@)?[\w\[][\w.:\[\]-]*/[!-~]*"
    r"|file:///[ -~]+|\w[\w.-]*@\w[\w.-]*:[\w/~][!-~]*"
)
_REF = r"\w[\w./+@-]{0,200}"
_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "credential.interactive=false",
    "gc.auto=0",
    "maintenance.auto=false",
)
# The user's way to a host. git's other variables could point it at another repository.
_KEPT = r"GIT_(SSL_\w+|SSH\w*|PROXY_\w+|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY_\d+|VALUE_\d+))"
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
_LISTING_LINE_BYTES = 8192


def check_out(
    text: str, scratch: Path, *, timeout: float, progress: Callable[[str], None]
) -> tuple[Path, str, tuple[Coverage, ...]]:
    """Return the folder of files, and the commit."""
    url, _, ref = text.removeprefix("git+").partition("#")
    if not re.fullmatch(_URL, url, re.ASCII):
        # It is not repeated: in a malformed URL there is no telling which part is a password.
        raise FriskError(
            "This is not a git URL that frisk fetches. Use https://HOST/PATH, ssh://HOST/PATH, "
            "USER@HOST:PATH or file:///PATH, with #REF at the end for a branch, tag or commit."
        )
    if ref and not re.fullmatch(_REF, ref, re.ASCII):
        raise FriskError("What follows # in the URL is not a branch, tag or commit. Name one.")
    shown = without_credentials(url)
    git = _Git(scratch / "git", url, Download(shown, timeout, progress))
    git.run("init", "--quiet", "--bare", "--template=")
    shallow = ("--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules")
    git.run("fetch", *shallow, "--", url, ref or "HEAD")
    commit = git.run("rev-parse", "--verify", "FETCH_HEAD^{commit}").strip()
    unpacker = Unpacker(scratch / "source", shown)
    _copy_files(git, commit, unpacker)
    return scratch / "source", commit, unpacker.coverage()


class _Git:
    def __init__(self, folder: Path, url: str, download: Download) -> None:
        program = shutil.which("git", path=search_path())
        if program is None:
            raise FriskError("git is not on PATH. Install it, or audit a copy of the folder.")
        folder.mkdir()
        self._folder, self._download = folder, download
        settings = (word for setting in _SETTINGS for word in ("-c", setting))
        self._argv = [program, f"--git-dir={folder}", *settings]
        self._env = {
            **{k: v for k, v in os.environ.items() if k[:4] != "GIT_" or re.fullmatch(_KEPT, k)},
            **_NO_PROMPTS,
            "GIT_ALLOW_PROTOCOL": _PROTOCOLS,
            "PATH": search_path(),
        }
        login = re.match(r"https?://([^/]*)@", url)
        secret = login[1].split(":", 1)[-1] if login else ""
        self._secrets = {secret, unquote(secret)} - {""}

    def run(self, *arguments: str) -> str:
        subject = self._download.subject
        try:
            result = self._download.run(
                "Fetching", [*self._argv, *arguments], self._folder, self._env
            )
        except Unreachable:
            raise FriskError(
                f"Fetching {subject} took too long. Check the connection, or raise --fetch-timeout."
            ) from None
        if result.returncode == 0:
            return result.stdout
        said = result.stderr
        for secret in self._secrets:
            said = said.replace(secret, "***")
        raise FriskError(
            f"Can't fetch {subject}. git said: {quote(said)} Check the URL and the ref (a commit "
            "must be given in full), and that `git ls-remote URL` works without a prompt. "
            "For a running server's address, use `frisk audit --url URL`."
        )

    @contextmanager
    def talk(self, *arguments: str) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        with subprocess.Popen(
            [*self._argv, *arguments],
            env=self._env,
            cwd=self._folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as process:
            assert process.stdin and process.stdout
            try:
                yield process.stdin, process.stdout
            except BaseException:
                process.kill()
                raise
        if process.returncode:
            raise FriskError(f"git can't read what came from {self._download.subject}. Try again.")


def _copy_files(git: _Git, commit: str, unpacker: Unpacker) -> None:
    with (
        git.talk("ls-tree", "-r", "-t", "-z", commit) as (_, listing),
        git.talk("cat-file", "--batch") as (ask, answer),
    ):
        for record in _records(listing, unpacker):
            about, _tab, raw_name = record.partition(b"\t")
            (mode, kind, identity), name = about.split(), os.fsdecode(raw_name)
            if kind == b"tree":
                unpacker.folder(name)
            elif not mode.startswith(b"100"):
                unpacker.leave_out(name)
            else:
                ask.write(identity + b"\n")
                ask.flush()
                size = answer.readline().rpartition(b" ")[2].strip()
                if not size.isdigit():
                    raise unpacker.refusal(f"it lacks the content of {quote(name)}")
                unpacker.write(name, int(size), answer, executable=mode == b"100755")
                answer.read(1)


def _records(stream: IO[bytes], unpacker: Unpacker) -> Iterator[bytes]:
    """Read as it comes: a tiny repository can list billions of files."""
    rest = b""
    while chunk := stream.read(_LISTING_LINE_BYTES):
        *whole, rest = (rest + chunk).split(b"\0")
        if len(rest) > _LISTING_LINE_BYTES:
            raise unpacker.refusal("a path is too long.")
        yield from whole
