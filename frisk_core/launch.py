"""Compares two launches. A `Target` holds all that decides which code runs and what it is told."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from frisk_core import arguments
from frisk_core.credentials import PLACEHOLDER
from frisk_core.model import DriftClass, Target

# In an integrity hash, this leads the tags of a wheel that only some machines install.
PLATFORM_MARK = "#"
# The parts of a launch. Each is the field of the finding that reports its change.
COMMAND, PACKAGE, SETTINGS, CODE = "launch", "package", "settings", "code"


class Change(NamedTuple):
    """A changed value. A side that lacks it is None, and two equal sides are a hidden change."""

    name: str
    old: str | None
    new: str | None


class Difference(NamedTuple):
    part: str
    drift: DriftClass
    reason: str
    changes: tuple[Change, ...]


def portable(target: Target) -> Target:
    """Drop what differs between machines, such as the hash of one platform's wheel."""
    integrity = None if PLATFORM_MARK in (target.integrity or "") else target.integrity
    return replace(target, file=None, sandbox=None, integrity=integrity)


def is_launch(target: Target | None) -> bool:
    """A paste or a saved listing is none."""
    return bool(target and (target.command or target.url))


def starts_the_same(approved: Target, target: Target) -> bool:
    """Say whether the two have the same command and settings, whatever code that now leads to."""
    return (
        is_launch(approved)
        and is_launch(target)
        and not any(_command(approved, target))
        and not any(_settings(approved, target))
    )


def differences(approved: Target, target: Target) -> list[Difference]:
    """Compare what both sides know."""
    target = portable(target)
    checks = (_command, _package, _settings, _code)
    return [difference for check in checks for difference in check(approved, target)]


def _command(old: Target, new: Target) -> Iterator[Difference]:
    if not is_launch(old) or not is_launch(new):
        return
    before, after = _words(old), _words(new)
    if old.settings is None and new.settings is not None:
        before, digest = _masked_again(before, is_url=bool(old.url))
        if _fits(before, after):
            before = after
            if digest and digest != new.hidden.get("url" if new.url else "command"):
                yield Difference(COMMAND, DriftClass.PRIVILEGE_GAIN, "", (Change(COMMAND, "", ""),))
    # To pin the very version that was approved is no change.
    is_pinned = old.version and _unversioned(after, old) == before
    if before != after and not is_pinned:
        is_bump = old.package and _unversioned(before, old) == _unversioned(after, new)
        drift = DriftClass.VERSION_BUMP if is_bump else DriftClass.PRIVILEGE_GAIN
        shown = (old.url and before[0]) or shlex.join(before), new.url or shlex.join(after)
        yield Difference(COMMAND, drift, "", (Change(COMMAND, *shown),))


def _words(target: Target) -> tuple[str, ...]:
    return (target.url,) if target.url else target.command


@lru_cache(maxsize=1024)
def _masked_again(words: tuple[str, ...], *, is_url: bool) -> tuple[tuple[str, ...], str]:
    """Mask the command of an entry with no settings, which was stored with less of it hidden.

    Return its digest too, if all that the digest covers is known.
    """
    masked = [arguments.mask_address(words[0])] if is_url else arguments.mask_arguments(words)
    unknowns = [value for word in masked for value in word.unknowns]
    is_known = unknowns and not any(PLACEHOLDER in word for word in words)
    digest = arguments.digest_of("url" if is_url else "command", unknowns) if is_known else ""
    return tuple(word.text for word in masked), digest


def _fits(masked: tuple[str, ...], words: tuple[str, ...]) -> bool:
    """Say whether `words` are the same, apart from what `masked` hides."""
    return len(masked) == len(words) and all(
        one == word
        or (
            one.count(PLACEHOLDER) in (1, 2)
            and re.fullmatch(".*".join(map(re.escape, one.split(PLACEHOLDER))), word)
        )
        for one, word in zip(masked, words, strict=True)
    )


def _unversioned(words: tuple[str, ...], target: Target) -> tuple[str, ...]:
    pins = {f"{target.package}{joint}{target.version}" for joint in ("@", "==")}
    return tuple(str(target.package) if word in pins else word for word in words)


def _package(old: Target, new: Target) -> Iterator[Difference]:
    changed = {
        key: Change(key, getattr(old, key), getattr(new, key))
        for key in ("ecosystem", "package", "version", "integrity")
        if getattr(old, key) and getattr(new, key) and getattr(old, key) != getattr(new, key)
    }
    if "ecosystem" in changed or "package" in changed:
        drift, reason = DriftClass.PRIVILEGE_GAIN, "it is another package"
    elif "version" in changed:
        drift, reason = DriftClass.VERSION_BUMP, ""
    elif changed:
        drift, reason = DriftClass.SUSPICIOUS_INJECTION, "the same version has other contents"
    else:
        return
    yield Difference(PACKAGE, drift, reason, tuple(changed.values()))


def _settings(old: Target, new: Target) -> Iterator[Difference]:
    if old.settings is None or new.settings is None:
        return
    changes = {change.name: change for change in _changes(old.settings, new.settings)}
    for name, _, _ in _changes(old.hidden, new.hidden):
        # A command that visibly differs has a finding of its own.
        if name not in ("command", "url") or _unversioned(_words(old), old) == _unversioned(
            _words(new), new
        ):
            changes.setdefault(name, Change(name, "", ""))
    if changes:
        yield Difference(SETTINGS, DriftClass.PRIVILEGE_GAIN, "", tuple(changes.values()))


def _code(old: Target, new: Target) -> Iterator[Difference]:
    if old.settings is not None and new.settings is not None and old.code != new.code:
        changes = (
            Change(name, before and f"sha256 {before[:12]}", after and f"sha256 {after[:12]}")
            for name, before, after in _changes(old.code, new.code)
        )
        yield Difference(CODE, DriftClass.CODE_CHANGED, "", tuple(changes))


def _changes(old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[Change]:
    for name in sorted(old.keys() | new.keys()):
        if old.get(name) != new.get(name):
            yield Change(name, old.get(name), new.get(name))
