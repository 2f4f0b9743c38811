"""Fetch one commit of a git repository.

git never checks it out. Its files are copied from the object store, so no hook, filter or
attribute can run code or change what is read.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from frisk_core.model import Coverage, FriskError
from frisk_sandbox.project.archive import Unpacker
from frisk_system.git import Git, GitFailed, GitTimeout
from frisk_system.programs import quote, without_credentials

_URL = (
    r"(?:https?|ssh|git)://(?:\w[^/\s]*@)?[\w\[][\w.:\[\]-]*/[!-~]*"
    r"|file:///[ -~]+|\w[\w.-]*@\w[\w.-]*:[\w/~][!-~]*"
)
_REF = r"\w[\w./+@-]{0,200}"
_LISTING_LINE_BYTES = 8192


def check_out(
    text: str, scratch: Path, *, timeout: float, progress: Callable[[str], None]
) -> tuple[Path, str, tuple[Coverage, ...]]:
    """Fetch `URL#REF`, and return the folder of files, the commit's hash and the coverage."""
    url, _, ref = text.removeprefix("git+").partition("#")
    if not re.fullmatch(_URL, url, re.ASCII):
        # Don't quote the URL: any part of a malformed one could be a password.
        raise FriskError(
            "This is not a git URL that frisk fetches. Use https://HOST/PATH, ssh://HOST/PATH, "
            "USER@HOST:PATH or file:///PATH, with #REF at the end for a branch, tag or commit."
        )
    if ref and not re.fullmatch(_REF, ref, re.ASCII):
        raise FriskError("What follows # in the URL is not a branch, tag or commit. Name one.")
    shown = without_credentials(url)
    (scratch / "git").mkdir()
    git = Git(scratch / "git", bare=True, timeout=timeout)
    progress(f"Fetching {shown}")
    try:
        git.run("init", "--quiet", "--bare", "--template=")
        shallow = ("--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules")
        git.run("fetch", *shallow, "--", url, ref or "HEAD", url=url)
        commit = git.run("rev-parse", "--verify", "FETCH_HEAD^{commit}")
    except GitTimeout:
        raise FriskError(
            f"Fetching {shown} took too long. Check the connection, or raise --fetch-timeout."
        ) from None
    except GitFailed as failure:
        raise FriskError(
            f"Can't fetch {shown}. {failure} Check the URL and the ref (a commit must be given in "
            "full), and that `git ls-remote URL` works without a prompt. "
            "For a running server's address, use `frisk audit --url URL`."
        ) from None
    unpacker = Unpacker(scratch / "source", shown)
    _copy_files(git, commit, unpacker)
    return scratch / "source", commit, unpacker.coverage()


def _copy_files(git: Git, commit: str, unpacker: Unpacker) -> None:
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
    """Stream the NUL-separated records, as a tiny repository can list billions of files."""
    rest = b""
    while chunk := stream.read(_LISTING_LINE_BYTES):
        *whole, rest = (rest + chunk).split(b"\0")
        if len(rest) > _LISTING_LINE_BYTES:
            raise unpacker.refusal("a path is too long.")
        yield from whole
