"""Groups a report's findings by definition, and shapes each definition for the page to draw."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from frisk_core import Finding, Inventory, Report, skills, walk
from frisk_core.escape import visible
from frisk_core.limits import CONTEXT_CHARS
from frisk_core.model import name_of
from frisk_core.render.reveal import reveal
from frisk_core.secrets.masking import mask

from . import skill_text

MAX_FINDINGS_SHOWN = 40
MAX_FIELDS_SHOWN = 60
# Stands among the severities for a definition that has no findings.
CLEAN = "CLEAN"
_PROSE_KEYS = ("description", "title", "instructions")

Json = dict[str, Any]


@dataclass
class Item:
    definitions: list[Any] = field(default_factory=list)
    # The gravest comes first.
    findings: list[Finding] = field(default_factory=list)

    def has_any(self, levels: Collection[str]) -> bool:
        return any(one.severity in levels for one in self.findings) or (
            not self.findings and CLEAN in levels
        )


def items_of(inventory: Inventory, report: Report) -> dict[str, Item]:
    """Group by definition: the gravest first, then those with no findings as they were listed."""
    items: dict[str, Item] = {}
    # A finding in a skill's file belongs with the skill, unless several have a file of that name.
    owners: dict[str, str] = {}
    for position, skill in enumerate(inventory.skills):
        for ref in (f"file:{path}" for path in skills.files_of(skill)):
            owners[ref] = ref if ref in owners else mask(f"skill:{name_of(skill, position)}")
    for found in report.findings:
        items.setdefault(owners.get(found.item, found.item), Item()).findings.append(found)
    for era in filter(None, (inventory, inventory.other_era)):
        own = [era.server_definition()] if era.instructions or "(server)" in items else []
        for definition in (*own, *era.definitions()):
            items.setdefault(mask(definition.ref), Item()).definitions.append(definition.data)
    return items


def drawn(report: Report, ref: str, item: Item, levels: Collection[str]) -> Json:
    """`levels` choose the findings that are listed. They never change the item's own severity."""
    kind, _, name = ref.partition(":")
    findings = [found for found in item.findings if found.severity in levels]
    fields: list[Json] = []
    files: list[Json] = []
    if kind == "skill":
        marked = item.findings[:MAX_FINDINGS_SHOWN]
        files = [file for data in item.definitions for file in skill_text.files_of(data, marked)]
    else:
        fields = sorted(_fields(item), key=lambda one: not one["notable"])
    return {
        "kind": kind if name else "",
        "name": visible((name or ref)[:200]),
        "severity": item.findings[0].severity if item.findings else CLEAN,
        "capabilities": report.capabilities.get(ref, ()),
        "findings": [_finding(found, item) for found in findings[:MAX_FINDINGS_SHOWN]],
        "moreFindings": len(findings[MAX_FINDINGS_SHOWN:]),
        "filtered": len(item.findings) - len(findings),
        "fields": fields[:MAX_FIELDS_SHOWN],
        "moreFields": len(fields[MAX_FIELDS_SHOWN:]),
        "files": files[:MAX_FIELDS_SHOWN],
    }


def _fields(item: Item) -> Iterator[Json]:
    """Yield the prose of a definition, and any other text that is flagged or hides something."""
    by_place: dict[str, list[Finding]] = {}
    for found in item.findings:
        by_place.setdefault(found.field, []).append(found)
    texts = {
        (mask(walk.format_path(path)), text): None
        for data in item.definitions
        for text, path in walk.Walk(data).texts
    }
    for place, text in texts:
        view = reveal(text, by_place.get(place, ()))
        notable = view.differs or any(piece.kind == "flagged" for piece in view.read)
        if notable or place.rpartition(".")[2] in _PROSE_KEYS:
            yield {"place": visible(place[:200]), "notable": notable, **view._asdict()}


def _finding(found: Finding, item: Item) -> Json:
    evidence = found.evidence
    before = "…" * (len(evidence.before) == CONTEXT_CHARS) + evidence.before
    after = evidence.after + "…" * (len(evidence.after) == CONTEXT_CHARS)
    excerpt = [visible(part) for part in (before, evidence.snippet, after)]
    decoded = visible(evidence.decoded)
    return {
        "rule": found.rule.id,
        "severity": found.severity,
        "place": visible(_place(found)),
        "message": visible(found.message),
        "remedy": found.rule.remedy,
        "excerpt": excerpt if evidence.snippet else None,
        "decoded": "" if decoded in excerpt[1] else decoded,
        "drift": found.drift,
        "diff": list(
            _skill_diffs(found, item) if found.item.startswith("skill:") else _diffs(found)
        ),
    }


def _place(found: Finding) -> str:
    if found.line:
        return f"{skill_text.path_of(found)[:200]}, line {found.line}"
    return "" if found.field == "raw" else found.field[:200]


def _diffs(found: Finding) -> Iterator[Json]:
    return ({"place": visible(diff.field), "runs": diff.runs} for diff in found.diff)


def _skill_diffs(found: Finding, item: Item) -> Iterator[Json]:
    """Leave out a digest whose file has a diff of its own, and wrap the text at its line breaks."""
    places = {diff.field for diff in found.diff}
    for diff in found.diff:
        part, _, path = diff.field.partition(".")
        if part == "files":
            # The core spells a line break out. That stays if the file holds the same characters.
            texts = (skills.files_of(data).get(path, "") for data in item.definitions)
            ending = "\\n\n" if any("\\n" in text for text in texts) else "\n"
            runs = [(op, text.replace("\\n", ending)) for op, text in diff.runs]
            yield {"place": visible(path or part), "runs": runs}
        elif not (part == "sha256" and f"files.{path}" in places):
            yield {"place": visible(diff.field), "runs": diff.runs}
