"""Read the servers in MCP clients' configs. A config is untrusted, so nothing in it is run."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType

from frisk_core.model import Coverage, FriskError, Observation, Seen, Status
from frisk_core.secrets import masking
from frisk_mcp import bridges
from frisk_mcp.configs import config_paths, fields, resolve, settings, syntax, variables
from frisk_mcp.configs.layouts import Declaration, declarations, named_configs
from frisk_mcp.servers import ConfigEntry

_NOTHING: Mapping[str, str] = MappingProxyType({})
_NEVER_USED = {"headersHelper": "run", "envFile": "passed on"}


def load(
    path: Path,
    *,
    granted: Mapping[str, str] = _NOTHING,
    token: str = "",
    only: Collection[str] = (),
) -> list[ConfigEntry]:
    """Read one config, or all those of a project's folder, or `only` some of their servers.

    `granted` holds the variables that the user passed; each goes only to servers that name it.
    `token` is used only if exactly one remote server is enabled.
    """
    if os.path.isdir(path):
        declared = _declared_in_all(config_paths.of_project(path))
    else:
        declared = _declared_in(syntax.read(path), path)
    if not declared:
        raise FriskError(f"{path} declares no MCP server. Check that it is a client's config.")
    entries = _entries(_chosen(_named_apart(declared), only), granted, token)
    if all(entry.skipped for entry in entries):
        raise FriskError(
            f"every server in {path} is skipped. Enable one, or name it with --server."
        )
    return entries


def load_if_any(path: Path) -> list[ConfigEntry]:
    """Read a file that need not declare a server. If it is broken, that is its one entry."""
    try:
        return _entries(_named_apart(_declared_in(syntax.read(path), path)), _NOTHING, "")
    except FriskError as error:
        return [ConfigEntry(path.name, problem=str(error), path=path)]


def discover(
    *,
    granted: Mapping[str, str] = _NOTHING,
    only: Collection[str] = (),
    skills: Sequence[ConfigEntry] = (),
) -> list[ConfigEntry]:
    """Read every client's config on this machine. An unreadable file gives a failed entry.

    `skills` are the installed skills, which are chosen from like the servers.
    """
    if chosen := [entry for entry in skills if entry.name in only]:
        others = [name for name in only if all(entry.name != name for entry in chosen)]
        return [*(discover(granted=granted, only=others) if others else ()), *chosen]
    found = config_paths.existing(sys.platform, Path.home(), Path.cwd(), os.environ)
    entries = _entries(_chosen(_named_apart(_declared_in_all(found)), only), granted, "")
    entries += () if only else skills
    if all(entry.skipped for entry in entries):
        raise FriskError("no enabled server was found in any client's config. Use --config FILE.")
    return entries


def _declared_in_all(found: Iterable[tuple[str, Path]]) -> list[Declaration]:
    declared: list[Declaration] = []
    for client, path in found:
        whole = Declaration(f"{client} config", None, path, 1, Path.cwd(), path.name)
        whole = replace(whole, client=client)
        try:
            document = syntax.read(path)
            declared += _declared_in(document, path, client)
        except FriskError as error:
            declared.append(replace(whole, fields=error, line=error.line or 1))
            continue
        if document.data is None:
            declared.append(replace(whole, skipped=f"{path.name} is empty"))
    return declared


def _declared_in(document: syntax.Document, path: Path, client: str = "") -> list[Declaration]:
    declared = list(declarations(document, path, client))
    root = Path(os.path.abspath(path)).parent.parent
    for other in named_configs(document, path):
        declared += (
            replace(one, root=root) for one in declarations(syntax.read(other), other, client)
        )
    return declared


def _named_apart(declared: Iterable[Declaration]) -> list[Declaration]:
    named: dict[str, Declaration] = {}
    for one in declared:
        plain = name = masking.mask(one.name) or "unnamed"
        if name in named and one.scope:
            name = f"{plain} ({one.scope})"
        if name in named:
            name = f"{plain} ({len(named) + 1})"
        while name in named:
            name += "+"
        named[name] = replace(one, name=name)
    return list(named.values())


def _chosen(declared: list[Declaration], only: Collection[str]) -> list[Declaration]:
    known = [one.name for one in declared]
    if unknown := [name for name in only if name not in known]:
        raise FriskError(f"there is no server {unknown[0]!r}. Choose from: {', '.join(known)}.")
    return [replace(one, skipped="") for one in declared if one.name in only] or declared


def _entries(
    declared: list[Declaration], granted: Mapping[str, str], token: str
) -> list[ConfigEntry]:
    read = list(_without_twins(_read(one, granted) for one in declared))
    in_play = [written for _, written in read if written]
    # An entry that can't be read may be the one that the token is meant for.
    if sum(bool(written.url if written else entry.problem) for entry, written in read) != 1:
        token = ""
    recipients: dict[str, set[str]] = {name: set() for name in granted}
    for server in in_play:
        for name in server.variables() & granted.keys():
            url = variables.expand(server.url, granted, None).text
            recipients[name].add(re.sub(r"(?s)(://[^/?#]*).*", r"\1", url))
    # If the only enabled server is local, it gets every granted variable, as a command would.
    alone = len(in_play) == 1 and bool(in_play[0].argv)
    contested = {name for name, origins in recipients.items() if len(origins) > 1}
    entries = []
    for one, (entry, written) in zip(declared, read, strict=True):
        if written is None:
            entries.append(entry)
            continue
        named = written.variables()
        own = {name: value for name, value in granted.items() if alone or name in named}
        entries.append(_resolved(entry, written, one, own, contested, token))
    return entries


def _read(
    one: Declaration, granted: Mapping[str, str]
) -> tuple[ConfigEntry, fields.RawServerConfig | None]:
    """Return the entry and its parsed fields. The fields are None if it is skipped or broken."""
    entry = ConfigEntry(
        one.name,
        skipped=one.skipped,
        path=one.path,
        line=one.line,
        client=one.client,
        keys=one.keys,
    )
    if one.is_repeat:
        entry = replace(entry, observations=(Observation(Seen.CONFIG_REPEAT, "name"),))
    if isinstance(one.fields, FriskError):
        return replace(entry, problem=str(one.fields)), None
    try:
        flat = fields.flattened(one.fields)
        written = fields.read(flat)
        if written.url and flat.get("command"):
            # These are the keys of the `frisk run` that wraps it.
            flat = {key: flat[key] for key in flat if key not in ("command", "args", "env")}
        launch = resolve.launch_of(written, settings.of_entry(one, written, flat), one, granted)
    except FriskError as error:
        return entry if one.skipped else _broken(entry, str(error)), None
    in_files = list(settings.variables_in_files(written, flat, one.workspace, launch.folder))
    launch = replace(
        launch,
        settings={**launch.settings, **{f"{file}.{name}": text for file, name, text in in_files}},
        env={**{name: text for _, name, text in in_files}, **launch.env},
    )
    unused = tuple(
        Coverage("config", Status.DEGRADED, f"its {key} is never {verb}; pass values with --env")
        for key, verb in _NEVER_USED.items()
        if flat.get(key)
    )
    seen = settings.observe(written, flat, in_files, launch.folder)
    observations = (*entry.observations, *dict.fromkeys(seen))
    entry = replace(entry, observations=observations, coverage=unused, launch=launch)
    return entry, None if one.skipped else written


def _without_twins(
    read: Iterable[tuple[ConfigEntry, fields.RawServerConfig | None]],
) -> Iterator[tuple[ConfigEntry, fields.RawServerConfig | None]]:
    """Skip a server that an earlier file sets up in just the same way."""
    earlier: list[ConfigEntry] = []
    for entry, written in read:
        twins = (one for one in earlier if one.path != entry.path and one.launch == entry.launch)
        if written and (twin := next(twins, None)):
            skipped = f"the same as {twin.name}"
            yield replace(entry, skipped=skipped, twin=twin.name, observations=()), None
        else:
            earlier += [entry] if written else []
            yield entry, written


def _resolved(
    entry: ConfigEntry,
    written: fields.RawServerConfig,
    one: Declaration,
    own: Mapping[str, str],
    contested: set[str],
    token: str,
) -> ConfigEntry:
    folder = entry.launch.folder if entry.launch else one.workspace
    bridge = bridges.recognise(written.argv, written.env, folder) if written.argv else None
    if bridge:
        written = fields.RawServerConfig(
            url=bridge.url, headers=bridge.headers, transport=bridge.transport
        )
    if written.url and (shared := sorted(own.keys() & contested)):
        reason = f"another server names {shared[0]} too. Say whom it is for with --server."
        return _broken(entry, reason)
    try:
        if written.url:
            entry = resolve.remote(entry, written, own, token, bridge.name if bridge else "")
        else:
            entry = resolve.local(entry, written, one, own)
    except FriskError as error:
        return _broken(entry, str(error))
    given = (Observation(Seen.SECRET_GIVEN, name, value=value) for name, value in own.items())
    return replace(entry, observations=(*entry.observations, *given))


def _broken(entry: ConfigEntry, reason: str) -> ConfigEntry:
    return replace(entry, problem=f"the server at line {entry.line} of {entry.path}: {reason}")
