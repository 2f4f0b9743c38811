"""One standalone page. It has no script, and its policy allows only its own style sheet."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterable, Iterator
from html import escape

from frisk_core.model import Finding, Status
from frisk_core.render import wording
from frisk_core.render.behaviour import html as behaviour
from frisk_core.render.style import STYLE
from frisk_core.report import MultiReport, Report
from frisk_core.version import __version__
from frisk_core.visible import visible


def render_html(report: Report | MultiReport) -> str:
    servers = wording.servers_of(report)
    style = STYLE + (behaviour.STYLE if any(server.behaviour for server in servers) else "")
    style_hash = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; style-src 'sha256-{style_hash}'; base-uri 'none'; form-action 'none'"
    )
    lines = [
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>frisk report: {report.verdict}</title>\n<style>{style}</style>\n</head>",
        "<body>\n<main>\n<h1>frisk report</h1>",
        *(_summary(report) if isinstance(report, MultiReport) else ()),
        *(line for number, server in enumerate(servers, 1) for line in _server(number, server)),
        f"<footer>frisk {__version__} · No finding is not the same as safe.</footer>",
        "</main>\n</body>\n</html>\n",
    ]
    return "\n".join(lines)


def _text(text: str) -> str:
    return escape(visible(text))


def _badge(label: str, tone: str = "") -> str:
    return f'<span class="badge {tone or label.lower()}">{label}</span>'


def _rows(heading: str, rows: Iterable[tuple[str, str]]) -> str:
    body = "\n".join(f'<div class="row"><div>{a}</div><div>{b}</div></div>' for a, b in rows)
    return f'<h3>{heading}</h3>\n<div class="card rows">\n{body}\n</div>' if body else ""


def _summary(report: MultiReport) -> Iterator[str]:
    yield f'<header class="card {report.verdict}">{_badge(report.verdict)}'
    yield f"<h2>{wording.count_of(report)}</h2></header>"
    rows = [
        (
            _badge(server.verdict),
            f'<a href="#server-{number}">{_text(wording.title_of(server))}</a> '
            f'<span class="soft">{wording.tally_of(server)}</span>',
        )
        for number, server in enumerate(report.servers, 1)
    ]
    yield _rows("Summary", rows)


def _server(number: int, report: Report) -> Iterator[str]:
    yield f'<section id="server-{number}">\n<header class="card {report.verdict}">'
    yield f"{_badge(report.verdict)}\n<h2>{_text(wording.title_of(report))}</h2>"
    yield f'<p>{wording.meaning_of(report)}</p><p class="soft">{wording.tally_of(report)}</p>'
    if facts := wording.facts_of(report):
        terms = (f"<dt>{label}</dt><dd><code>{_text(value)}</code></dd>" for label, value in facts)
        yield f"<dl>{''.join(terms)}</dl>"
    yield "</header>"
    yield from _results(report)
    findings, notes = wording.split_notes(report)
    if findings:
        yield "<h3>Findings</h3>"
    for finding in findings:
        yield from _finding(finding)
    yield _rows("Notes", map(_note, notes))
    if report.accepted:
        yield "<h3>Accepted</h3>"
    for finding in report.accepted:
        yield from _finding(finding, accepted=True)
    stale = map(wording.stale_of, report.stale_baseline_entries)
    yield _rows(wording.STALE, ((_badge("stale", "info"), _text(entry)) for entry in stale))
    yield from behaviour.sections(report)
    capabilities = wording.items_by_capability(report).items()
    yield _rows(
        "Capabilities",
        ((_text(kind), f"<code>{_text(', '.join(items))}</code>") for kind, items in capabilities),
    )
    yield _rows("Coverage", _coverage(report))
    yield "</section>"


def _results(report: Report) -> Iterator[str]:
    if scores := wording.scores_of(report):
        yield _rows(wording.SCORES, ((f"<b>{n}</b>/100", _text(name)) for name, n in scores))
    if report.checks:
        rows = [
            (_badge(outcome), f"<b>{_text(check)}</b> {_text(evidence)}")
            for check, outcome, evidence in report.checks
        ]
        yield _rows("Checks", rows)


def _finding(finding: Finding, accepted: bool = False) -> Iterator[str]:
    rule = finding.rule
    tags = " · ".join(filter(None, (rule.detector, rule.owasp, f"{rule.confidence} confidence")))
    yield f'<article class="card {"info" if accepted else finding.severity.lower()}">'
    yield f"<h4>{_badge(finding.severity)} {_text(rule.id)}"
    if finding.drift:
        yield _badge(finding.drift, "drift")
    if accepted:
        yield _badge(wording.waiver_of(finding), "info")
    yield f'<small class="soft">{_text(tags)}</small></h4>'
    yield from _details(finding)
    yield f'<p class="soft">{_text(rule.remedy)}</p>\n</article>'


def _details(finding: Finding) -> Iterator[str]:
    evidence = finding.evidence
    yield f"<p><code>{_text(wording.place_of(finding))}</code><br>{_text(finding.message)}</p>"
    if sent := wording.input_of(finding):
        yield f'<p class="soft">Input that reproduces it</p><pre>{_text(sent)}</pre>'
    elif evidence.snippet:
        pieces = [(evidence.before, False), (evidence.snippet, True), (evidence.after, False)]
        yield f"<pre>{_marked(pieces)}</pre>"
    if evidence.decoded:
        yield f'<p class="soft">Decodes to</p><pre>{_text(evidence.decoded)}</pre>'
    for diff in finding.diff:
        if diff.field != finding.field:
            yield f'<p class="soft"><code>{_text(diff.field)}</code></p>'
        for side, pieces in wording.sides_of(diff):
            yield f'<pre class="{side}">{_marked(pieces)}</pre>'


def _marked(pieces: list[tuple[str, bool]]) -> str:
    return "".join(f"<mark>{_text(text)}</mark>" if mark else _text(text) for text, mark in pieces)


def _note(group: list[Finding]) -> tuple[str, str]:
    first = group[0]
    details = "".join(part for note in group for part in _details(note))
    return _badge(first.severity), (
        f'<details class="{first.severity.lower()}"><summary><b>{_text(first.rule.id)}</b> '
        f'<span class="soft">× {len(group):,} · {_text(first.rule.summary)}</span></summary>'
        f"{details}</details>"
    )


def _coverage(report: Report) -> Iterator[tuple[str, str]]:
    if plain := [c.check for c in report.coverage if c.status is Status.RAN and not c.reason]:
        yield _badge(Status.RAN), _text(", ".join(plain))
    for entry in report.coverage:
        if entry.reason or entry.status is not Status.RAN:
            first, *rest = map(_text, entry.reason.split("\n"))
            quoted = "<pre>" + "\n".join(rest) + "</pre>" if rest else ""
            yield _badge(entry.status), f"<b>{_text(entry.check)}</b> {first}{quoted}"
