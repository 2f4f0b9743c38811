"""Find the lock's entry for the launch that a client has just made.

A client expands its config's variables before it starts frisk, and mixes the entry's variables with
its own. So the entry is taken as a pattern: a reference in it stands for any value.
"""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from frisk_core.lock import Lock, launch
from frisk_core.model import FriskError, Target
from frisk_core.secrets.credentials import PLACEHOLDER
from frisk_mcp import targets
from frisk_mcp.configs import variables
from frisk_mcp.servers import Launch, is_url

_ANYTHING = "\0"
_OTHER_COMMAND = "its command is not the approved one"


class NotApproved(FriskError):
    """The launch is not one that the lock approves."""


class Match(NamedTuple):
    name: str
    # The variables of the entry, with their real values.
    env: dict[str, str]


def find_entry(
    lock: Lock,
    lock_path: Path,
    name: str,
    words: Sequence[str],
    given: Mapping[str, str],
    today: str,
) -> Match:
    """`words` is a command or a URL. `given` are the variables or headers that were passed."""
    names = [name] * (name in lock.servers) + [key for key in lock.servers if key != name]
    closest = ""
    for key in names:
        approved = lock.servers[key].target
        if not launch.is_launch(approved) or bool(approved.url) != is_url(words[0]):
            continue
        problem, env = _compare(approved, words, given, lock_path)
        if not problem and lock.servers[key].approval.is_expired(today):
            problem = f"its approval ended on {lock.servers[key].approval.expires}"
        if not problem:
            return Match(key, env)
        if not closest and (key == name or problem != _OTHER_COMMAND):
            closest = f"{key} was not started: {problem}"
    raise NotApproved(
        f"{closest or f'{lock_path} does not approve this server, so it was not started'}.\n"
        f"To review and approve it, run: {approve_command(lock_path, name, words, given)}\n"
        "For an entry of a client's config, give --config FILE in place of the name and command."
    )


def approve_command(
    lock_path: Path, name: str, words: Sequence[str], given: Mapping[str, str]
) -> str:
    shown = targets.describe_launch(_launch(words, {}, {}))
    flags = ["--lock", os.path.abspath(lock_path), *["--name", name] * bool(name)]
    flags += (word for variable in given if not shown.url for word in ("--env", variable))
    return shlex.join(["frisk", "approve", *flags, "--", *(shown.command or [str(shown.url)])])


def _compare(
    approved: Target, words: Sequence[str], given: Mapping[str, str], lock_path: Path
) -> tuple[str, dict[str, str]]:
    """Return how the launch differs from the approved one, if it does, and its variables."""
    prefix = "headers." if approved.url else "env."
    wanted = {
        k.removeprefix(prefix): v
        for k, v in (approved.settings or {}).items()
        if k.startswith(prefix)
    }
    at_hand = (
        {key.lower(): text for key, text in given.items()}
        if approved.url
        else {**os.environ, **given}
    )
    env = {key: at_hand[key] for key in wanted if key in at_hand}
    now = _launch(words, env, {})
    # Paths in the lock are relative to where it was approved, which is usually the lock's folder.
    for folder in dict.fromkeys((Path.cwd(), Path(os.path.abspath(lock_path)).parent)):
        with chdir(folder):
            if _is_same_command(approved, now):
                break
    else:
        return _OTHER_COMMAND, {}
    if approved.settings is None:
        return "its entry is from an older frisk, and does not record its variables", {}
    extra = [key for key in given if (key.lower() if approved.url else key) not in wanted]
    changed = [
        key for key in wanted if not _is_same_setting(approved, prefix + key, env.get(key), now)
    ]
    if extra or changed:
        return f"these differ from what was approved: {', '.join((*extra, *changed))}", {}
    code = approved.code if approved.url else targets.with_code(Target(), now).code
    if code != approved.code:
        files = sorted({name for name, _ in code.items() ^ approved.code.items()})
        return f"its code has changed: {', '.join(files[:5])}", {}
    return "", env


def _launch(words: Sequence[str], env: Mapping[str, str], settings: Mapping[str, str]) -> Launch:
    if is_url(words[0]):
        return Launch(url=words[0], settings=settings)
    return Launch(tuple(words), "", settings, tuple(words), env, Path.cwd())


def _is_same_command(approved: Target, now: Launch) -> bool:
    patterns, words = (
        ((approved.url,), (now.url,)) if approved.url else (approved.command, now.argv)
    )
    if len(patterns) != len(words):
        return False
    has_reference = [bool(variables.names(one)) for one in patterns]
    written = tuple(
        pattern if refers and _fits(pattern, word) else word
        for pattern, word, refers in zip(patterns, words, has_reference, strict=True)
    )
    target = targets.describe_launch(
        replace(now, url=written[0]) if now.url else replace(now, argv=written)
    )
    # What is masked beside a reference is no longer at hand, so its digest can't be compared.
    is_lost = any(
        PLACEHOLDER in word for word, refers in zip(written, has_reference, strict=True) if refers
    )
    hidden = {key: approved.hidden[key] for key in ("command", "url") if key in approved.hidden}
    old = Target(
        approved.command,
        approved.url,
        package=approved.package,
        version=approved.version,
        settings={},
        hidden=hidden,
    )
    new = replace(
        targets.with_package(target, now), settings={}, hidden=hidden if is_lost else target.hidden
    )
    is_same_program = (approved.settings or {}).get("program") == (target.settings or {}).get(
        "program"
    )
    return is_same_program and not launch.differences(old, new)


def _is_same_setting(approved: Target, key: str, value: str | None, now: Launch) -> bool:
    pattern = (approved.settings or {})[key]
    if variables.names(pattern):
        return value is None or _fits(pattern, value)
    if value is None:
        return False
    # A value that the user typed is always masked, and one from a config only if it looks secret.
    for is_typed in (False, True):
        target = targets.describe_launch(
            replace(now, settings={key: value}, has_users_values=is_typed)
        )
        if ((target.settings or {})[key], target.hidden.get(key)) == (
            pattern,
            approved.hidden.get(key),
        ):
            return True
    return False


def _fits(pattern: str, text: str) -> bool:
    open_ended = variables.with_references_as(pattern, _ANYTHING).replace(PLACEHOLDER, _ANYTHING)
    return (
        re.fullmatch(".*".join(map(re.escape, open_ended.split(_ANYTHING))), text, re.S) is not None
    )
