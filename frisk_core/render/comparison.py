"""A comparison of two versions, for a terminal, a page or SARIF."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from frisk_core.comparison import model
from frisk_core.comparison.model import ADDED, CHANGED, REMOVED, Comparison, Difference, Side
from frisk_core.escape import visible
from frisk_core.model import FieldDiff, Severity, Verdict
from frisk_core.phrases import plural
from frisk_core.render import wording

_HEADINGS = {
    model.RELEASE: "Release",
    model.DEFINITIONS: "Definitions",
    model.DEPENDENCIES: "Dependencies",
    model.INSTALL_SCRIPTS: "Install scripts",
    model.BEHAVIOUR: "Behaviour",
}
_MEANINGS = {
    Verdict.PASS: "In what was compared, the update brings no problem.",
    Verdict.WARN: "A person should read these changes before updating.",
    Verdict.FAIL: "Do not take this update.",
    Verdict.INCONCLUSIVE: "A version could not be fully assessed, so this is not a pass.",
}
_STEPS = {
    Verdict.PASS: "",
    Verdict.WARN: "Read these changes before you update.",
    Verdict.FAIL: "Do not take this update.",
    Verdict.INCONCLUSIVE: "This is not a pass. Fix the cause, and run again.",
}
_NAMED = 6
# The rows shown per section on a terminal. Rows that can warn or fail are always shown.
_NOTES_SHOWN = 12


class _Row(NamedTuple):
    """One difference, or several that are alike."""

    first: Difference
    subjects: list[str]

    @property
    def label(self) -> str:
        return f"{self.first.kind}?" if self.first.doubt else self.first.kind

    @property
    def tags(self) -> str:
        first = self.first
        drift = first.part == model.DEFINITIONS and first.drift != first.kind and first.drift
        return ", ".join(tag for tag in (drift, first.allowed and "allowed") if tag)

    @property
    def remarks(self) -> list[str]:
        doubt = self.first.doubt and f"unsure: {self.first.doubt}"
        return [text for text in (self.first.detail, doubt) if text]


def render_comparison(
    comparison: Comparison, format: str, color: bool, anchors: Mapping[str, tuple[str, int]]
) -> str:
    if format == "human":
        return _as_human(comparison, color)
    return _as_html(comparison) if format == "html" else _as_sarif(comparison, anchors)


def _rows(comparison: Comparison, part: str) -> list[_Row]:
    rows: dict[object, _Row] = {}
    for one in comparison.differences:
        if one.part == part and not one.indirect:
            key = replace(one, subject="") if part == model.DEFINITIONS else one
            rows.setdefault(key, _Row(one, [])).subjects.append(one.subject)
    return sorted(rows.values(), key=lambda row: -row.first.severity.rank)


def _tail(comparison: Comparison, named: int | None = _NAMED) -> Iterator[tuple[Difference, str]]:
    """The indirect dependencies, as one line for each kind of change."""
    for kind in (ADDED, REMOVED, CHANGED):
        if group := [d for d in comparison.differences if d.indirect and d.kind == kind]:
            names = ", ".join(
                one.subject if named else f"{one.subject} {one.detail}" for one in group[:named]
            )
            more = f" and {len(group) - named:,} more" if named and len(group) > named else ""
            yield group[0], f"{len(group):,} indirect: {names}{more}"


def _tail_rows(comparison: Comparison, part: str, named: int | None = _NAMED) -> list[_Row]:
    tail = _tail(comparison, named) if part == model.DEPENDENCIES else ()
    return [_Row(replace(first, detail=""), [text]) for first, text in tail]


def _facts(comparison: Comparison) -> list[tuple[str, str]]:
    policy = [fact for fact in wording.facts_of(comparison) if fact[0] == "policy"]
    return [("old", _named(comparison.old)), ("new", _named(comparison.new)), *policy]


def _named(side: Side) -> str:
    known = [text for text in (side.target.package, side.target.version) if text]
    is_said = all(text in side.label for text in known)
    return side.label if is_said else f"{side.label} ({' '.join(known)})"


def _unchanged(comparison: Comparison) -> str:
    ran = {entry.check for entry in comparison.coverage if entry.status == "ran"}
    same = ran - {one.part for one in comparison.differences}
    return ", ".join(heading.lower() for part, heading in _HEADINGS.items() if part in same)


def _tally(comparison: Comparison) -> str:
    counts = Counter(one.severity for one in comparison.differences if not one.allowed)
    to_read = sum(count for level, count in counts.items() if level >= Severity.MEDIUM)
    gaps = sum(entry.status in ("degraded", "failed") for entry in comparison.coverage)
    parts = [
        plural(len(comparison.differences), "difference"),
        to_read and f"{to_read:,} to read",
        plural(len(comparison.findings), "finding"),
        comparison.accepted and f"{len(comparison.accepted):,} accepted",
        gaps and f"{plural(gaps, 'gap')} in coverage",
    ]
    return " · ".join(str(part) for part in parts if part)


def _brief(one: Difference) -> Difference:
    """Shorten a diff: keep only a new tool's description, and summarise removed schema titles."""
    if one.kind == ADDED and one.subject.startswith("tool:"):
        return replace(one, diff=tuple(d for d in one.diff if d.field == "description"))
    rest = tuple(d for d in one.diff if not _is_dropped_title(d))
    if len(rest) == len(one.diff):
        return one
    detail = "; ".join(filter(None, (one.detail, "titles in the schema were removed")))
    return replace(one, diff=rest, detail=detail)


def _is_dropped_title(diff: FieldDiff) -> bool:
    is_title = diff.field.endswith(".title") and not diff.field.endswith(".properties.title")
    is_in_schema = diff.field.startswith(("inputSchema.", "outputSchema."))
    return is_title and is_in_schema and all(op == "removed" for op, _ in diff.runs)


def _as_human(comparison: Comparison, color: bool) -> str:
    from frisk_core.render.human import Writer, wrapped

    comparison = replace(comparison, differences=tuple(map(_brief, comparison.differences)))
    writer = Writer(color)
    paint = writer.paint

    def lines(row: _Row) -> Iterator[str]:
        first = row.first
        remarks = row.remarks
        subject = ", ".join(row.subjects) + (f"  [{row.tags}]" if row.tags else "")
        if first.part == model.DEPENDENCIES and first.detail:
            subject += f"  {remarks.pop(0)}"
        head, *rest = wrapped(subject, 78) or [""]
        level = paint("dim" if first.allowed else first.severity, first.severity.ljust(6))
        yield f"{level}  {row.label:<8}  {head}"
        yield from (f"{'':16}· {line}" for line in rest)
        yield from writer.diffs(first.diff, "")
        yield from (f"   = {visible(remark)}" for remark in remarks)

    facts = (f"  {paint('dim', label.ljust(9))}  {visible(v)}" for label, v in _facts(comparison))
    headline = writer.headline(comparison.verdict, "the update")
    failed = [f"{one.check}: {one.reason}" for one in comparison.coverage if one.status == "failed"]
    why = writer.labelled("why", failed[0].partition("\n")[0] if failed else _tally(comparison))
    blocks = [[headline, *why, *writer.labelled("next", _STEPS[comparison.verdict])], [*facts]]
    for part, heading in _HEADINGS.items():
        rows = _rows(comparison, part)
        floor = min(Severity.MEDIUM, comparison.fail_on)
        room = max(_NOTES_SHOWN, sum(row.first.severity >= floor for row in rows))
        body = [line for row in rows[:room] for line in lines(row)]
        if left_out := sum(len(row.subjects) for row in rows[room:]):
            body.append(f"and {left_out:,} more below {floor}, which --format html shows")
        body += [line for row in _tail_rows(comparison, part) for line in lines(row)]
        blocks.append(writer.section(heading, body))
    if unchanged := _unchanged(comparison):
        blocks.append([f"{paint('bold', 'No change seen in')} {unchanged}"])
    blocks += writer.findings(comparison)
    blocks.append(writer.section("Coverage", list(writer.coverage(comparison))))
    verdict = paint(comparison.verdict, comparison.verdict.upper())
    blocks.append([f"{verdict}  {_tally(comparison)}"])
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _as_html(comparison: Comparison) -> str:
    from frisk_core.render import html

    def cells(row: _Row) -> tuple[str, str]:
        first = row.first
        tags = f" {html.badge(row.tags, 'drift')}" if row.tags else ""
        remarks = "".join(f'<p class="soft">{html.escaped(remark)}</p>' for remark in row.remarks)
        return html.badge(first.severity), (
            f"<b>{row.label}</b> <code>{html.escaped(', '.join(row.subjects))}</code>{tags}"
            f"{remarks}{''.join(html.diffs(first.diff, ''))}"
        )

    verdict, unchanged = comparison.verdict, _unchanged(comparison)
    body = [
        f'<header class="card {verdict}">{html.badge(verdict)}',
        f"<h2>What the update of {html.escaped(comparison.name)} changes</h2>",
        f'<p>{_MEANINGS[verdict]}</p><p class="soft">{_tally(comparison)}</p>',
        f'<p class="soft">No change seen in {unchanged}.</p>' if unchanged else "",
        f"{html.facts(_facts(comparison))}</header>",
        *html.findings(comparison),
        *(
            html.table(
                heading,
                map(cells, (*_rows(comparison, part), *_tail_rows(comparison, part, None))),
            )
            for part, heading in _HEADINGS.items()
        ),
        html.table("Coverage", html.coverage(comparison)),
    ]
    return html.page(verdict, body)


def _as_sarif(comparison: Comparison, anchors: Mapping[str, tuple[str, int]]) -> str:
    from frisk_core.render.sarif import render_sarif

    shown = [one for one in comparison.differences if not one.indirect]
    shown += [
        replace(first, subject=f"indirect dependencies {first.kind}", detail=text)
        for first, text in _tail(comparison)
    ]
    counted = (one.as_finding() for one in shown if not one.allowed)
    allowed = (one.as_finding() for one in shown if one.allowed)
    whole = replace(
        comparison,
        findings=(*comparison.findings, *counted),
        accepted=(*comparison.accepted, *allowed),
    )
    return render_sarif(whole, anchors)
