"""A summary is right, bounded, and keeps a server's text as text."""

import re
from pathlib import Path
from xml.etree import ElementTree

from frisk_core.model import Policy, Severity, Verdict
from frisk_mcp.batch.model import ResultSummary, Settings
from frisk_mcp.batch.summary import VERDICTS, Tally, render_page, render_text

SETTINGS = Settings(30, 300, 0, None, None, None).under(Policy())
MARKUP = "</text><script>\x1b[2J\u202e"


def tally_of(count, text=""):
    tally = Tally(count)
    for number in range(count):
        verdict = VERDICTS[number % 4]
        failure = f"input: {text}" if verdict is Verdict.INCONCLUSIVE else ""
        rules = ((f"{text}rule-{number % 30}", Severity.HIGH),)
        tally.add(
            ResultSummary(f"{text}{number}", verdict, 0, number % 101, 3, rules, failure, (text,))
        )
    return tally


def charts(page):
    found = re.findall(r"<svg.*?</svg>", page)
    return {svg.get("aria-label"): svg for svg in map(ElementTree.fromstring, found)}


def test_bars_are_to_scale():
    chart = charts(render_page(tally_of(6), SETTINGS))["Targets by verdict"]
    widths = [bar.get("width") for bar in chart.iter("rect")]
    assert widths == ["100.00%", "100.00%", "50.00%", "50.00%"]


def test_text_stays_text():
    tally = tally_of(8, MARKUP)
    page = render_page(tally, SETTINGS)
    assert len(charts(page)) == 3
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert not {"\x1b", "\u202e"} & set(page + render_text(tally, Path("results.jsonl")))


def test_the_page_does_not_grow_and_says_what_it_left_out():
    small, large = tally_of(1_000), tally_of(10_000)
    page = render_page(large, SETTINGS)
    assert len(page) < 1.05 * len(render_page(small, SETTINGS))
    assert "the first 100 of 5,000" in page
    assert (large.riskiest[0].verdict, large.riskiest[0].risk_score) == (Verdict.FAIL, 100)
