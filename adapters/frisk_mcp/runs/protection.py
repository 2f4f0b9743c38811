"""Wrap a client's approved servers in `frisk run`, or take the wrapping off again."""

from __future__ import annotations

import difflib
import json
import os
import re
import shutil
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from frisk_core.ingest.text_decoding import encoding_of
from frisk_core.lock import Lock, LockEntry, launch
from frisk_core.model import FriskError
from frisk_core.secrets import masking
from frisk_mcp import evidence, lock_file, wrapping
from frisk_mcp.configs import fields, syntax
from frisk_mcp.configs.editing import SpanEditor, TomlEditor
from frisk_mcp.configs.syntax import Keys
from frisk_mcp.servers import ConfigEntry, Launch, is_url
from frisk_system import containers, files

_Editor = SpanEditor | TomlEditor
_URL_KEYS = ("url", "serverUrl", "httpUrl")
# A remote entry with any other key has a setting that its client would stop applying.
_KEPT_FOR_A_URL = (
    *(*_URL_KEYS, "type", "headers", "name", "description", "disabled", "timeout", "trust"),
    *("autoApprove", "alwaysAllow", "disabledTools", "includeTools", "excludeTools"),
)


class _LeftAlone(Exception):
    """An entry is not changed. The message says why."""


@dataclass(frozen=True, slots=True, repr=False)
class Change:
    path: Path
    before: bytes
    after: bytes
    # With secrets masked.
    diff: str
    # For each server that was wrapped, its name in the lock and its entry there.
    wrapped: tuple[tuple[str, LockEntry], ...]


def plan(
    entries: Sequence[ConfigEntry],
    lock_path: Path | None,
    policy: Path | None,
    note: Callable[[str], None],
) -> list[Change]:
    """Return the change to each file. Without a lock, plan to undo. Nothing is written."""
    lock = lock_file.load_existing_lock(lock_path) if lock_path else Lock()
    changes = []
    for path in dict.fromkeys(entry.path for entry in entries if entry.keys):
        own = [entry for entry in entries if entry.path == path]
        before = files.read(path)
        encoding = encoding_of(before)
        old = text = before.decode(encoding)
        wrapped = []
        for entry in own:
            try:
                if lock_path is None:
                    text = _checked(_restore, text, entry)
                elif name := _approved_name(entry, lock):
                    flags = ["--lock", _path_in(entry.path, lock_path), "--name", name]
                    flags += ["--policy", _path_in(entry.path, policy)] if policy else []
                    text = _checked(_wrapper(flags), text, entry)
                    wrapped.append((name, lock.servers[name]))
            except _LeftAlone as reason:
                note(f"{entry.name} was left as it is: {reason}")
        if text != old:
            secrets = masking.secrets_of(seen for entry in own for seen in entry.observations)
            one, other = (masking.mask(side, secrets).splitlines() for side in (old, text))
            diff = difflib.unified_diff(one, other, str(path), str(path), n=0, lineterm="")
            changes.append(
                Change(path, before, text.encode(encoding), "\n".join(diff), tuple(wrapped))
            )
    return changes


def apply(change: Change) -> Path:
    """Write the change, and return the backup. That may hold secrets, so it is kept privately."""
    stamp = time.strftime("%Y%m%dT%H%M%S")
    backup = files.data_folder() / "backups" / f"{stamp}-{os.urandom(2).hex()}-{change.path.name}"
    with files.exclusive(change.path):
        if files.read(change.path) != change.before:
            raise FriskError(f"{change.path} has changed since the diff was made. Run this again.")
        backup.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with files.replacing(backup) as file:
            file.write(change.before)
        with files.replacing(Path(os.path.realpath(change.path))) as file:
            file.write(change.after)
    return backup


def _approved_name(entry: ConfigEntry, lock: Lock) -> str:
    if entry.launch is None or (entry.skipped and not entry.twin):
        raise _LeftAlone(entry.problem or entry.skipped)
    target = evidence.from_launch(entry.launch, entry.name).target
    name = lock.name_for(entry.name, target)
    approved = lock.servers.get(name or "")
    if not (name and approved and approved.target.settings is not None) or (
        launch.differences(approved.target, target)
        or approved.approval.is_expired(lock_file.today())
    ):
        raise _LeftAlone("it is not approved. Run `frisk approve` on this config first.")
    _check_that_it_can_run(entry.launch)
    return name


def _check_that_it_can_run(started: Launch) -> None:
    if started.url:
        return
    if "envFile" in started.settings:
        raise _LeftAlone("it would not get the variables of its envFile. Name them under `env`.")
    if any(key.startswith(("env.LD_", "env.DYLD_")) for key in started.settings):
        raise _LeftAlone("its variables would load a library into frisk itself.")
    if sys.platform != "linux":
        raise _LeftAlone("confinement needs Linux. Wrap it by hand, with `frisk run --no-sandbox`.")
    from frisk_sandbox.confinement import native_backend
    from frisk_sandbox.confinement.folders import why_not

    try:
        if containers.recognise(started.expanded):
            raise _LeftAlone("it is a container. Wrap it by hand, with `frisk run --no-sandbox`.")
        native_backend()
    except FriskError as error:
        raise _LeftAlone(str(error)) from None
    for folder in ((started.folder / word).resolve() for word in started.expanded[1:] if word):
        if os.path.isdir(folder) and (reason := why_not(folder, ())):
            raise _LeftAlone(f"it can't be confined with {folder}: {reason}.")


def _path_in(config: Path, path: Path) -> str:
    """Name a file so that a project's config still works in someone else's checkout."""
    config, path = Path(os.path.abspath(config)), Path(os.path.abspath(path))
    if config.name == ".mcp.json" and path.parent == config.parent:
        return path.name
    project = config.parent.parent
    if config.parent.name in (".vscode", ".cursor") and path.parent == project != Path.home():
        return f"${{workspaceFolder}}/{path.name}"
    return str(path)


def _checked(
    edit: Callable[[_Editor, Keys, dict[str, Any]], None], text: str, entry: ConfigEntry
) -> str:
    """Return the edited text, once it is known to declare the same server and nothing else new."""
    try:
        before = syntax.parse(entry.path, text).data
        editor = _editor(entry.path, text)
        edit(editor, entry.keys, _take(before, entry.keys))
        after = syntax.parse(entry.path, editor.text).data
        old, new = (_server(_take(data, entry.keys, remove=True)) for data in (before, after))
        if (old, before) == (new, after):
            return editor.text
    except (FriskError, LookupError, TypeError, ValueError):
        pass
    raise _LeftAlone("it is written in a way that frisk can't edit. Change it by hand.")


def _editor(path: Path, text: str) -> _Editor:
    language = syntax.language(path, text)
    return TomlEditor(text) if language == "TOML" else SpanEditor(text, is_yaml=language == "YAML")


def _take(data: Any, keys: Keys, *, remove: bool = False) -> Any:
    for key in keys[:-1]:
        data = data[key]
    return data.pop(keys[-1]) if remove else data[keys[-1]]


def _server(written: Any) -> fields.RawServerConfig:
    return fields.read(fields.flattened(written))


def _command_of(keys: Keys, written: dict[str, Any]) -> tuple[Keys, dict[str, Any]]:
    """Return the keys of an entry's command, and the table that holds it."""
    for outer in ("transport", "command"):
        if isinstance(written.get(outer), dict):
            keys, written = (*keys, outer), written[outer]
    return (*keys, next(key for key in ("cmd", "path", "command") if key in written)), written


def _wrapper(flags: Sequence[str]) -> Callable[[_Editor, Keys, dict[str, Any]], None]:
    def wrap(editor: _Editor, keys: Keys, written: dict[str, Any]) -> None:
        server = fields.read_as_written(fields.flattened(written))
        if wrapping.unwrap_run(server.argv, server.env):
            raise _LeftAlone("it is protected already.")
        program, *words = map(
            _spelt, (*_frisk(server.env, is_shared=not os.path.isabs(flags[1])), "run", *flags)
        )
        if server.url:
            words += _make_local(editor, keys, written, server)
            written = {"command": server.url}
        command, table = _command_of(keys, written)
        value, args = table[str(command[-1])], (*command[:-1], "args")
        if isinstance(value, list):
            editor.prepend(command, [program, *words, _spelt("--")])
            return
        own = server.argv[: len(server.argv) - len(table.get("args") or ())]
        moved = [editor.spelling(command)] if own in ((), (value,)) else map(_spelt, own)
        if "args" not in table:
            editor.add_list(command, "args")
        editor.prepend(args, [*words, _spelt("--"), *moved])
        editor.set(command, program)

    return wrap


def _make_local(
    editor: _Editor, keys: Keys, written: dict[str, Any], server: fields.RawServerConfig
) -> list[str]:
    """Turn a remote entry's keys into a local one's, and return the options that go with that."""
    others = written.keys() - _KEPT_FOR_A_URL
    if others or not isinstance(editor, SpanEditor) or written.get("type") == "remote":
        raise _LeftAlone("frisk can't carry over its settings. Wrap it by hand: `frisk run URL`.")
    url_key = next(key for key in _URL_KEYS if key in written)
    editor.rename((*keys, url_key), "command")
    if "type" in written:
        editor.set((*keys, "type"), _spelt("stdio"))
    if "headers" in written:
        # As variables, the headers stay out of the process list.
        editor.rename((*keys, "headers"), "env")
    options = [word for name in server.headers for word in ("--header", name)]
    options += [
        "--transport",
        server.transport,
        "--replaces",
        f"{url_key}:{written.get('type', '')}",
    ]
    return list(map(_spelt, options))


def _restore(editor: _Editor, keys: Keys, written: dict[str, Any]) -> None:
    server = fields.read_as_written(fields.flattened(written))
    if not (wrapped := wrapping.unwrap_run(server.argv, server.env)):
        return
    command, table = _command_of(keys, written)
    ours, args = len(server.argv) - len(wrapped.inner), (*command[:-1], "args")
    if isinstance(table[str(command[-1])], list):
        editor.drop_first(command, ours)
        return
    editor.set(command, editor.spelling((*args, ours - 1)))
    if len(wrapped.inner) == 1:
        editor.delete(args)
    else:
        editor.drop_first(args, ours)
    if is_url(wrapped.inner[0]) and isinstance(editor, SpanEditor):
        url_key, _, kind = wrapped.options.get("--replaces", ["url:http"])[-1].partition(":")
        editor.rename(command, url_key)
        if "type" in written:
            editor.set((*keys, "type"), _spelt(kind))
        if "env" in written:
            editor.rename((*keys, "env"), "headers")


def _frisk(env: dict[str, str], *, is_shared: bool) -> tuple[str, ...]:
    """Return the words that start this frisk, whatever the entry's variables are."""
    script = wrapping.own_script()
    if not script.exists() or any(re.match("PYTHON", name) for name in env):
        return (sys.executable, *wrapping.AS_MODULE)
    # A team's config must not name a path on this machine.
    is_on_path = os.path.realpath(shutil.which("frisk") or "") == os.path.realpath(script)
    return ("frisk",) if is_shared and is_on_path and "PATH" not in env else (str(script),)


def _spelt(word: str) -> str:
    return json.dumps(word, ensure_ascii=False)
