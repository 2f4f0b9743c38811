"""What the page's worker calls. It asks the core, and shapes the answers as JSON."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from frisk_core import Finding, FriskError, Inventory, Lock, Report, Severity, Status, Verdict, walk
from frisk_core.engine import scan
from frisk_core.escape import visible
from frisk_core.ingest import load_json, parse
from frisk_core.ingest.reader import decode
from frisk_core.limits import CONTEXT_CHARS
from frisk_core.lock.changes import gravest
from frisk_core.model import name_of
from frisk_core.render import render, wording
from frisk_core.render.reveal import escape_keeping_newlines, reveal
from frisk_core.secrets.masking import mask

PAGE_SIZE = 20
MAX_FINDINGS_SHOWN = 40
MAX_FIELDS_SHOWN = 60
LOCK_NAME = "pasted"
# Stands among the severities for a definition that has no findings.
CLEAN = "CLEAN"
_EXCERPT_REACH = 60
_PROSE_KEYS = ("description", "title", "instructions")

Source = str | bytes
Json = dict[str, Any]


class _InputError(Exception):
    def __init__(self, details: Json) -> None:
        self.details = details


@dataclass
class _Item:
    definitions: list[Any] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


class Session:
    """Holds the last result, so that the page can ask for it a part at a time."""

    def __init__(self) -> None:
        self._result: tuple[Inventory, Report] | None = None
        self._items: dict[str, _Item] = {}

    def call(self, method: str, options: str, *sources: Any) -> str:
        """Answer `{"result": ...}` or `{"error": ...}`. A source is text or a file's bytes."""
        methods: dict[str, Callable[..., Any]] = {
            "scan": self._scan,
            "compare": self._compare,
            "page": self._page,
            "download": self._download,
        }
        # A file arrives as a proxy of a JavaScript array.
        given = [one if isinstance(one, str | bytes) else one.to_bytes() for one in sources]
        try:
            return json.dumps({"result": methods[method](*given, **json.loads(options))})
        except _InputError as error:
            return json.dumps({"error": error.details})
        except FriskError as error:
            return json.dumps({"error": {"message": escape_keeping_newlines(str(error))}})

    def _scan(self, source: Source) -> Json:
        self._result = None
        inventory = _read(parse, source, 0)
        return self._keep(inventory, scan(inventory))

    def _compare(self, old: Source, new: Source, server: int | None = None) -> Json:
        self._result = None
        lock = _read(_as_lock, old, 0)
        inventory = _read(parse, new, 1)
        names = sorted(lock.servers)
        if len(names) > 1 and server not in range(len(names)):
            message = "this lock holds several servers; choose one and compare again"
            raise _InputError({"message": message, "source": 0, "servers": [*map(visible, names)]})
        report = scan(inventory, lock=lock, name=names[server or 0] if len(names) > 1 else "")
        drifts = [found.drift for found in report.findings if found.drift]
        is_known = bool(drifts) or all(c.status is not Status.FAILED for c in report.coverage)
        return self._keep(inventory, report) | {"drift": gravest(drifts) if is_known else None}

    def _keep(self, inventory: Inventory, report: Report) -> Json:
        self._result = inventory, report
        self._items = _items_of(inventory, report)
        counts = Counter(found.severity.value for found in report.findings)
        counts[CLEAN] = sum(not item.findings for item in self._items.values())
        return {
            "verdict": report.verdict,
            "score": report.risk_score,
            "meaning": wording.meaning_of(report),
            "tally": wording.tally_of(report),
            "facts": [(label, visible(value)) for label, value in wording.facts_of(report)],
            "counts": [(key, counts[key]) for key in (*reversed(Severity), CLEAN) if counts[key]],
            "capabilities": [
                {"kind": kind, "count": len(names), "names": [*map(visible, names[:8])]}
                for kind, names in wording.items_by_capability(report).items()
            ],
            "checked": [c.check for c in report.coverage if c.status is Status.RAN],
            "unchecked": [
                {
                    "check": visible(c.check),
                    "status": c.status,
                    "reason": escape_keeping_newlines(mask(c.reason)),
                }
                for c in report.coverage
                if c.status is not Status.RAN
            ][:MAX_FINDINGS_SHOWN],
            "lockRefusal": _lock_refusal(report),
        }

    def _page(self, start: int, levels: list[str]) -> Json:
        _, report = self._last()
        matching = [
            (ref, item, findings)
            for ref, item in self._items.items()
            if (findings := [found for found in item.findings if found.severity in levels])
            or (not item.findings and CLEAN in levels)
        ]
        page = matching[start : start + PAGE_SIZE]
        return {"total": len(matching), "items": [_item(report, *entry) for entry in page]}

    def _download(self, format: str) -> str:
        inventory, report = self._last()
        if format != "lock":
            return render(report, format)
        if refusal := _lock_refusal(report):
            raise FriskError(refusal)
        return Lock().with_server(LOCK_NAME, inventory).dumps()

    def _last(self) -> tuple[Inventory, Report]:
        if self._result is None:
            raise FriskError("there is no result yet; scan a list first")
        return self._result


def _read(reader: Callable[[Source], Any], source: Source, position: int) -> Any:
    try:
        return reader(source)
    except FriskError as error:
        details: Json = {"message": escape_keeping_newlines(str(error)), "source": position}
        if error.line and error.column:
            line = decode(source).split("\n")[error.line - 1].rstrip("\r")
            at = error.column - 1
            excerpt = (
                line[:at][-_EXCERPT_REACH:],
                line[at : at + 1],
                line[at + 1 :][:_EXCERPT_REACH],
            )
            details |= {"line": error.line, "column": error.column}
            details["excerpt"] = [*map(visible, excerpt)]
        raise _InputError(details) from None


def _as_lock(source: Source) -> Lock:
    try:
        document = load_json(source)
    except FriskError:
        document = None
    if isinstance(document, dict) and "frisk_lock" in document:
        return Lock.loads(source)
    return Lock().with_server(LOCK_NAME, parse(source))


def _lock_refusal(report: Report) -> str:
    if any(entry.status is Status.FAILED for entry in report.coverage):
        return "A lock approves a list, so an incomplete one gets none."
    if report.verdict is Verdict.FAIL:
        if any(found.drift for found in report.findings):
            return "To approve the new list, scan it on its own."
        return "A lock approves a list, so a failing one gets none."
    return ""


def _items_of(inventory: Inventory, report: Report) -> dict[str, _Item]:
    """Group by definition: the gravest first, then those with no findings as they were listed."""
    items: dict[str, _Item] = {}
    for found in report.findings:
        # A pasted skill is one file, and its findings belong with it.
        is_of_skill = found.item.startswith("file:") and inventory.skills
        ref = mask(f"skill:{name_of(inventory.skills[0], 0)}") if is_of_skill else found.item
        items.setdefault(ref, _Item()).findings.append(found)
    for era in filter(None, (inventory, inventory.other_era)):
        own = [era.server_definition()] if era.instructions or "(server)" in items else []
        for definition in (*own, *era.definitions()):
            items.setdefault(mask(definition.ref), _Item()).definitions.append(definition.data)
    return items


def _item(report: Report, ref: str, item: _Item, findings: list[Finding]) -> Json:
    kind, _, name = ref.partition(":")
    fields = sorted(_fields(item), key=lambda one: not one["notable"])
    return {
        "kind": kind if name else "",
        "name": visible((name or ref)[:200]),
        "severity": findings[0].severity if findings else CLEAN,
        "capabilities": report.capabilities.get(ref, ()),
        "findings": [_finding(found) for found in findings[:MAX_FINDINGS_SHOWN]],
        "moreFindings": len(findings[MAX_FINDINGS_SHOWN:]),
        "fields": fields[:MAX_FIELDS_SHOWN],
        "moreFields": len(fields[MAX_FIELDS_SHOWN:]),
    }


def _fields(item: _Item) -> Iterator[Json]:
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


def _finding(found: Finding) -> Json:
    evidence = found.evidence
    before = "…" * (len(evidence.before) == CONTEXT_CHARS) + evidence.before
    after = evidence.after + "…" * (len(evidence.after) == CONTEXT_CHARS)
    excerpt = [visible(part) for part in (before, evidence.snippet, after)]
    decoded = visible(evidence.decoded)
    return {
        "rule": found.rule.id,
        "severity": found.severity,
        "place": "" if found.field == "raw" else visible(found.field[:200]),
        "message": visible(found.message),
        "remedy": found.rule.remedy,
        "excerpt": excerpt if evidence.snippet else None,
        "decoded": "" if decoded in excerpt[1] else decoded,
        "drift": found.drift,
        "diff": [{"place": visible(diff.field), "runs": diff.runs} for diff in found.diff],
    }
