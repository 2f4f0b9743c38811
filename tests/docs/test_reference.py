"""Links lead somewhere, and the reference pages say what the code does."""

import dataclasses
import re
import typing
from urllib.parse import unquote

import pytest

import frisk_core
import frisk_mcp
from scripts import generate_docs
from tests.docs import pages


def text_of(page):
    return (pages.ROOT / page).read_text(encoding="utf-8")


@pytest.mark.parametrize("page", pages.PAGES)
def test_links_and_anchors_resolve(page):
    for link in pages.links(page):
        if not re.match("https?://", link):
            path, _, anchor = unquote(link).partition("#")
            target = ((pages.ROOT / page).parent / path).resolve() if path else pages.ROOT / page
            assert target.exists(), link
            assert not anchor or anchor in pages.anchors(target), link


def test_the_readme_lists_every_page():
    listed = {f"docs/{page.name}" for page in (pages.ROOT / "docs").glob("*.md")}
    assert listed <= set(pages.links("README.md"))


def test_the_readme_s_figures_are_those_of_the_benchmarks():
    section = text_of("README.md").partition("## How well it works")[2].partition("\n## ")[0]
    figures = re.findall(r"(?m)^\|.*\d.*|\d+\.\d+×?", section)
    assert figures
    assert [one for one in figures if one not in text_of("docs/benchmarks.md")] == []


@pytest.mark.parametrize("name", generate_docs.PAGES)
def test_a_generated_page_is_current(name):
    is_current = text_of(f"docs/{name}") == generate_docs.PAGES[name]()
    assert is_current, f"docs/{name} is stale: run `make docs`"


def test_the_page_of_rules_is_whole():
    assert set(frisk_core.RULES) <= set(pages.code_spans("docs/rules.md"))


def test_the_manual_is_short_and_shows_every_command():
    written = [page for page in pages.PAGES if page.startswith("docs/")]
    written = [page for page in written if page.removeprefix("docs/") not in generate_docs.PAGES]
    text = " ".join(map(text_of, written))
    assert len(written) <= 18
    assert len(text.split()) <= 22_000
    commands = {" ".join(c.command_path.split()[:2]) for c in generate_docs.contexts()}
    assert [command for command in commands if command not in text] == []


def test_the_library_page_names_the_public_api_and_each_kind_of_observation():
    named = {span.partition("(")[0] for span in pages.code_spans("docs/library.md")}
    assert {*frisk_core.__all__, *frisk_core.Seen, *frisk_mcp.__all__} <= named


def test_every_type_that_a_result_holds_is_public():
    public = {name: getattr(frisk_core, name) for name in frisk_core.__all__}
    waiting, met = [frisk_core.MultiReport, frisk_core.CanarySearch], set()
    while waiting:
        hint = waiting.pop()
        waiting += hint if isinstance(hint, list) else typing.get_args(hint)
        is_ours = isinstance(hint, type) and hint.__module__.startswith("frisk_core")
        if is_ours and hint not in met:
            met.add(hint)
            if dataclasses.is_dataclass(hint) or issubclass(hint, tuple):
                waiting += typing.get_type_hints(hint, localns=public).values()
    assert frisk_core.Profile in met
    assert met <= {value for value in public.values() if isinstance(value, type)}
