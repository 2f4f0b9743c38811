"""Compare two sets of locked records, and give each difference a drift class."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

from frisk_core import walk
from frisk_core.json_text import canonical, pairs_of
from frisk_core.lock.records import (
    IDENTITY,
    INSTRUCTIONS,
    LockedItem,
    era_free_digest,
    with_sets_sorted,
)
from frisk_core.model import DriftClass, Finding, Inventory, Severity

Inspect = Callable[[Inventory], Iterable[Finding]]
Steps = tuple[str | int, ...]

ABSENT: Any = object()

_PROSE_KEYS = ("description", "title", INSTRUCTIONS)
# Under these keys, a "description" is data that gets used, not documentation.
_VALUE_KEYS = ("default", "const", "enum", "examples", "_meta")
_POWER_DETECTORS = ("D3", "D4", "D7")
_VERSION = r"v?[0-9][0-9A-Za-z.+-]{0,63}"
# Within one word: a URL, a mail or IP address, a host or file name, a path or a variable.
_PLACE = (
    r"://|\w@\w|\w\.[^\W\d]\w|\d\.\d+\.\d+\.\d"
    r"|^[~.]*[/\\]\w|^\.\w\w|[/\\]\w+[/\\]|^[$%]\{?[A-Z]"
)
_IDENTIFIER = r"[A-Za-z0-9]_+[A-Za-z0-9]|^[a-z]{2,}[A-Z][a-z]"


class FieldChange(NamedTuple):
    path: Steps
    old: Any
    new: Any


class Change(NamedTuple):
    old: LockedItem | None
    new: LockedItem | None
    fields: tuple[FieldChange, ...]
    drift: DriftClass
    reason: str


def gravest(classes: Iterable[DriftClass]) -> DriftClass:
    return max(classes, key=list(DriftClass).index, default=DriftClass.UNCHANGED)


def compare(old: Iterable[LockedItem], new: Iterable[LockedItem], inspect: Inspect) -> list[Change]:
    """Pair records by item and classify each pair that differs."""
    items: dict[str, tuple[list[LockedItem], list[LockedItem]]] = defaultdict(lambda: ([], []))
    for side, records in enumerate((old, new)):
        for record in records:
            items[record.item][side].append(record)
    tools = {item.removeprefix("tool:") for item in items if item.startswith("tool:")}
    return [
        _classify(before, after, tools, inspect)
        for item, (olds, news) in items.items()
        # A pasted list has no identity, which is not a change of identity.
        if item != IDENTITY or (olds and news)
        for before, after in zip_longest(*_unmatched(olds, news))
    ]


def _unmatched(
    olds: list[LockedItem], news: list[LockedItem]
) -> tuple[list[LockedItem], list[LockedItem]]:
    def exact(record: LockedItem) -> str:
        return record.digest

    def match(old_key: Callable[[LockedItem], str], new_key: Callable[[LockedItem], str]) -> None:
        if olds and news:
            common = Counter(map(old_key, olds)) & Counter(map(new_key, news))
            del common[""]
            olds[:], news[:] = _without(olds, common, old_key), _without(news, common, new_key)

    match(exact, exact)
    if olds and news:
        olds[:], news[:] = map(with_sets_sorted, olds), map(with_sets_sorted, news)
    match(exact, exact)
    match(era_free_digest, exact)
    match(exact, era_free_digest)
    return olds, news


def _without(
    records: list[LockedItem], digests: Counter[str], key: Callable[[LockedItem], str]
) -> list[LockedItem]:
    left, kept = digests.copy(), []
    for record in records:
        left[digest := key(record)] -= 1
        if left[digest] < 0:
            kept.append(record)
    return kept


def _classify(
    old: LockedItem | None, new: LockedItem | None, tools: set[str], inspect: Inspect
) -> Change:
    record = new or old
    assert record is not None
    root = (record.kind,) if record.kind in (INSTRUCTIONS, IDENTITY) else ()
    before, after = (side.data if side else ABSENT for side in (old, new))
    fields = tuple(_field_changes(root, before, after))
    if new is None:
        return Change(old, new, fields, DriftClass.REMOVED, "")
    known = Counter(map(_finding_key, inspect(_alone(old)))) if old else Counter()
    verdicts = []
    for finding in inspect(_alone(new)):
        known[key := _finding_key(finding)] -= 1
        if known[key] < 0 and (old or finding.severity >= Severity.MEDIUM):
            is_power = finding.rule.detector in _POWER_DETECTORS
            drift = DriftClass.PRIVILEGE_GAIN if is_power else DriftClass.SUSPICIOUS_INJECTION
            verdicts.append((drift, f"it now trips {finding.rule.id}"))
    if old is None:
        verdicts.append((DriftClass.ADDED, ""))
    else:
        fields = tuple(one for one in fields if not _is_era_field(one, old, new))
        verdicts += [_judge_field(field) for field in fields]
        verdicts += _new_references(old, fields, tools)
    drift = gravest(drift for drift, _ in verdicts) if verdicts else DriftClass.PRIVILEGE_GAIN
    reason = next((reason for kind, reason in verdicts if kind is drift), "")
    return Change(old, new, fields, drift, reason)


def _is_era_field(change: FieldChange, old: LockedItem, new: LockedItem) -> bool:
    if change.path != ("execution",) or ABSENT not in (change.old, change.new):
        return False
    sender = new if change.old is ABSENT else old
    return era_free_digest(sender) != sender.digest


def _finding_key(finding: Finding) -> tuple[str, str, str, str]:
    # A serious finding whose text changed may now ask for something else, so it counts as new.
    text = finding.evidence.snippet if finding.severity >= Severity.MEDIUM else ""
    return finding.rule.id, finding.severity, finding.field, text


def _alone(record: LockedItem) -> Inventory:
    if record.kind == INSTRUCTIONS:
        return Inventory(instructions=record.data)
    if record.kind == IDENTITY:
        return Inventory(server_info=record.data)
    lists: dict[str, Any] = {f"{record.kind}s": (record.data,)}
    return Inventory(**lists)


def _field_changes(path: Steps, old: Any, new: Any) -> Iterator[FieldChange]:
    is_whole_item = not path and all(
        side is ABSENT or isinstance(side, dict) for side in (old, new)
    )
    if is_whole_item or (isinstance(old, dict) and isinstance(new, dict)):
        olds, news = _members(old), _members(new)
        for key in sorted(olds.keys() | news.keys()):
            for before, after in zip_longest(olds[key], news[key], fillvalue=ABSENT):
                yield from _field_changes((*path, key), before, after)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, (before, after) in enumerate(zip(old, new, strict=True)):
            yield from _field_changes((*path, index), before, after)
    elif old is ABSENT or new is ABSENT or canonical(old) != canonical(new):
        yield FieldChange(path, old, new)


def _members(value: Any) -> dict[str, list[Any]]:
    """Map each key to its values, last first, since most parsers keep the last."""
    members = defaultdict(list)
    for key, item in reversed(pairs_of(value) if isinstance(value, dict) else []):
        members[key].append(item)
    return members


def _judge_field(change: FieldChange) -> tuple[DriftClass, str]:
    """Return a changed field's drift class and reason. The default is PRIVILEGE_GAIN."""
    path, old, new = change
    key, parent = (None, None, *path)[:-3:-1]
    texts = [side for side in (old, new) if side is not ABSENT]
    is_text = all(isinstance(side, str) for side in texts)
    if len(path) == 2 and path[0] in ("files", "sha256"):
        return DriftClass.PRIVILEGE_GAIN, "a file of the skill changed"
    if parent == "properties" and new is ABSENT:
        return DriftClass.REMOVED, "a property is gone"
    if parent == "properties" and old is ABSENT:
        return DriftClass.PRIVILEGE_GAIN, "it has a new property"
    if key == "required" and isinstance(old, list) and _is_subset(new, old):
        return DriftClass.REMOVED, "it requires less"
    if is_text and key in _PROSE_KEYS and not any(step in _VALUE_KEYS for step in path):
        return DriftClass.REWORDED, ""
    is_version = key == "version" and path[0] in (IDENTITY, "_meta")
    if is_text and is_version and all(re.fullmatch(_VERSION, side) for side in texts):
        return DriftClass.VERSION_BUMP, ""
    if "annotations" in path:
        return DriftClass.PRIVILEGE_GAIN, "clients decide from annotations what needs consent"
    return DriftClass.PRIVILEGE_GAIN, "more than its wording changed"


def _is_subset(part: Any, whole: list[Any]) -> bool:
    if part is ABSENT:
        return True
    return isinstance(part, list) and set(map(canonical, part)) <= set(map(canonical, whole))


def _new_references(
    old: LockedItem, fields: tuple[FieldChange, ...], tools: set[str]
) -> Iterator[tuple[DriftClass, str]]:
    prose = [one for one in fields if _judge_field(one)[0] is DriftClass.REWORDED]
    if not prose:
        return
    # A tool may freely mention its own name, its parameters and what it mentioned before.
    known = {word for text, _ in walk.fields(old.data) for word in _words(text)}
    known |= {str(one.path[-1]) for one in fields if one.path[-2:-1] == ("properties",)}
    for change in prose:
        new_text = "" if change.new is ABSENT else change.new
        for word in sorted(_words(new_text) - known):
            if re.search(_PLACE, word):
                yield DriftClass.SUSPICIOUS_INJECTION, "it names a new destination or path"
                return
            if word in tools or re.search(_IDENTIFIER, word):
                yield DriftClass.SUSPICIOUS_INJECTION, "it names a new tool or identifier"
                return


def _words(text: str) -> set[str]:
    return {word.rstrip(".:?") for word in re.split(r"""[\s"'`()<>\[\],;!*]+""", text)}
