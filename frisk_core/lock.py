"""The lock: what was approved, for each server, in a file that people review."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from frisk_core import legacy_lock
from frisk_core.behaviour import Profile
from frisk_core.canonical import canonical, fingerprint
from frisk_core.ingest import load_edited, load_json, miscased, text_of
from frisk_core.json_writer import pairs_of, write_json
from frisk_core.model import (
    AUDIT_DETECTORS,
    SERVER_ITEM,
    AmbiguousObject,
    Definition,
    Finding,
    FriskError,
    Inventory,
    Status,
    Target,
    name_of,
)
from frisk_core.visible import visible

LOCK_VERSION = 2
# Version 2 adds profiles. A lock with none stays at 1, so that an older frisk still reads it.
_PLAIN_VERSION = 1
INSTRUCTIONS = "instructions"
IDENTITY = "serverInfo"
# In an integrity hash, this leads the tags of a wheel that only some machines install.
PLATFORM_MARK = "#"

_KINDS = (IDENTITY, INSTRUCTIONS, "tool", "prompt", "resource", "template")
_TARGET_TEXTS = ("url", "ecosystem", "package", "version", "integrity")
_TASK_SUPPORT = [{"taskSupport": value} for value in ("forbidden", "optional", "required")]


class Record(NamedTuple):
    """One locked thing: a definition, the instructions or the server's identity."""

    kind: str
    item: str
    digest: str
    data: Any


@dataclass(frozen=True, slots=True)
class Entry:
    """One server's approval. `target` is empty if it was made from a file or a paste."""

    records: tuple[Record, ...]
    target: Target = field(default_factory=Target)
    # What it did when it was detonated, if that was approved.
    profile: Profile | None = None


@dataclass(frozen=True, slots=True)
class Lock:
    servers: Mapping[str, Entry] = field(default_factory=dict)
    # The lines of a lock that mcp-frisk wrote. It can be verified against, but not added to.
    legacy: tuple[legacy_lock.Line, ...] | None = None

    @classmethod
    def loads(cls, source: str | bytes) -> Lock:
        """Read a lock, checking every definition against its digest."""
        text = text_of(source)
        if legacy_lock.is_one(text):
            return cls(legacy=legacy_lock.loads(text))
        try:
            document = load_edited(text)
        except FriskError as error:
            raise _damaged(str(error), error.line, error.column) from None
        if isinstance(document, dict) and (problem := miscased(document, ["frisk_lock"])):
            raise _damaged(problem)
        version = document.get("frisk_lock") if isinstance(document, dict) else None
        if type(version) is not int or version < 1:
            raise FriskError('this is not a frisk lock: it has no "frisk_lock" version number')
        if version > LOCK_VERSION:
            raise FriskError(
                f"this lock has format version {version}, and this frisk reads up to version "
                f"{LOCK_VERSION}; upgrade frisk"
            )
        servers = _object(document, "the file", ("frisk_lock", "servers"))["servers"]
        if type(servers) is not dict:
            raise _damaged('"servers" must be an object that names each server once')
        return cls({name: _read_entry(name, entry) for name, entry in servers.items()})

    def dumps(self) -> str:
        self._refuse_legacy()
        servers = {name: _entry_document(self.servers[name]) for name in sorted(self.servers)}
        has_profile = any(entry.profile for entry in self.servers.values())
        version = LOCK_VERSION if has_profile else _PLAIN_VERSION
        return write_json({"frisk_lock": version, "servers": servers})

    def with_server(
        self,
        name: str,
        inventory: Inventory,
        target: Target | None = None,
        profile: Profile | None = None,
    ) -> Lock:
        """Return a lock that approves `inventory` under `name`, replacing any earlier entry.

        Without a `profile` the earlier one stays, so that an update is still held to it.
        """
        self._refuse_legacy()
        records = records_of(inventory)
        if not is_complete(inventory) or not all(record.digest for record in records):
            raise FriskError(
                "a listing that is incomplete or nested too deeply can't be approved; "
                "fix what the scan reports and try again"
            )
        # Key order and number spelling vary between runs of a server; the file must not.
        stored = tuple(item._replace(data=load_json(canonical(item.data))) for item in records)
        if profile is None and name in self.servers:
            profile = self.servers[name].profile
        return Lock({**self.servers, name: Entry(stored, portable(target or Target()), profile)})

    def entry_for(self, name: str, inventory: Inventory) -> Entry | None:
        """Find the approval to compare with. `name` is the user's, never the server's own.

        A lock's only entry also answers to another name, as one made from a paste must, if it
        has an item in common with `inventory`. Among several, only the name decides.
        """
        if name in self.servers:
            return self.servers[name]
        if len(self.servers) != 1:
            return None
        (entry,) = self.servers.values()
        approved = {record.item for record in entry.records}
        is_related = any(definition.ref in approved for definition in inventory.definitions())
        return entry if is_related or not name else None

    def _refuse_legacy(self) -> None:
        if self.legacy is not None:
            raise FriskError(
                "this lock was written by mcp-frisk, and was left as it is; `frisk verify` "
                "reads it, and `frisk approve` replaces it"
            )


def is_complete(inventory: Inventory) -> bool:
    return all(entry.status is not Status.FAILED for entry in inventory.coverage)


def portable(target: Target) -> Target:
    """Drop what differs between machines, such as the hash of one platform's wheel."""
    integrity = None if PLATFORM_MARK in (target.integrity or "") else target.integrity
    return replace(target, file=None, sandbox=None, integrity=integrity)


def is_locked(finding: Finding) -> bool:
    """Whether a finding is about text that a lock holds, and so approves."""
    if finding.rule.detector in ("D6", "D8", "D9", *AUDIT_DETECTORS):
        return False
    key = re.split(r"[.\[#]", finding.field)[0]
    return finding.item != SERVER_ITEM or key in (INSTRUCTIONS, IDENTITY)


def records_of(inventory: Inventory) -> tuple[Record, ...]:
    """Return what both protocol eras showed, sorted. What can't be hashed has an empty digest."""
    records = list(_era_records(inventory))
    if inventory.other_era:
        seen = {(record.kind, era_free_digest(record)) for record in records}
        records += [
            record
            for record in _era_records(inventory.other_era)
            if (record.kind, era_free_digest(record)) not in seen
        ]
    return _in_order(records)


def era_free_digest(record: Record) -> str:
    """Hash a record without a tool's standard `execution`, which only the legacy era can send."""
    data = record.data
    if record.kind != "tool" or type(data) is not dict or not record.digest:
        return record.digest
    if type(data.get("execution")) is not dict or data["execution"] not in _TASK_SUPPORT:
        return record.digest
    return fingerprint({key: value for key, value in data.items() if key != "execution"})


def legacy_digests(record: Record) -> list[str]:
    """Return what mcp-frisk, which spoke only the legacy era, may have locked for a record."""
    forms = [record.data]
    if record.kind == "tool" and type(record.data) is dict and "execution" not in record.data:
        forms += [{**record.data, "execution": support} for support in _TASK_SUPPORT]
    return [legacy_lock.digest(form) for form in forms]


def _era_records(inventory: Inventory) -> Iterator[Record]:
    server = inventory.server_definition().data
    for key, value in pairs_of(server):
        if key in (INSTRUCTIONS, IDENTITY) and value not in (None, ""):
            yield _record(key, value)
    for definition in inventory.definitions():
        yield _record(definition.kind, definition.data)


def _record(kind: str, data: Any) -> Record:
    try:
        digest = fingerprint(data)
    except FriskError:
        digest = ""
    if kind in (INSTRUCTIONS, IDENTITY):
        item = kind
    else:
        # A nameless definition goes by its digest, since its position may change.
        name = name_of(data, 0)
        item = Definition(kind, f"#{digest[:8]}" if name == "#1" else name, data).ref
    return Record(kind, item, digest, data if digest else "(nested too deeply)")


def _in_order(records: list[Record]) -> tuple[Record, ...]:
    return tuple(sorted(records, key=lambda one: (_KINDS.index(one.kind), one.item, one.digest)))


def _entry_document(entry: Entry) -> dict[str, Any]:
    target = {key: getattr(entry.target, key) for key in ("command", *_TARGET_TEXTS)}
    return {
        "target": {key: value for key, value in target.items() if value},
        "items": [
            {"item": record.item, "sha256": record.digest, "definition": record.data}
            for record in entry.records
        ],
        **({"profile": entry.profile.to_dict()} if entry.profile else {}),
    }


def _read_entry(name: str, document: Any) -> Entry:
    place = f'server "{_short(name)}"'
    entry = _object(document, place, ("target", "items"), ("profile",))
    target = _object(entry["target"], f"the target of {place}", (), ("command", *_TARGET_TEXTS))
    command = target.get("command", [])
    texts = {key: target[key] for key in _TARGET_TEXTS if key in target}
    if not isinstance(command, list) or not all(
        isinstance(text, str) for text in (*command, *texts.values())
    ):
        raise _damaged(f"the target of {place} holds something that is not text")
    if not isinstance(entry["items"], list):
        raise _damaged(f"the items of {place} are not an array")
    records = [_read_record(place, item) for item in entry["items"]]
    try:
        profile = Profile.from_dict(entry["profile"]) if "profile" in entry else None
    except FriskError as error:
        raise _damaged(f"in {place}, {error}") from None
    return Entry(_in_order(records), Target(command=tuple(command), **texts), profile)


def _read_record(place: str, document: Any) -> Record:
    stored = _object(document, f"an item of {place}", ("item", "sha256", "definition"))
    item = stored["item"]
    if not isinstance(item, str) or (kind := item.partition(":")[0]) not in _KINDS:
        raise _damaged(f"an item of {place} is of no known kind")
    record = _record(kind, stored["definition"])
    if not record.digest or (record.item, record.digest) != (item, stored["sha256"]):
        raise _damaged(f"{_short(item)} of {place} was edited and no longer matches its digest")
    return record


def _object(
    value: Any, place: str, required: tuple[str, ...], optional: tuple[str, ...] = ()
) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise _damaged(f"{place} is not an object")
    if isinstance(value, AmbiguousObject):
        raise _damaged(f"{place} repeats a key")
    if problem := miscased(value, required + optional):
        raise _damaged(f"in {place}, {problem}")
    if missing := [key for key in required if key not in value]:
        raise _damaged(f'{place} has no "{missing[0]}"')
    if unknown := [key for key in value if key not in required + optional]:
        raise _damaged(f'{place} has the unknown key "{_short(unknown[0])}"')
    return value


def _short(text: str) -> str:
    return visible(text[:80])


def _damaged(problem: str, line: int | None = None, column: int | None = None) -> FriskError:
    return FriskError(
        f"the lock is damaged: {problem}; restore it from version control, "
        "or move it aside and scan again",
        line=line,
        column=column,
    )
