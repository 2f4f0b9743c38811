"""Names that differ on every run, so that a server can't learn to recognise the scanner."""

import os
import secrets
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from frisk_sandbox.planner import Identity

_USERS = "alex ana ben chris dana eli jamie jo kai lee max mira nico noor pat robin sam tom yuki"
_INITIALS = "abcdfghklmnprstw"
_MACHINES = "thinkpad xps latitude zenbook desktop laptop nuc precision framework elitebook"
_PROJECTS = "app api backend dashboard notes platform portal service site tools web"


def new_identity() -> Identity:
    user = _one_of(_USERS) + secrets.choice(_INITIALS)
    hostname = f"{user}-{_one_of(_MACHINES)}{secrets.randbelow(90) + 10}"
    return Identity(str(unused(Path("/home", user))), hostname)


def project_folder() -> Path:
    return unused(Path("/srv", _one_of(_PROJECTS)))


def unused(path: Path, taken: Iterable[Path] = ()) -> Path:
    """`path`, or the like of it, where the host has nothing that might be mounted there too."""
    taken = set(taken)
    names = (Path(f"{path}{number or ''}") for number in count())
    return next(name for name in names if name not in taken and not os.path.lexists(name))


def _one_of(words: str) -> str:
    return secrets.choice(words.split())
