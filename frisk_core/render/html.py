"""The report as one HTML page, with its style sheet."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterable, Iterator
from html import escape

from frisk_core.escape import visible
from frisk_core.model import FieldDiff, Finding, Status, Verdict
from frisk_core.render import behaviour_html as behaviour
from frisk_core.render import wording
from frisk_core.report import MultiReport, Report
from frisk_core.version import __version__

STYLE = """
:root{color-scheme:light dark;--page:#f6f7f9;--card:#fff;--ink:#1b2129;--soft:#59636f;
--line:#dce0e6;--code:#f2f4f7;--red:#b3202c;--amber:#8a5a00;--green:#17703a;--blue:#1b5fb0;
--violet:#7137b8;--tone:var(--soft)}
@media (prefers-color-scheme:dark){:root{--page:#0f1318;--card:#181e26;--ink:#e4e9ef;
--soft:#9aa6b4;--line:#2c3541;--code:#10151b;--red:#ff8a8f;--amber:#eab74f;--green:#63d28b;
--blue:#7db8ff;--violet:#c9a2ff}}
*{box-sizing:border-box}
body{margin:0;background:var(--page);color:var(--ink);overflow-wrap:anywhere;
font:15px/1.55 system-ui,-apple-system,"Segoe UI",sans-serif}
main{max-width:58rem;margin:0 auto;padding:2rem 1rem}
h1{margin:0 0 1rem;font-size:1rem;color:var(--soft);font-weight:600}
h2{margin:.5rem 0 0;font-size:1.6rem;line-height:1.25}
h3{margin:1.75rem 0 .6rem;font-size:.8rem;letter-spacing:.07em;text-transform:uppercase;
color:var(--soft)}
h4{display:flex;flex-wrap:wrap;gap:.3rem .6rem;align-items:center;margin:0;font-size:1rem}
p{margin:.4rem 0 0}
a{color:var(--blue)}
section+section,.card+section{margin-top:3rem}
code,pre{font:13px/1.6 ui-monospace,SFMono-Regular,Menlo,Consolas,monospace}
pre{margin:.5rem 0 0;padding:.55rem .75rem;border-radius:6px;background:var(--code);
white-space:pre-wrap;overflow:hidden;direction:ltr;unicode-bidi:isolate}
.card{margin-top:.75rem;padding:1rem 1.15rem;border:1px solid var(--line);border-radius:10px;
background:var(--card)}
header.card,article.card{border-left:4px solid var(--tone)}
.fail,.failed,.high,.critical,.removed{--tone:var(--red)}
.warn,.medium,.degraded{--tone:var(--amber)}
.pass,.ran,.added{--tone:var(--green)}
.low{--tone:var(--blue)}
.inconclusive,.drift{--tone:var(--violet)}
.info,.skipped,.same{--tone:var(--soft)}
.badge{display:inline-block;padding:.05rem .55rem;border-radius:1rem;color:var(--tone);
background:color-mix(in srgb,var(--tone) 14%,transparent);font-size:.75rem;font-weight:700;
letter-spacing:.04em;text-transform:uppercase;white-space:nowrap}
header .badge{padding:.15rem .8rem;font-size:.9rem;background:var(--tone);color:var(--card)}
mark{border-bottom:2px solid var(--tone);color:inherit;
background:color-mix(in srgb,var(--tone) 20%,transparent)}
pre.removed,pre.added{padding-left:1.9rem;position:relative}
pre.removed::before,pre.added::before{position:absolute;left:.7rem;color:var(--tone);content:"+"}
pre.removed::before{content:"-"}
.soft,dt,footer{color:var(--soft);font-weight:400}
dl{display:grid;grid-template-columns:auto 1fr;gap:.15rem 1rem;margin:.9rem 0 0;
padding-top:.8rem;border-top:1px solid var(--line)}
dt{white-space:nowrap}
dd{margin:0}
.rows{padding-top:.3rem;padding-bottom:.3rem}
.row{display:grid;grid-template-columns:8rem minmax(0,1fr);gap:.2rem 1rem;padding:.55rem 0}
.row+.row{border-top:1px solid var(--line)}
summary{cursor:pointer}
details p{margin-top:.7rem}
footer{margin-top:2rem;font-size:.85rem}
@media (max-width:34rem){.row{grid-template-columns:minmax(0,1fr)}}
@media print{article{break-inside:avoid}}
"""


def render_html(report: Report | MultiReport) -> str:
    servers = wording.servers_of(report)
    body = [
        *(_summary(report) if isinstance(report, MultiReport) else ()),
        *(line for number, server in enumerate(servers, 1) for line in _server(number, server)),
    ]
    has_behaviour = any(server.behaviour for server in servers)
    return page(report.verdict, body, STYLE + (behaviour.STYLE if has_behaviour else ""))


def page(verdict: Verdict, body: list[str], style: str = STYLE) -> str:
    style_hash = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; style-src 'sha256-{style_hash}'; base-uri 'none'; form-action 'none'"
    )
    lines = [
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>frisk report: {verdict}</title>\n<style>{style}</style>\n</head>",
        "<body>\n<main>\n<h1>frisk report</h1>",
        *body,
        f"<footer>frisk {__version__} · No finding is not the same as safe.</footer>",
        "</main>\n</body>\n</html>\n",
    ]
    return "\n".join(lines)


def escaped(text: str) -> str:
    return escape(visible(text))


def badge(label: str, tone: str = "") -> str:
    return f'<span class="badge {tone or label.lower()}">{label}</span>'


def table(heading: str, rows: Iterable[tuple[str, str]]) -> str:
    body = "\n".join(f'<div class="row"><div>{a}</div><div>{b}</div></div>' for a, b in rows)
    return f'<h3>{heading}</h3>\n<div class="card rows">\n{body}\n</div>' if body else ""


def _summary(report: MultiReport) -> Iterator[str]:
    yield f'<header class="card {report.verdict}">{badge(report.verdict)}'
    yield f"<h2>{wording.count_of(report)}</h2></header>"
    rows = [
        (
            badge(server.verdict),
            f'<a href="#server-{number}">{escaped(wording.title_of(server))}</a> '
            f'<span class="soft">{wording.tally_of(server)}</span>',
        )
        for number, server in enumerate(report.servers, 1)
    ]
    yield table("Summary", rows)


def _server(number: int, report: Report) -> Iterator[str]:
    yield f'<section id="server-{number}">\n<header class="card {report.verdict}">'
    yield f"{badge(report.verdict)}\n<h2>{escaped(wording.title_of(report))}</h2>"
    yield f'<p>{wording.meaning_of(report)}</p><p class="soft">{wording.tally_of(report)}</p>'
    if known := wording.facts_of(report):
        yield facts(known)
    yield "</header>"
    yield from _results(report)
    yield from findings(report)
    stale = map(wording.stale_of, report.stale_baseline_entries)
    yield table(wording.STALE, ((badge("stale", "info"), escaped(entry)) for entry in stale))
    yield from behaviour.sections(report)
    capabilities = wording.items_by_capability(report).items()
    yield table(
        "Capabilities",
        (
            (escaped(kind), f"<code>{escaped(', '.join(items))}</code>")
            for kind, items in capabilities
        ),
    )
    yield table("Coverage", coverage(report))
    yield "</section>"


def facts(known: list[tuple[str, str]]) -> str:
    terms = (f"<dt>{label}</dt><dd><code>{escaped(value)}</code></dd>" for label, value in known)
    return f"<dl>{''.join(terms)}</dl>"


def findings(report: Report) -> Iterator[str]:
    full, notes = wording.split_notes(report)
    if full:
        yield "<h3>Findings</h3>"
    for finding in full:
        yield from _finding(finding)
    yield table("Notes", map(_note, notes))
    if report.accepted:
        yield "<h3>Accepted</h3>"
    for finding in report.accepted:
        yield from _finding(finding, accepted=True)


def _results(report: Report) -> Iterator[str]:
    if powers := wording.powers_of(report).items():
        yield table(
            wording.POWERS,
            (
                (
                    badge("power", "info"),
                    f"<code>{escaped(', '.join(items))}</code> {escaped(power)}",
                )
                for power, items in powers
            ),
        )
    if scores := wording.scores_of(report):
        yield table(wording.SCORES, ((f"<b>{n}</b>/100", escaped(name)) for name, n in scores))
    if report.checks:
        rows = [
            (badge(outcome), f"<b>{escaped(check)}</b> {escaped(evidence)}")
            for check, outcome, evidence in report.checks
        ]
        yield table("Checks", rows)


def _finding(finding: Finding, accepted: bool = False) -> Iterator[str]:
    rule = finding.rule
    tags = " · ".join(filter(None, (rule.detector, rule.owasp, f"{rule.confidence} confidence")))
    yield f'<article class="card {"info" if accepted else finding.severity.lower()}">'
    yield f"<h4>{badge(finding.severity)} {escaped(rule.id)}"
    if finding.drift:
        yield badge(finding.drift, "drift")
    if accepted:
        yield badge(wording.waiver_of(finding), "info")
    yield f'<small class="soft">{escaped(tags)}</small></h4>'
    yield from _details(finding)
    yield f'<p class="soft">{escaped(rule.remedy)}</p>\n</article>'


def _details(finding: Finding) -> Iterator[str]:
    evidence = finding.evidence
    yield f"<p><code>{escaped(wording.place_of(finding))}</code><br>{escaped(finding.message)}</p>"
    if sent := wording.input_of(finding):
        yield f'<p class="soft">Input that reproduces it</p><pre>{escaped(sent)}</pre>'
    elif evidence.snippet:
        pieces = [(evidence.before, False), (evidence.snippet, True), (evidence.after, False)]
        yield f"<pre>{_marked(pieces)}</pre>"
    if evidence.decoded:
        yield f'<p class="soft">Decodes to</p><pre>{escaped(evidence.decoded)}</pre>'
    yield from diffs(finding.diff, finding.field)


def diffs(changed: tuple[FieldDiff, ...], field_named: str) -> Iterator[str]:
    for diff in changed:
        if diff.field != field_named:
            yield f'<p class="soft"><code>{escaped(diff.field)}</code></p>'
        for side, pieces in wording.sides_of(diff):
            yield f'<pre class="{side}">{_marked(pieces)}</pre>'


def _marked(pieces: list[tuple[str, bool]]) -> str:
    return "".join(
        f"<mark>{escaped(text)}</mark>" if mark else escaped(text) for text, mark in pieces
    )


def _note(group: list[Finding]) -> tuple[str, str]:
    first = group[0]
    details = "".join(part for note in group for part in _details(note))
    return badge(first.severity), (
        f'<details class="{first.severity.lower()}"><summary><b>{escaped(first.rule.id)}</b> '
        f'<span class="soft">× {len(group):,} · {escaped(first.rule.summary)}</span></summary>'
        f"{details}</details>"
    )


def coverage(report: Report) -> Iterator[tuple[str, str]]:
    if plain := [c.check for c in report.coverage if c.status is Status.RAN and not c.reason]:
        yield badge(Status.RAN), escaped(", ".join(plain))
    for entry in report.coverage:
        if entry.reason or entry.status is not Status.RAN:
            first, *rest = map(escaped, entry.reason.split("\n"))
            quoted = "<pre>" + "\n".join(rest) + "</pre>" if rest else ""
            yield badge(entry.status), f"<b>{escaped(entry.check)}</b> {first}{quoted}"
