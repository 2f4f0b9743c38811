"""Keep a cached clone of a remote index, and reject any update that is not append-only."""

from __future__ import annotations

import hashlib
import os
import re
from pathlib import Path

from frisk_core.model import FriskError
from frisk_system.files import cache_folder, locked, replacing
from frisk_system.git import Git, GitFailed
from frisk_system.programs import without_login
from frisk_trust.index.layout import APPEND_ONLY, REVOCATIONS, shown
from frisk_trust.index.trees import Commit

_URL = (
    r"(?:https?|ssh|git)://(?:\w[^/\s]*@)?[\w\[][\w.:\[\]-]*/[!-~]*"
    r"|file:///[ -~]+|\w[\w.-]*@\w[\w.-]*:[\w/~][!-~]*"
)
_ACCEPTED = "refs/frisk/accepted"
_FETCHED = "refs/frisk/fetched"
_CHANGES = ("-z", "--no-renames", "--diff-filter=DMT")


def url_of(location: str) -> str | None:
    """Return the git URL or bare repository to fetch, or None for a folder read in place."""
    if re.fullmatch(_URL, url := location.removeprefix("git+"), re.ASCII):
        return url
    folder = Path(os.path.expanduser(location))
    if not (location and os.path.isdir(folder)):
        # A malformed URL is not repeated: there is no telling which part is a password.
        what = "The index" if re.search(r":|\S@", location) else f'The index "{shown(location)}"'
        raise FriskError(
            f"{what} is neither a folder nor a git URL (https://HOST/PATH, ssh://HOST/PATH, "
            "USER@HOST:PATH or file:///PATH). Check it, or make one with `frisk index init`."
        )
    is_bare = os.path.isfile(folder / "HEAD") and os.path.isdir(folder / "objects")
    return str(folder.resolve()) if is_bare else None


def clone(url: str, *, offline: bool) -> tuple[Commit, list[str]]:
    """Update the cached clone unless `offline`. Return its newest commit and any warnings."""
    name = shown(without_login(url))
    folder = (
        cache_folder()
        / "indexes"
        / hashlib.sha256(os.fsencode(without_login(url))).hexdigest()[:32]
    )
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(folder):
            git = Git(folder, bare=True)
            if not (folder / "objects").exists():
                git.run("init", "--quiet", "--bare", "--template=")
            commit, notes = git.commit_of(_ACCEPTED), []
            if not offline:
                commit = _refresh(git, url, name, commit, folder)
            elif commit is None:
                raise FriskError(f"there is no copy of the index {name} yet. Run once online.")
            else:
                notes.append(f"{name} was not refreshed, so a recent revocation may be missing")
            withdrawn = _withdrawn(git, commit, folder / "withdrawn")
    except OSError as cause:
        raise FriskError(
            f"can't keep a copy of the index in {folder}: {cause.strerror}. Set FRISK_CACHE_DIR."
        ) from cause
    return Commit(git, commit, withdrawn), notes


def _refresh(git: Git, url: str, name: str, known: str | None, folder: Path) -> str:
    try:
        quietly = ("--quiet", "--no-tags", "--no-recurse-submodules")
        git.run("fetch", *quietly, "--", url, f"+HEAD:{_FETCHED}", url=url)
    except GitFailed as failure:
        stale = " The cached copy was not used, as it may lack a revocation." if known else ""
        raise FriskError(
            f"can't fetch the index {name}. {failure}{stale} "
            "Check that `git ls-remote URL HEAD` names a commit, without a prompt."
        ) from None
    fetched = git.run("rev-parse", "--verify", f"{_FETCHED}^{{commit}}")
    if fetched == known:
        return fetched
    if known and (breach := _breach(git, known, fetched)):
        raise FriskError(
            f"the index {name} is append-only, but {breach} since frisk last read it. That can "
            f"hide a revocation. Ask its keeper; to accept it as it is now, delete {folder}."
        )
    git.run("update-ref", _ACCEPTED, fetched)
    return fetched


def _breach(git: Git, old: str, new: str) -> str | None:
    if git.ask("merge-base", "--is-ancestor", old, new) is None:
        return "its history was rewritten"
    changed = git.run("diff-tree", "-r", "--name-only", *_CHANGES, old, new, "--", *APPEND_ONLY)
    first = changed.partition("\0")[0]
    return f"{shown(first)} was changed or deleted" if first else None


def _withdrawn(git: Git, commit: str, memo: Path) -> list[tuple[str, str]]:
    """Return (path, blob) for each revocation changed or deleted in history, cached in `memo`."""
    seen, *records = os.fsdecode(memo.read_bytes()).split("\0") if memo.exists() else [""]
    if seen != commit:
        span = f"{seen}..{commit}" if seen else commit
        walk = ("log", "--first-parent", "-m", "--format=", "--raw", "--no-abbrev", *_CHANGES)
        changes = git.run(*walk, span, "--", REVOCATIONS)
        found = re.findall(r":(\d+) \d+ (\w+) \w+ [DMT]\0([^\0]+)\0", changes)
        records += (f"{blob} {path}" for mode, blob, path in found if mode.startswith("100"))
        with replacing(memo) as file:
            file.write(os.fsencode("\0".join([commit, *records])))
    return [(path, blob) for blob, _, path in (record.partition(" ") for record in records)]
