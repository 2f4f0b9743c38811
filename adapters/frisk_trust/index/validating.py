"""Check a whole index, and that it only adds to an earlier commit."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, NamedTuple

from frisk_core.badge import Badge
from frisk_core.model import FriskError
from frisk_system.git import Git
from frisk_trust.index import is_placeholder, layout, open_tree, read_key, verify
from frisk_trust.index.adding import identity
from frisk_trust.index.layout import APPEND_ONLY, BADGES, MANIFEST, REVOCATIONS, Signed, shown
from frisk_trust.index.trees import NOT_A_FILE, Commit, File, Folder, Tree

if TYPE_CHECKING:
    from jsonschema.protocols import Validator

_HOUSEKEEPING = (
    r"(README|LICENSE|CONTRIBUTING|SECURITY)(\.md|\.txt)?|CODEOWNERS|index\.(json|html)"
    r"|\.(gitattributes|gitignore|gitlab-ci\.yml|nojekyll)|(\.github|docs|site)/.+"
    r"|frisk-index\.json|keys/project\.json|frisk\.toml"
)


class Validation(NamedTuple):
    key_id: str
    badges: int
    revocations: int
    faults: list[str]


def validate(location: str, base: str | None) -> Validation:
    tree, _ = open_tree(location)
    faults: list[str] = []
    earlier = _base(tree, base) if base is not None else None
    if earlier:
        # Read the key from the base commit, so that a change can't substitute its own.
        key_id = read_key(earlier, f"{location} at {base}")
        try:
            read_key(tree, location)
        except FriskError as error:
            faults.append(str(error))
        faults += _breaches(earlier, tree)
    else:
        key_id = read_key(tree, location)
    # A sigil index keeps its own scripts and site beside the badges.
    ours = any(list(one.under(MANIFEST)) for one in (tree, earlier) if one)
    seen: dict[object, str] = {}
    folded: dict[str, str] = {}
    for file in tree.under():
        try:
            if file.path.partition("/")[0] not in (BADGES, REVOCATIONS):
                _check_other(file, ours)
            elif not is_placeholder(file):
                signed = verify(file, key_id)
                layout.check_place(signed, file.path)
                check_schema(signed)
                if (first := folded.setdefault(file.path.lower(), file.path)) != file.path:
                    raise FriskError(f"its name differs only in case from {first}")
                if (first := seen.setdefault(identity(signed), file.path)) != file.path:
                    raise FriskError(f"it is a duplicate of {first}")
        except FriskError as error:
            faults.append(f"{shown(file.path)}: {error}")
    badges = sum(path.startswith(BADGES) for path in seen.values())
    return Validation(key_id, badges, len(seen) - badges, faults)


def _base(tree: Tree, revision: str) -> Commit:
    git = Git(tree.root, bare=False) if isinstance(tree, Folder) else tree.git
    commit = git.commit_of(revision)
    if commit is None:
        raise FriskError(
            f'git finds no commit "{shown(revision)}" for the index. Run this in a checkout, and '
            "fetch the base first: a shallow clone may lack it."
        )
    return Commit(git, commit)


def _breaches(earlier: Tree, tree: Tree) -> Iterator[str]:
    kept = (*APPEND_ONLY, MANIFEST)
    now = {file.path: _digest(file) for file in tree.under(*kept)}
    for file in earlier.under(*kept):
        if now.get(file.path) != _digest(file) and not is_placeholder(file):
            what = "changed" if file.path in now else "deleted"
            yield f"{shown(file.path)}: it was {what}, but an index is append-only"


def _digest(file: File) -> object:
    return file.fault or hashlib.sha256(file.data).digest()


def _check_other(file: File, ours: bool) -> None:
    if file.fault == NOT_A_FILE:
        raise FriskError(file.fault)
    if ours and not re.fullmatch(_HOUSEKEEPING, file.path):
        raise FriskError("it is a stray file; keep other files in docs/")


def check_schema(signed: Signed) -> None:
    if layout.is_sigils(signed):
        return  # sigil's fields were checked when the file was opened
    validator = _validator("badge" if isinstance(signed, Badge) else "revocation")
    for error in validator.iter_errors(signed.document):
        raise FriskError(f"it breaks the schema at {shown(f'{error.json_path}: {error.message}')}")


@cache
def _validator(kind: str) -> Validator:
    from jsonschema import Draft202012Validator
    from referencing import Registry

    schema = json.loads((files("frisk_core") / "schemas" / f"{kind}.schema.json").read_bytes())
    return Draft202012Validator(schema, registry=Registry())
