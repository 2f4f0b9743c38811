"""The report as text for a terminal, with a detonation's flows and timeline."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import replace

from frisk_core.behaviour import Behaviour
from frisk_core.escape import visible
from frisk_core.model import (
    NO_DECOYS,
    NO_LOCK,
    NO_TEXT,
    TEAM_DETECTOR,
    FieldDiff,
    Finding,
    Status,
    Verdict,
)
from frisk_core.phrases import first_few, plural
from frisk_core.render import behaviour_outline, wording
from frisk_core.report import MultiReport, Report

Paint = Callable[[str, str], str]

_MAX_EVENTS = 16
_MAX_ROWS = 12
_MAX_NAMES = 6
_MAX_TEXT = 110
_PHASE_COLUMNS = 28


def sections(report: Report, paint: Paint) -> Iterator[tuple[str, list[str]]]:
    """Yield a detonation's sections as (heading, lines). No line starts with the server's text."""
    if (behaviour := report.behaviour) is None:
        return
    yield "Tools", [behaviour_outline.tools_heading(behaviour), *_idle_tools(behaviour, paint)]
    yield behaviour_outline.MAP, list(_map(behaviour, paint)) or [behaviour_outline.NO_FLOWS]
    parts = behaviour_outline.profile_parts(behaviour)
    # Such a server only answered, and wrote to its own files.
    is_quiet = not any(names for _, names in parts) and all(
        event.kind in ("call", "listing", "write") for event in behaviour.timeline
    )
    if is_quiet and report.verdict is Verdict.PASS and len(behaviour.timeline) > _MAX_EVENTS:
        events = plural(len(behaviour.timeline), "event")
        yield "Timeline", [f"None of {events} stood out; {behaviour_outline.IN_JSON}."]
    else:
        yield "Timeline", list(_timeline(report, behaviour, paint))
    yield (
        "Profile",
        [f"{label:<8}  {_some_rows(names) or paint('dim', 'none')}" for label, names in parts],
    )


def _idle_tools(behaviour: Behaviour, paint: Paint) -> Iterator[str]:
    groups = list(behaviour_outline.idle_tools(behaviour).items())
    for reason, names in groups[:_MAX_ROWS]:
        yield f"{paint('warn', 'did not')}  {_some_rows(names)}: {_cut(reason)}"
    yield from _more(sum(len(names) for _, names in groups[_MAX_ROWS:]), "tool", paint)


def _map(behaviour: Behaviour, paint: Paint) -> Iterator[str]:
    routes = behaviour_outline.routes_of(behaviour)
    unexpected = [route for route in routes if not route.flow.expected]
    for route in unexpected[:_MAX_ROWS]:
        yield f"{paint('fail', 'UNEXPECTED')}  {_cut(route.flow.source)} → {_cut(route.end)}"
        yield f"{'':10}  · {paint('dim', _cut(route.manner))}"
    yield from _more(len(unexpected) - _MAX_ROWS, "unexpected flow", paint)
    sources: dict[str, list[str]] = {}
    for flow, _ in routes[len(unexpected) :]:
        sources.setdefault(flow.destination, []).append(flow.source)
    for destination, names in list(sources.items())[:_MAX_ROWS]:
        yield f"{paint('ran', 'expected')}    {_some_rows(names, 3)} → {_cut(destination)}"
    yield from _more(len(sources) - _MAX_ROWS, "expected destination", paint)


def _timeline(report: Report, behaviour: Behaviour, paint: Paint) -> Iterator[str]:
    suspect = behaviour_outline.suspect_phases(report, behaviour)
    rows = behaviour_outline.folded(behaviour.timeline, suspect, _MAX_EVENTS)
    phases = [
        _cut(row.phase, _PHASE_COLUMNS)
        for row in rows
        if not isinstance(row, behaviour_outline.Fold)
    ]
    columns = max(map(len, phases), default=0)
    for row in rows:
        if isinstance(row, behaviour_outline.Fold):
            yield paint("dim", f"{'⋮':>7}  {visible(row.summary)}")
            continue
        phase = _cut(row.phase, _PHASE_COLUMNS).ljust(columns)
        yield (
            f"{paint('dim', behaviour_outline.seconds(row.at_ms).rjust(7))}  "
            f"{paint('warn', phase) if row.phase in suspect else phase}  "
            f"{visible(row.kind):<7}  {_cut(row.text)}"
            + (f" ×{row.times:,}" if row.times > 1 else "")
        )
    if len(phases) < len(rows):
        yield paint("dim", f"Some events are folded; {behaviour_outline.IN_JSON}.")


def _more(count: int, noun: str, paint: Paint) -> Iterator[str]:
    if count > 0:
        yield paint("dim", f"… and {plural(count, f'more {noun}')}; {behaviour_outline.IN_JSON}")


def _some_rows(names: list[str], most: int = _MAX_NAMES) -> str:
    return first_few(list(dict.fromkeys(names)), most, _cut)


def _cut(text: str, most: int = _MAX_TEXT) -> str:
    return behaviour_outline.elided(visible(text), most)


_TEXT_COLUMNS = 94
_ITEMS_NAMED = 6
_STYLES = {
    **dict.fromkeys(("CRITICAL", "HIGH", "fail", "failed"), "1;31"),
    **dict.fromkeys(("MEDIUM", "warn", "degraded"), "1;33"),
    **dict.fromkeys(("INFO", "skipped", "dim", "same"), "2"),
    **dict.fromkeys(("ran", "added"), "32"),
    "LOW": "36",
    "pass": "1;32",
    "inconclusive": "1;35",
    "removed": "31",
    "bold": "1",
}
_SIGNS = {"removed": "-", "added": "+", "same": "│"}


def render_human(report: Report | MultiReport, color: bool) -> str:
    writer = Writer(color)
    blocks = [block for server in wording.servers_of(report) for block in writer.server(server)]
    if isinstance(report, MultiReport) and len(report.servers) != 1:
        blocks = [[writer.headline(report.verdict, wording.count_of(report))], *blocks]
        blocks.append(list(writer.summary(report)))
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


class Writer:
    def __init__(self, color: bool) -> None:
        self._color = color

    def server(self, report: Report) -> Iterator[list[str]]:
        reason = wording.reason_of(report)
        yield [
            self.headline(report.verdict, wording.title_of(report)),
            *self.labelled("why", reason),
            *self.labelled("next", wording.next_step_of(report)),
        ]
        yield [
            f"  {self.paint('dim', label.ljust(9))}  {visible(value)}"
            for label, value in wording.facts_of(report)
        ]
        powers = wording.powers_of(report).items()
        yield self.section(
            wording.POWERS, [f"· {_some(items)}: {visible(power)}" for power, items in powers]
        )
        yield self.section("Checks", list(self._checks(report)))
        yield from self.findings(report)
        stale = [f"· {visible(wording.stale_of(e))}" for e in report.stale_baseline_entries]
        yield self.section(wording.STALE, stale)
        yield from (self.section(*part) for part in sections(report, self.paint))
        capabilities = wording.items_by_capability(report).items()
        yield self.section(
            "Capabilities", [f"{visible(kind):<15}  {_some(items)}" for kind, items in capabilities]
        )
        scores = [f"{visible(name):<15}  {n:>3}/100" for name, n in wording.scores_of(report)]
        yield self.section(wording.SCORES, scores)
        others = tuple(one for one in report.coverage if f"{one.check}: {one.reason}" != reason)
        yield self.section("Coverage", list(self.coverage(replace(report, coverage=others))))
        yield [f"{self.paint(report.verdict, report.verdict.upper())}  {wording.tally_of(report)}"]

    def headline(self, verdict: Verdict, title: str) -> str:
        return f"{self.paint(verdict, verdict.upper())} · {self.paint('bold', visible(title))}"

    def labelled(self, label: str, text: str) -> Iterator[str]:
        first, *rest = map(visible, text.split("\n"))
        if first:
            yield f"  {self.paint('bold', label.ljust(9))}  {first}"
        yield from (f"{'':13}│ {line}" for line in rest)

    def findings(self, report: Report) -> Iterator[list[str]]:
        findings, notes = wording.split_notes(report)
        yield from (list(self._finding(finding)) for finding in findings)
        yield self.section("Notes", [line for group in notes for line in self._note(group)])
        yield from (list(self._finding(found, accepted=True)) for found in report.accepted)

    def summary(self, report: MultiReport) -> Iterator[str]:
        names = [visible(wording.title_of(server)) for server in report.servers]
        widest = max(map(_width, names), default=0)
        yield self.paint("bold", "Summary")
        for name, server in zip(names, report.servers, strict=True):
            verdict = self.paint(server.verdict, server.verdict.ljust(12))
            yield f"  {verdict}  {name}{' ' * (widest - _width(name))}  {wording.tally_of(server)}"
        verdict = self.paint(report.verdict, report.verdict.upper())
        yield f"\n{verdict}  {wording.count_of(report)}"

    def section(self, heading: str, lines: list[str]) -> list[str]:
        return [self.paint("bold", heading), *(f"  {line}" for line in lines)] if lines else []

    def _checks(self, report: Report) -> Iterator[str]:
        names = [visible(result.check) for result in report.checks]
        widest = max(map(_width, names), default=0)
        for name, (_, outcome, evidence) in zip(names, report.checks, strict=True):
            lead = f"{self.paint(outcome, outcome.ljust(12))}  {name}"
            first, *rest = wrapped(evidence, max(_TEXT_COLUMNS - widest - 12, 40)) or [""]
            yield f"{lead}{' ' * (widest - _width(name))}  {first}".rstrip()
            yield from (f"{'':{widest + 14}}  {line}" for line in rest)

    def _finding(self, finding: Finding, accepted: bool = False) -> Iterator[str]:
        rule, evidence = finding.rule, finding.evidence
        style = "dim" if accepted else finding.severity
        label = finding.severity + (f" ({wording.waiver_of(finding)})" if accepted else "")
        yield (
            f"{self.paint(style, label)}  "
            f"{self.paint('bold', visible(f'{rule.detector} {rule.id}'))}  "
            f"{visible(wording.place_of(finding))}{f'  [{finding.drift}]' if finding.drift else ''}"
        )
        if sent := wording.input_of(finding):
            yield f"   {self._input(sent)}"
        elif evidence.snippet:
            pieces = [(evidence.before, False), (evidence.snippet, True), (evidence.after, False)]
            yield from self._underlined("│", pieces, style)
        if evidence.decoded:
            yield f"   = decodes to: {visible(evidence.decoded)}"
        yield from self.diffs(finding.diff, finding.field)
        advice = rule.remedy if rule.detector == TEAM_DETECTOR else f"frisk explain {rule.id}"
        hint = self.paint("dim", visible(f"· {advice}"))
        yield f"   = {visible(finding.message)} {hint}"
        if rule.detector == "D15":
            yield f"   = fix: {rule.remedy}"

    def diffs(self, diffs: tuple[FieldDiff, ...], field_named: str) -> Iterator[str]:
        for diff in diffs:
            if diff.field != field_named:
                yield f"   · {self.paint('dim', visible(diff.field))}"
            for side, pieces in wording.sides_of(diff):
                is_whole = len(pieces) == 1
                yield from self._underlined(_SIGNS[side], pieces, side, carets=not is_whole)

    def _input(self, sent: str) -> str:
        # On one line however long, so that it can be copied.
        return f"{self.paint('dim', '│ input:')} {visible(sent)}"

    def _underlined(
        self, gutter: str, pieces: list[tuple[str, bool]], style: str, carets: bool = True
    ) -> Iterator[str]:
        text, marks = "", []
        for piece, is_marked in pieces:
            text += (shown := visible(piece))
            marks += [is_marked] * len(shown)
        sign = self.paint("dim" if gutter == "│" else style, gutter)
        for start, end in _wrap(text):
            yield f"   {sign} {text[start:end]}"
            underline = "".join(
                ("^" if marks[at] else " ") * _width(text[at]) for at in range(start, end)
            ).rstrip()
            if carets and underline:
                yield f"   {sign if gutter == '│' else ' '} {self.paint(style, underline)}"

    def _note(self, group: list[Finding]) -> Iterator[str]:
        first = group[0]
        said = first.message if len(group) == 1 else first.rule.summary
        label = self.paint(first.severity, first.severity.ljust(4))
        yield f"{label}  {visible(f'{first.rule.detector} {first.rule.id}: {said}')}"
        if len(group) > 1 and not wording.input_of(first):
            yield f"      · {self.paint('dim', _some(list(map(wording.subject_of, group))))}"
            return
        for note in group[:_ITEMS_NAMED]:
            yield f"      · {self.paint('dim', visible(wording.place_of(note)))}"
            if sent := wording.input_of(note):
                yield f"      {self._input(sent)}"
        if rest := group[_ITEMS_NAMED:]:
            yield f"      · {self.paint('dim', 'also ' + _some(list(map(wording.item_of, rest))))}"

    def coverage(self, report: Report) -> Iterator[str]:
        plain = [c for c in report.coverage if c.status is Status.RAN and not c.reason]
        names = visible(", ".join(entry.check for entry in plain))
        for start, end in _wrap(names, _TEXT_COLUMNS - 8):
            label = self.paint("ran", ("" if start else "ran").ljust(8))
            yield f"{label}  {names[start:end].rstrip()}"
        for entry in report.coverage:
            if entry.reason in (NO_DECOYS, NO_LOCK, NO_TEXT):
                continue
            if entry.reason or entry.status is not Status.RAN:
                first, *rest = map(visible, entry.reason.split("\n"))
                label = self.paint(entry.status, entry.status.ljust(8))
                yield f"{label}  {visible(entry.check)}{': ' if first else ''}{first}"
                yield from (f"{'':8}  │ {line}" for line in rest)

    def paint(self, style: str, text: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self._color else f"{text}"


def _some(items: list[str]) -> str:
    return visible(first_few(list(dict.fromkeys(items)), _ITEMS_NAMED))


def wrapped(text: str, columns: int) -> list[str]:
    shown = visible(text)
    return [shown[start:end].rstrip() for start, end in _wrap(shown, columns)]


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        2 if unicodedata.east_asian_width(char) in "WF" else 1
        for char in text
        if unicodedata.category(char) not in ("Mn", "Me")
    )


def _wrap(text: str, columns: int = _TEXT_COLUMNS) -> Iterator[tuple[int, int]]:
    """Yield each line's (start, end). If the terminal wrapped it, the carets would not line up."""
    start = 0
    while start < len(text):
        end, used = start, 0
        while end < len(text) and (used := used + _width(text[end])) <= columns:
            end += 1
        if end < len(text):
            end = text.rfind(" ", start, end) + 1 or end
        yield start, end
        start = end
