"""Read and write the lock, a reviewable file that records what was approved for each server."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from frisk_core.behaviour import Profile
from frisk_core.escape import visible
from frisk_core.ingest import load_edited, load_json, miscased, text_of
from frisk_core.json_text import canonical, write_json
from frisk_core.lock import launch, mcp_frisk
from frisk_core.lock.gaps import LISTS, accept, gaps_in
from frisk_core.lock.permissions import Permissions
from frisk_core.lock.records import (
    IDENTITY,
    INSTRUCTIONS,
    KINDS,
    LockedItem,
    in_order,
    record_of,
    records_of,
)
from frisk_core.model import (
    AUDIT_DETECTORS,
    SERVER_ITEM,
    AmbiguousObject,
    Coverage,
    Finding,
    FriskError,
    Inventory,
    Severity,
    Status,
    Target,
)

# Version 2 adds profiles, 3 settings, code, approvals and gaps, and 4 permissions and skills.
# A lock is written in the oldest version that can hold it, so that an older frisk reads it if it
# can check all of it.
LOCK_VERSION = 4

NOT_STARTED = Coverage(
    "listing", Status.SKIPPED, "it was not started, so its definitions were not compared"
)

_TARGET_TEXTS = ("url", "ecosystem", "package", "version", "integrity")
_TARGET_TABLES = ("settings", "hidden", "code")
_RULES_ABOUT_VARIABLES = ("config-loads-code", "config-redirects-fetch")


class Approval(NamedTuple):
    """Who approved a server, why, and the last day on which that holds, as YYYY-MM-DD in UTC."""

    by: str = ""
    reason: str = ""
    expires: str = ""

    def is_expired(self, today: str) -> bool:
        return bool(self.expires) and self.expires < today


@dataclass(frozen=True, slots=True)
class LockEntry:
    """One server's approval. `target` is empty if it was made from a file or a paste."""

    records: tuple[LockedItem, ...]
    target: Target = field(default_factory=Target)
    # What it did when it was detonated, if that was approved.
    profile: Profile | None = None
    approval: Approval = Approval()  # noqa: RUF009 (frozen)
    # The MEDIUM findings accepted at approval. None means unrecorded, and accepts nearly any.
    warnings: frozenset[str] | None = None
    # The lists that the server refused, and that it was approved without.
    gaps: frozenset[str] = frozenset()
    # What `frisk run` lets it reach, and what a detonation suggests adding once a person agrees.
    permissions: Permissions = field(default_factory=Permissions)
    proposed: Permissions = field(default_factory=Permissions)

    def accepts(self, finding: Finding) -> bool:
        if self.warnings is not None:
            # A skill's scripts are locked by their digests.
            is_held = is_locked(finding) or (finding.rule.detector == "D13" and self.has_skills)
            return is_held and warning_of(finding) in self.warnings
        # Entries without `warnings` predate the rules about variables, so can't accept those.
        return is_locked(finding) and finding.rule.id not in _RULES_ABOUT_VARIABLES

    @property
    def has_skills(self) -> bool:
        return any(record.kind == "skill" for record in self.records)

    @property
    def format_version(self) -> int:
        if self.permissions or self.proposed or self.has_skills:
            return 4
        is_recorded = self.target.settings is not None or self.warnings is not None
        if is_recorded or any(self.approval) or self.gaps:
            return 3
        return 2 if self.profile else 1


@dataclass(frozen=True, slots=True)
class Lock:
    servers: Mapping[str, LockEntry] = field(default_factory=dict)
    # The lines of a lock that mcp-frisk wrote. It can be verified against, but not added to.
    legacy: tuple[mcp_frisk.Line, ...] | None = None

    @classmethod
    def loads(cls, source: str | bytes) -> Lock:
        """Read a lock, checking every definition against its digest."""
        text = text_of(source)
        if mcp_frisk.is_legacy_lock(text):
            return cls(legacy=mcp_frisk.loads(text))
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
        version = max((entry.format_version for entry in self.servers.values()), default=1)
        return write_json({"frisk_lock": version, "servers": servers})

    def with_server(
        self,
        name: str,
        inventory: Inventory,
        target: Target | None = None,
        profile: Profile | None = None,
        *,
        approval: Approval | None = None,
        findings: Iterable[Finding] | None = None,
        gaps: Collection[str] = (),
    ) -> Lock:
        """Return a lock that approves `inventory` under `name`, replacing any earlier entry.

        If `profile` or `approval` is None, the earlier entry's is kept, so an update is still
        checked against it. Given `findings`, the entry accepts only the MEDIUM ones among them.
        `gaps` names the lists that may be missing. The entry records those that really are.
        """
        self._refuse_legacy()
        records = records_of(inventory)
        if not is_complete(accept(inventory, gaps)) or not all(record.digest for record in records):
            raise FriskError(
                "a listing that is incomplete or nested too deeply can't be approved; "
                "fix what the scan reports and try again"
            )
        # Key order and number spelling vary between runs of a server; the file must not.
        stored = tuple(item._replace(data=load_json(canonical(item.data))) for item in records)
        earlier = self.servers.get(self.name_for(name, target) or name, LockEntry(()))
        warnings = (warning_of(one) for one in findings or () if one.severity is Severity.MEDIUM)
        entry = LockEntry(
            stored,
            launch.portable(target or Target()),
            earlier.profile if profile is None else profile,
            earlier.approval if approval is None else approval,
            None if findings is None else frozenset(warnings),
            gaps_in(inventory.coverage),
            earlier.permissions,
            earlier.proposed,
        )
        return Lock({**self.servers, name: entry})

    def with_changes(self, name: str, **changes: Any) -> Lock:
        """Return a lock in which these fields of one entry are replaced."""
        return Lock({**self.servers, name: replace(self.servers[name], **changes)})

    def name_for(self, name: str, target: Target | None) -> str | None:
        """Return the name of a server's entry, or None. A matching launch wins over the name.

        `name` is the name that the user gave, never the one that the server reports.
        """
        named = self.servers.get(name)
        if target is None or not launch.is_launch(target):
            return name if named else None
        if named and _is_the_same(named, target):
            return name
        alike = [
            key for key, one in self.servers.items() if launch.starts_the_same(one.target, target)
        ]
        for key in alike:
            entry = self.servers[key]
            if entry.target.settings is not None and _is_the_same(entry, target):
                return key
        return name if named else min(alike, key=self._lacks_settings, default=None)

    def _lacks_settings(self, name: str) -> bool:
        return self.servers[name].target.settings is None

    def entry_for(
        self, name: str, inventory: Inventory, target: Target | None = None
    ) -> LockEntry | None:
        """Return the entry to compare a server with, found by `name_for`, or None.

        Failing that, a lock with one entry (such as one made from a paste) matches if `name` is
        empty or the entry has an item in common with `inventory`.
        """
        if (key := self.name_for(name, target)) is not None:
            return self.servers[key]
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


def _is_the_same(entry: LockEntry, target: Target) -> bool:
    return launch.is_launch(entry.target) and not launch.differences(entry.target, target)


def is_complete(inventory: Inventory) -> bool:
    return all(entry.status is not Status.FAILED for entry in inventory.coverage)


def is_unlisted(inventory: Inventory) -> bool:
    """Whether the server was left unstarted on purpose, so that only its launch is known."""
    return NOT_STARTED in inventory.coverage


def warning_of(finding: Finding) -> str:
    return f"{finding.rule.id} at {finding.item} {finding.field}"


def is_locked(finding: Finding) -> bool:
    """Whether a finding is about text that the lock stores, and can therefore approve."""
    if finding.rule.detector in ("D6", "D8", "D9", *AUDIT_DETECTORS):
        return False
    key = re.split(r"[.\[#]", finding.field)[0]
    return finding.item != SERVER_ITEM or key in (INSTRUCTIONS, IDENTITY)


def _entry_document(entry: LockEntry) -> dict[str, Any]:
    target = {key: getattr(entry.target, key) for key in ("command", *_TARGET_TEXTS)}
    target = {key: value for key, value in target.items() if value}
    for key in _TARGET_TABLES:
        table = getattr(entry.target, key)
        # Write empty settings too, because a missing "settings" means that they were not recorded.
        if table or (key == "settings" and table is not None):
            target[key] = dict(sorted(table.items()))
    approval = {key: value for key, value in entry.approval._asdict().items() if value}
    return {
        **({"approval": approval} if approval else {}),
        "target": target,
        **({"permissions": entry.permissions.to_dict()} if entry.permissions else {}),
        **({"proposed": entry.proposed.to_dict()} if entry.proposed else {}),
        **({"warnings": sorted(entry.warnings)} if entry.warnings is not None else {}),
        **({"gaps": sorted(entry.gaps)} if entry.gaps else {}),
        "items": [
            {"item": record.item, "sha256": record.digest, "definition": record.data}
            for record in entry.records
        ],
        **({"profile": entry.profile.to_dict()} if entry.profile else {}),
    }


def _read_entry(name: str, document: Any) -> LockEntry:
    place = f'server "{_short(name)}"'
    optional = ("profile", "approval", "warnings", "gaps", "permissions", "proposed")
    entry = _object(document, place, ("target", "items"), optional)
    if not isinstance(entry["items"], list):
        raise _damaged(f"the items of {place} are not an array")
    records = [_read_record(place, item) for item in entry["items"]]
    try:
        profile = Profile.from_dict(entry["profile"]) if "profile" in entry else None
        granted = [Permissions.from_dict(entry.get(key, {})) for key in ("permissions", "proposed")]
    except FriskError as error:
        raise _damaged(f"in {place}, {error}") from None
    warnings = entry.get("warnings", [])
    if not isinstance(warnings, list) or not all(isinstance(one, str) for one in warnings):
        raise _damaged(f"the warnings of {place} are not an array of texts")
    gaps = entry.get("gaps", [])
    if not isinstance(gaps, list) or not all(one in LISTS for one in gaps):
        raise _damaged(f"the gaps of {place} must be an array of these: {', '.join(LISTS)}")
    return LockEntry(
        in_order(records),
        _read_target(f"the target of {place}", entry["target"]),
        profile,
        _read_approval(f"the approval of {place}", entry.get("approval", {})),
        frozenset(warnings) if "warnings" in entry else None,
        frozenset(gaps),
        *granted,
    )


def _read_target(place: str, document: Any) -> Target:
    target = _object(document, place, (), ("command", *_TARGET_TEXTS, *_TARGET_TABLES))
    command = target.get("command", [])
    tables = [target.get(key, {}) for key in _TARGET_TABLES]
    if not isinstance(command, list) or any(type(table) is not dict for table in tables):
        raise _damaged(f"{place} holds something that is not text")
    texts = [*command, *(target.get(key, "") for key in _TARGET_TEXTS)]
    texts += (value for table in tables for value in table.values())
    if not all(isinstance(text, str) for text in texts):
        raise _damaged(f"{place} holds something that is not text")
    return Target(**{**target, "command": tuple(command)})


def _read_approval(place: str, document: Any) -> Approval:
    approval = Approval(**_object(document, place, (), Approval._fields))
    if not all(isinstance(text, str) for text in approval):
        raise _damaged(f"{place} holds something that is not text")
    if not re.fullmatch(r"(?:[0-9]{4}-(?:0[1-9]|1[0-2])-(?:[0-2][0-9]|3[01]))?", approval.expires):
        raise _damaged(f'in {place}, "expires" is not a date in the form YYYY-MM-DD')
    return approval


def _read_record(place: str, document: Any) -> LockedItem:
    stored = _object(document, f"an item of {place}", ("item", "sha256", "definition"))
    item = stored["item"]
    if not isinstance(item, str) or (kind := item.partition(":")[0]) not in KINDS:
        raise _damaged(f"an item of {place} is of no known kind")
    record = record_of(kind, stored["definition"])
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
