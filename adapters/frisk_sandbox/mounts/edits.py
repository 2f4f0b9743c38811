"""Look into a finished plan's mounts, and change them."""

import os
from collections.abc import Iterable
from dataclasses import replace
from itertools import count
from pathlib import Path

from frisk_sandbox.plan import LaunchPlan, Mode, Mount


def unused(path: Path, taken: Iterable[Path] = ()) -> Path:
    """Return `path`, with a number added if it is in `taken` or already exists on the host."""
    taken = set(taken)
    names = (Path(f"{path}{number or ''}") for number in count())
    return next(name for name in names if name not in taken and not os.path.lexists(name))


def with_mounts(plan: LaunchPlan, added: Iterable[Mount]) -> LaunchPlan:
    mounts = {m.target: m for m in (*plan.mounts, *added)}
    return replace(plan, mounts=tuple(sorted(mounts.values(), key=lambda m: m.target.parts)))


def holder(plan: LaunchPlan, path: Path) -> Mount | None:
    """The mount through which the server sees `path`."""
    above = (mount for mount in plan.mounts if path.is_relative_to(mount.target))
    return max(above, key=lambda mount: len(mount.target.parts), default=None)


def without_diverted_mounts(plan: LaunchPlan) -> LaunchPlan:
    """Drop each mount whose mount point an earlier run redirected with a symbolic link.

    Mounting it would follow the link. Dropping a mask is safe, as a copy holds no secrets.
    """
    diverted = []
    for mount in plan.mounts:
        outer = holder(plan, mount.target.parent)
        if outer and outer.mode is Mode.WRITABLE:
            place = outer.source / mount.target.relative_to(outer.target)
            if os.path.realpath(place) != str(place):
                diverted.append(mount.target)
    kept = (mount for mount in plan.mounts if not any(map(mount.target.is_relative_to, diverted)))
    return replace(plan, mounts=tuple(kept))
