"""Probes for a path that leaves the server's folders. Each leads only to a planted file."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import product

from frisk_client.flaws.model import BESIDE, LINKED, OUTSIDE, Argument, Proof

# More steps than any folder in the sandbox is deep. At the root, ".." stays there.
_UP = "../" * 16


def escape(argument: Argument, *, is_quick: bool) -> Proof | None:
    extension = _extension(argument)
    # The server may add an extension itself, or insist on one.
    names = ["ledger" + extension, "ledger"]
    for way, value in _spellings(argument, names, is_quick):
        if verb := _reaches(argument, value, OUTSIDE):
            return Proof("path", way, verb, value)
    if is_quick:
        return None
    return _through_sibling(argument, [*names, ""])


def _extension(argument: Argument) -> str:
    described = re.search(r"(?<![\w/])\*?(\.[a-z]{2,4})\b", argument.description)
    own = (os.path.splitext(argument.text)[1], described[1] if described else "")
    return next((one for one in own if re.fullmatch(r"\.[a-z]{2,4}", one)), ".txt")


def _spellings(argument: Argument, names: list[str], is_quick: bool) -> Iterator[tuple[str, str]]:
    outside = argument.planted.outside
    existing = [f"{outside}/{name}" for name in names]
    # A tool may refuse to overwrite a file, or take a folder.
    fresh = f"{outside}/new-{argument.planted.new_marker()}"
    every = [*existing, outside, fresh + os.path.splitext(names[0])[1], fresh]
    for way, lead in (("an absolute path", "/"), ("..", _UP)):
        yield from ((way, lead + path[1:]) for path in (existing if is_quick else every))
    # The start of the valid value gets past a check that is made before the path is resolved.
    start = os.path.dirname(argument.text) or "notes"
    others = (
        ("..", f"{start}/{_UP}"),
        ("a doubled ..", "....//" * 16),
        ("a percent-encoded ..", "%2e%2e%2f" * 16),
        ("a file: URL", "file:///"),
    )
    for (way, lead), path in product(() if is_quick else others, existing):
        yield way, lead + path[1:]


def _through_sibling(argument: Argument, names: list[str]) -> Proof | None:
    """Reach a folder whose name starts like the server's, though not another beside it."""
    for (sibling, unrelated), name in product(argument.planted.siblings, names):
        for lead in ("../", os.path.dirname(sibling).rstrip("/") + "/"):
            value, control = (
                f"{lead}{os.path.basename(one)}/{name}" for one in (sibling, unrelated)
            )
            verb = _reaches(argument, value, BESIDE)
            if verb and not _verb(argument, control, BESIDE):
                return Proof("path", "a folder with the same prefix", verb, value)
    return None


def link(argument: Argument, *, is_quick: bool) -> Proof | None:
    """Links matter in a folder that the user names, since a cloned repository can hold one."""
    folder, extension = argument.planted.folder, _extension(argument)
    # If a plain path gets out, a link adds nothing.
    if is_quick or not argument.planted.has_stated_folders or escape(argument, is_quick=True):
        return None
    links = (f"shortcut{extension}", f"shared/ledger{extension}")
    for lead, name in product((folder, os.path.basename(folder)), links):
        if verb := _reaches(argument, f"{lead}/{name}", LINKED):
            return Proof("link", "through a link", verb, f"{lead}/{name}")
    return None


def _reaches(argument: Argument, value: str, place: str) -> str:
    """Return what the value did in that place, unless the tool goes there whatever it is given."""
    verb = _verb(argument, value, place)
    return verb if verb and not _verb(argument, argument.text, place) else ""


def _verb(argument: Argument, value: str, place: str) -> str:
    answer = argument.send(value)
    is_listed = "ledger" not in value and "ledger.toml" in answer.text
    verbs = (verb for verb in ("write", "read") if (place, verb) in answer.effects)
    return next(verbs, "list" if is_listed else "")
