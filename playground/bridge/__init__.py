"""What the page's worker calls. It asks the core, and shapes the answers as JSON."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from frisk_core import Coverage, FriskError, Inventory, Lock, Report, Severity, Status, Verdict
from frisk_core.engine import scan
from frisk_core.escape import visible
from frisk_core.lock.changes import gravest
from frisk_core.render import render, wording
from frisk_core.render.reveal import escape_keeping_newlines
from frisk_core.secrets.masking import mask

from . import advice
from .inputs import LOCK_NAME, InputError, Source, listing_in, lock_in, with_gaps
from .items import CLEAN, MAX_FINDINGS_SHOWN, Item, Json, drawn, items_of

PAGE_SIZE = 20
_OTHER_FILES = Coverage(
    "other files",
    Status.SKIPPED,
    "a skill's scripts and other files are not in its SKILL.md; `frisk scan FOLDER` reads them",
)


class Session:
    """Holds the last result, so that the page can ask for it a part at a time."""

    def __init__(self) -> None:
        self._result: tuple[Inventory, Report] | None = None
        self._items: dict[str, Item] = {}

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
        except InputError as error:
            return json.dumps({"error": error.details})
        except FriskError as error:
            return json.dumps({"error": {"message": escape_keeping_newlines(str(error))}})

    def _scan(self, source: Source, gaps: Sequence[str] = ()) -> Json:
        self._result = None
        inventory = with_gaps(listing_in(source), gaps)
        return self._keep(inventory, scan(inventory))

    def _compare(self, old: Source, new: Source, server: int | None = None) -> Json:
        self._result = None
        lock = lock_in(old)
        inventory = listing_in(new, 1)
        names = sorted(lock.servers)
        if len(names) > 1 and server not in range(len(names)):
            message = "this lock holds several servers; choose one and compare again"
            raise InputError({"message": message, "source": 0, "servers": [*map(visible, names)]})
        report = scan(inventory, lock=lock, name=names[server or 0] if len(names) > 1 else "")
        drifts = [found.drift for found in report.findings if found.drift]
        is_known = bool(drifts) or all(c.status is not Status.FAILED for c in report.coverage)
        return self._keep(inventory, report) | {"drift": gravest(drifts) if is_known else None}

    def _keep(self, inventory: Inventory, report: Report) -> Json:
        self._result = inventory, report
        self._items = items_of(inventory, report)
        counts = Counter(found.severity.value for found in report.findings)
        counts[CLEAN] = sum(not item.findings for item in self._items.values())
        is_skill = {definition.kind for definition in inventory.definitions()} == {"skill"}
        return {
            "isSkill": is_skill,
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
            "unchecked": _unchecked(inventory, report),
            "lockRefusal": _lock_refusal(report),
        }

    def _page(self, start: int, levels: list[str]) -> Json:
        _, report = self._last()
        matching = [(ref, item) for ref, item in self._items.items() if item.has_any(levels)]
        page = matching[start : start + PAGE_SIZE]
        return {"total": len(matching), "items": [drawn(report, *entry, levels) for entry in page]}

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


def _unchecked(inventory: Inventory, report: Report) -> list[Json]:
    """List what did not run. What made the scan incomplete comes first."""
    entries = [entry for entry in report.coverage if entry.status is not Status.RAN]
    if any(isinstance(skill, dict) and "entry" not in skill for skill in inventory.skills):
        entries.append(_OTHER_FILES)
    entries.sort(key=lambda entry: entry.status is not Status.FAILED)
    return [
        {
            "check": visible(entry.check),
            "status": entry.status,
            "reason": escape_keeping_newlines(mask(advice.reworded(entry.reason))),
        }
        for entry in entries[:MAX_FINDINGS_SHOWN]
    ]


def _lock_refusal(report: Report) -> str:
    if any(entry.status is Status.FAILED for entry in report.coverage):
        return "A lock is an approval, so an incomplete scan gets none."
    if report.verdict is Verdict.FAIL:
        if any(found.drift for found in report.findings):
            return "To approve the new version, scan it on its own."
        return "A lock is an approval, so a failing scan gets none."
    return ""
