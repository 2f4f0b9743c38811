"""Add a signed file to an index: to a folder, or on a branch with a pull request from `gh`."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from frisk_core.badge import Badge
from frisk_core.model import FriskError
from frisk_system.git import GIT_SECONDS, Git, GitFailed
from frisk_system.programs import quote, search_path, without_login
from frisk_trust import signing
from frisk_trust.index import Index, layout, read_key, remote
from frisk_trust.index.layout import MAX_FILE_BYTES, Signed, shown
from frisk_trust.index.status import rank
from frisk_trust.index.trees import Commit, Folder
from frisk_trust.keys import Key

_ANONYMOUS = {"NAME": "frisk", "EMAIL": "frisk@frisk.invalid"}


class Added(NamedTuple):
    path: str
    title: str
    branch: str | None = None
    pushed_to: str | None = None


def create(folder: Path, key: Key) -> None:
    about = "The key that signs this index's revocations."
    documents = {
        layout.KEY_FILE: {"description": about, "keyId": key.id, "publicKey": dict(key.public)},
        layout.MANIFEST: {"frisk_index": layout.FORMAT_VERSION},
    }
    if any(os.path.lexists(folder / path) for path in documents):
        raise FriskError(f"{folder} is an index already, and was left as it is.")
    texts = {path: json.dumps(document, indent=2) + "\n" for path, document in documents.items()}
    extras = {f"{kind}/.gitkeep": "" for kind in (layout.BADGES, layout.REVOCATIONS)}
    extras[".gitattributes"] = "*.json -text\n"
    for path, text in {**extras, **texts}.items():
        if not os.path.lexists(folder / path):
            _write_new(Folder(folder), path, text.encode())


def add(signed: Signed, index: Index, location: str) -> Added:
    """Write the file to a plain folder, or commit it to a new branch, pushed if remote."""
    data = signing.dump(signed.document).encode()
    if len(data) > MAX_FILE_BYTES:
        raise FriskError(f"an index takes files of up to {MAX_FILE_BYTES >> 10} KiB. Shorten it.")
    action = "Add a badge for" if isinstance(signed, Badge) else "Revoke"
    title = f"{action} {layout.slug(signed.server)} {signed.version}"
    tree = index.tree
    if isinstance(tree, Commit):
        path, url = _free_place(signed, index), remote.url_of(location)
        assert url
        return Added(path, title, _push(tree, url, signed, path, data, title), url)
    if not os.path.lexists(tree.root / ".git"):
        path = _free_place(signed, index)
        _write_new(tree, path, data)
        return Added(path, title)
    head = _head(tree.root)
    path = _free_place(signed, index, Index(head, read_key(head, f"the last commit of {location}")))
    branch = _branch(signed)
    if head.git.commit_of(f"refs/heads/{branch}"):
        raise _waiting(branch)
    head.git.run("update-ref", f"refs/heads/{branch}", _commit(head, path, data, title), "")
    return Added(path, title, branch)


def identity(signed: Signed) -> tuple[object, ...]:
    """Return the key that must be unique in an index: kind, server, version and signer."""
    ecosystem = layout.ecosystem_of(signed)
    name = layout.pypi_name(signed.server) if ecosystem == "pypi" else signed.server
    return type(signed), name, ecosystem, rank(signed.version, ecosystem), signed.key_id


def _free_place(signed: Signed, *indexes: Index) -> str:
    places, own = layout.places(signed), identity(signed)
    taken = set()
    for index in indexes:
        badges, revocations = index.filed_under(signed.server, layout.written_name(signed))
        known: dict[str, Signed] = {**badges, **revocations}
        for path, other in known.items():
            if identity(other) == own:
                raise FriskError(
                    f"the index already has {path} from this key, and a version is never replaced."
                    + (" Publish a new version." if isinstance(signed, Badge) else "")
                )
        # Compare in lower case, for file systems that ignore case.
        taken |= {file.path.lower() for file in index.tree.under(places[0].rpartition("/")[0])}
    for place in places:
        if not any(f"{path}/".startswith(f"{place.lower()}/") for path in taken):
            return place
    raise FriskError(f"{places[1]} is taken by a file that is not valid. Ask the index's keeper.")


def _write_new(tree: Folder, path: str, data: bytes) -> None:
    if link := tree.link_above(path):
        raise FriskError(f"{link} in the index is a link, which frisk won't follow. Remove it.")
    target = tree.root / path
    draft = target.with_name(f".frisk-{os.urandom(6).hex()}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(data)
            os.link(draft, target)  # unlike a rename, it fails if the name is taken
        finally:
            draft.unlink(missing_ok=True)
    except OSError as cause:
        raise FriskError(f"can't add {target}: {cause.strerror}. Check the folder.") from cause


def _head(folder: Path) -> Commit:
    git = Git(folder, bare=False)
    try:
        return Commit(git, git.run("rev-parse", "--verify", "HEAD^{commit}"))
    except GitFailed as failure:
        raise FriskError(
            f"{folder} has no commit to branch from. {failure} Commit the index's files first."
        ) from None


def _branch(signed: Signed) -> str:
    paths = layout.places(signed)
    words = re.sub(r"[^a-z0-9]+", "-", paths[0].removesuffix(".json").lower())[:80].strip("-")
    return f"frisk/{words}-{hashlib.sha256(paths[1].encode()).hexdigest()[:8]}"


def _commit(parent: Commit, path: str, data: bytes, title: str) -> str:
    """Commit one file through a temporary git index, leaving the user's checkout untouched."""
    git = parent.git
    with tempfile.TemporaryDirectory(prefix="frisk-") as scratch:
        env = {"GIT_INDEX_FILE": os.path.join(scratch, "index")}
        for role in ("AUTHOR", "COMMITTER"):
            if git.ask("var", f"GIT_{role}_IDENT") is None:
                env |= {f"GIT_{role}_{part}": value for part, value in _ANONYMOUS.items()}
        try:
            blob = git.run("hash-object", "-w", "--no-filters", "--stdin", data=data)
            git.run("read-tree", "--no-sparse-checkout", parent.commit, env=env)
            git.run("update-index", "--add", "--cacheinfo", "100644", blob, path, env=env)
            tree = git.run("write-tree", env=env)
            return git.run(
                "commit-tree", "--no-gpg-sign", "-p", parent.commit, "-m", title, tree, env=env
            )
        except GitFailed as failure:
            raise FriskError(
                f"can't commit {path}. {failure} Run `frisk index validate`."
            ) from None


def _push(parent: Commit, url: str, signed: Signed, path: str, data: bytes, title: str) -> str:
    branch = _branch(signed)
    ref = f"refs/heads/{branch}"
    try:
        if parent.git.run("ls-remote", "--", url, ref, url=url):
            raise _waiting(branch)
        commit = _commit(parent, path, data, title)
        parent.git.run("push", "--quiet", "--no-verify", "--", url, f"{commit}:{ref}", url=url)
    except GitFailed as failure:
        raise FriskError(
            f"can't push to {shown(without_login(url))}. {failure} Without the right to push, "
            "fork the index, and give a clone of your fork as --index."
        ) from None
    return branch


def _waiting(branch: str) -> FriskError:
    return FriskError(
        f"this version is already waiting on the branch {branch}, which was left as it is. "
        "Merge that branch, or delete it and try again."
    )


_REPOSITORY = (
    r"(?:(?:https|ssh)://(?:[^/]*@)?([\w.-]+)(?::\d+)?/|[\w.-]+@([\w.-]+):)"
    r"(\w[\w-]*/[\w.-]+?)(?:\.git)?/?"
)


def github_repository(url: str) -> str | None:
    """Return HOST/OWNER/NAME if the URL is on github.com or GH_HOST, and otherwise None."""
    match = re.fullmatch(_REPOSITORY, url, re.ASCII)
    host = (match[1] or match[2]).lower() if match else None
    if match and host in ("github.com", os.environ.get("GH_HOST", "").lower()):
        return f"{host}/{match[3]}"
    return None


def open_pull_request(added: Added) -> str | None:
    """Open a pull request and return its URL, or None if `gh` can't be used for this index."""
    repository = github_repository(added.pushed_to or "")
    program = shutil.which("gh", path=search_path())
    if not (repository and program):
        return None
    flags = {
        "repo": repository,
        "head": added.branch,
        "title": added.title,
        "body": f"Adds `{added.path}`. Check it with `frisk index validate`.",
    }
    words = [word for flag, value in flags.items() for word in (f"--{flag}", str(value))]
    try:
        # Some versions of gh need a repository with a remote, and the user's may be untrusted.
        with tempfile.TemporaryDirectory(prefix="frisk-") as empty:
            git = Git(Path(empty), bare=False)
            git.run("init", "--quiet", "--template=")
            git.run("config", "remote.origin.url", f"https://{repository}")
            run = subprocess.run(
                [program, "pr", "create", *words],
                cwd=empty,
                env={**os.environ, "GH_PROMPT_DISABLED": "1", "PATH": search_path()},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=GIT_SECONDS,
                check=False,
            )
    except (OSError, subprocess.TimeoutExpired) as cause:
        said = f"{getattr(cause, 'strerror', 'no answer')}."
    else:
        if run.returncode == 0:
            return quote(os.fsdecode(run.stdout)).rstrip(".")
        said = quote(os.fsdecode(run.stderr))
    raise FriskError(
        f"{added.branch} was pushed, but no pull request was opened. gh: {said} "
        f"Open one for that branch on {repository}."
    )
