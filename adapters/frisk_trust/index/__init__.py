"""Open an index of badges, and verify only the files that each lookup needs.

An index is an append-only folder or git repository of signed files.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from frisk_core.badge import Badge, Revocation
from frisk_core.ingest import load_edited
from frisk_core.model import FriskError
from frisk_system.programs import without_login
from frisk_trust import keys, signing
from frisk_trust.index import layout, remote, status
from frisk_trust.index.layout import BADGES, KEY_FILE, MANIFEST, REVOCATIONS, Signed, shown
from frisk_trust.index.status import IndexEntry
from frisk_trust.index.trees import Commit, File, Folder, Tree


@contextmanager
def open_index(
    location: str, *, offline: bool = False, trusted: Collection[str] = ()
) -> Iterator[Index]:
    """Open an index, fetching it unless `offline`. `trusted` signers can supersede any badge."""
    tree, notes = open_tree(location, offline=offline)
    index = Index(tree, read_key(tree, location), trusted)
    index.problems += notes
    yield index


def open_tree(location: str, *, offline: bool = False) -> tuple[Tree, list[str]]:
    if url := remote.url_of(location):
        return remote.clone(url, offline=offline)
    return Folder(Path(os.path.expanduser(location))), []


class Index:
    def __init__(self, tree: Tree, key_id: str, trusted: Collection[str] = ()) -> None:
        self.tree, self.key_id, self._trusted = tree, key_id, trusted
        self.problems: list[str] = []

    def versions(self, server: str) -> list[IndexEntry]:
        """Return every signer's badges for this name, on npm and PyPI, newest first."""
        badges, revocations = self.filed_under(server)
        if not list(self.tree.under(MANIFEST)):
            # sigil files a badge under what the server calls itself, so any folder may hold one.
            spec = f'"{server}'.encode(errors="replace")
            others = (f for f in self.tree.under(BADGES) if spec in f.data and f.path not in badges)
            badges |= self._verified(others)[0]
        named = {path: badge for path, badge in badges.items() if status.is_named(badge, server)}
        aliases = {layout.written_name(badge) for badge in named.values()} - {server}
        revocations |= self._verified(self._files([REVOCATIONS], aliases))[1]
        return status.entries(named, revocations.values(), self._trusted)

    def entry_of(self, badge: Badge) -> IndexEntry:
        """Return a badge's status in the index. If it is not listed, the entry's path is empty."""
        badges, revocations = self.filed_under(badge.server, layout.written_name(badge))
        own = next((path for path, one in badges.items() if one.document == badge.document), "")
        found = status.entries({**badges, own: badge}, revocations.values(), self._trusted)
        return next(entry for entry in found if entry.path == own)

    def everything(self) -> list[IndexEntry]:
        """Return every entry, sorted by server and then newest first."""
        badges, revocations = self._verified(self._under(BADGES, REVOCATIONS))
        by_slug = defaultdict(list)
        for revocation in revocations.values():
            for slug in layout.slugs(revocation.server):
                by_slug[slug].append(revocation)
        servers: dict[tuple[str, str], dict[str, Badge]] = defaultdict(dict)
        for path, badge in badges.items():
            servers[status.subject(badge)[0], badge.ecosystem or ""][path] = badge
        found = []
        for (name, _), group in sorted(servers.items()):
            names = {name, *map(layout.written_name, group.values())}
            slugs = {slug for one in names for slug in layout.slugs(one)}
            about = [revocation for slug in sorted(slugs) for revocation in by_slug[slug]]
            found += status.entries(group, about, self._trusted)
        return found

    def filed_under(self, *servers: str) -> tuple[dict[str, Badge], dict[str, Revocation]]:
        """Return the valid files in these servers' folders, which other names may share."""
        return self._verified(self._files([BADGES, REVOCATIONS], servers))

    def _files(self, kinds: list[str], servers: Iterable[str]) -> Iterator[File]:
        if slugs := sorted({slug for server in servers for slug in layout.slugs(server)}):
            yield from self._under(*(f"{kind}/{slug}" for kind in kinds for slug in slugs))

    def _under(self, *paths: str) -> Iterator[File]:
        """Yield the files under `paths`, and any revocations that survive only in git history."""
        yield from self.tree.under(*paths)
        if isinstance(self.tree, Commit):
            for number, file in enumerate(self.tree.withdrawn(*paths)):
                with suppress(FriskError):
                    verify(file, self.key_id)
                    self.problems.append(
                        f"{shown(file.path)} was changed or deleted in the index's history, "
                        "and still counts"
                    )
                    yield file._replace(path=f"{file.path[:-5]}~withdrawn-{number}.json")

    def _verified(self, files: Iterable[File]) -> tuple[dict[str, Badge], dict[str, Revocation]]:
        badges, revocations, problems = {}, {}, []
        for file in files:
            try:
                signed = None if is_placeholder(file) else verify(file, self.key_id)
            except FriskError as error:
                effect = "revokes nothing" if file.path.startswith(REVOCATIONS) else "was ignored"
                problems.append(f"{shown(file.path)} {effect}: {error}")
                continue
            if isinstance(signed, Badge):
                badges[file.path] = signed
            elif signed:
                revocations[file.path] = signed
        self.problems[:] = dict.fromkeys([*self.problems, *problems])
        return badges, revocations


def is_placeholder(file: File) -> bool:
    return file.path in (f"{BADGES}/.gitkeep", f"{REVOCATIONS}/.gitkeep") and not file.fault


def verify(file: File, key_id: str) -> Signed:
    """Verify a file from badges/ or revocations/. Raises `FriskError` if it doesn't count."""
    if file.fault:
        raise FriskError(file.fault)
    if not file.path.endswith(".json"):
        raise FriskError("it is a stray file; only SERVER/VERSION.json belongs here")
    if file.path.startswith(BADGES):
        badge = signing.open_badge(file.data)
        layout.check_place(badge, file.path)
        return badge
    # A validly signed revocation counts even under the wrong file name.
    revocation = signing.open_revocation(file.data)
    if revocation.key_id != key_id:
        raise FriskError(f"it is signed by {revocation.key_id}, not by the index's key {key_id}")
    return revocation


def read_key(tree: Tree, location: str) -> str:
    """Check the format's version, and return the id of the key that may revoke."""
    name = shown(without_login(location))
    files = {file.path: file for file in tree.under(MANIFEST, KEY_FILE)}
    if MANIFEST in files:  # sigil's indexes have none
        version = _document(files[MANIFEST], name).get("frisk_index")
        if type(version) is not int or version < 1:
            raise FriskError(f"{MANIFEST} in {name} has no format version. Restore the file.")
        if version > layout.FORMAT_VERSION:
            raise FriskError(
                f"the index {name} has format version {version}, and this frisk reads version "
                f"{layout.FORMAT_VERSION}. Upgrade frisk."
            )
    if KEY_FILE not in files:
        raise FriskError(
            f"{name} is not an index: it has no {KEY_FILE}. "
            "Check the location, or make an index with `frisk index init`."
        )
    document = _document(files[KEY_FILE], name)
    public = document.get("publicKey")
    with suppress(ValueError, FriskError, RecursionError):
        keys.verifier(public)
        if (key_id := keys.id_of(public or {})) == document.get("keyId"):
            return key_id
    raise FriskError(f"{KEY_FILE} in {name} holds no key that fits its id. Restore the file.")


def _document(file: File, name: str) -> dict[str, Any]:
    try:
        document, fault = load_edited(file.data), "it is not a JSON object"
    except FriskError as error:
        document, fault = None, str(error)
    if not isinstance(document, dict):
        fault = file.fault or fault
        raise FriskError(f"can't read {file.path} in {name}: {fault}. Restore the file.")
    return document
