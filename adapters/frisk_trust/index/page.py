"""Render an index as one self-contained HTML page, with all of the index's text escaped."""

from __future__ import annotations

import base64
import hashlib
import html
import json
from collections import Counter
from collections.abc import Sequence
from importlib.resources import files

from frisk_trust.index.layout import shown
from frisk_trust.index.status import IndexEntry, Status

GENERATOR = '<meta name="generator" content="frisk index build">'
_PROBLEMS_SHOWN = 100


def render(entries: Sequence[IndexEntry], key_id: str, problems: Sequence[str], title: str) -> str:
    style, script = (
        (files(__package__) / name).read_text("utf-8") for name in ("page.css", "page.js")
    )
    policy = f"default-src 'none'; style-src {_source(style)}; script-src {_source(script)}"
    rows = json.dumps([_row(entry) for entry in entries], separators=(",", ":"))
    rows = rows.replace("<", "\\u003c")
    counts = Counter(entry.status for entry in entries)
    statuses = "".join(f'<option value="{one}">{one} ({counts[one]:,})</option>' for one in Status)
    heading = html.escape(shown(title))
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
{GENERATOR}
<meta http-equiv="Content-Security-Policy" content="{policy}; base-uri 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{heading}</title>
<style>{style}</style>
<h1>{heading}</h1>
<p class="quiet">Every badge here was intact when this page was built, but anyone can sign one.
<code>frisk pin NAME</code> checks the files again, and believes only the signers you trust.
Revocations are signed by <code>{key_id}</code>.</p>
{_problems(problems)}
<div class="controls">
<input id="filter" type="search" aria-label="Filter" autofocus
 placeholder="Filter by server, version, verdict or signer">
<select id="status" aria-label="Status"><option value="">any status</option>{statuses}</select>
</div>
<p id="count" class="quiet" role="status"></p>
<noscript><p>The list needs JavaScript. The badges are in the index's badges/ folder.</p></noscript>
<div class="scroll"><table>
<thead><tr><th>Server<th>Version<th>Status<th>Verdict<th>Risk<th>Signer<th>Issued</thead>
<tbody id="rows"></tbody>
</table></div>
<button id="more" hidden>Show more</button>
<script id="badges" type="application/json">{rows}</script>
<script>{script}</script>
</html>
"""


def _row(entry: IndexEntry) -> list[str]:
    """Return an entry's cells, in the order that page.js unpacks them."""
    badge = entry.badge
    texts = (
        badge.server,
        badge.ecosystem or "",
        badge.version,
        entry.status,
        entry.revocation.reason if entry.revocation else "",
        badge.verdict,
        "; ".join(badge.waivers),
        badge.risk_score,
        badge.key_id,
        badge.issued_at[:10],
    )
    return [shown(str(text)) for text in texts]


def _problems(problems: Sequence[str]) -> str:
    if not problems:
        return ""
    items = "".join(f"<li>{html.escape(shown(one))}" for one in problems[:_PROBLEMS_SHOWN])
    return (
        f"<details><summary>Problems in the index: {len(problems):,}</summary><ul>{items}</ul>"
        "<p><code>frisk index validate</code> says more.</p></details>"
    )


def _source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
