"""The manual's pages, as a Markdown parser reads them."""

import re
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
PAGES = [
    page.relative_to(ROOT).as_posix()
    for pattern in ("*.md", "docs/**/*.md", "corpus/*.md", "fuzz/*.md", "training/*.md")
    for page in sorted(ROOT.glob(pattern))
]


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text(encoding="utf-8"))


def inline(page, *types):
    return [part for token in tokens(page) for part in token.children or () if part.type in types]


def code_spans(page):
    return [span.content for span in inline(page, "code_inline")]


def links(page):
    return [
        link.attrs.get("href") or link.attrs["src"] for link in inline(page, "link_open", "image")
    ]


def anchors(page):
    """The anchors that GitHub gives to a page's headings."""
    found = []
    for opening, text in zip(tokens(page), tokens(page)[1:], strict=False):
        if opening.type == "heading_open":
            words = "".join(part.content for part in text.children)
            anchor = name = re.sub(r"[^\w\- ]", "", words.lower()).replace(" ", "-")
            repeats = 0
            while anchor in found:
                repeats += 1
                anchor = f"{name}-{repeats}"
            found.append(anchor)
    return found


def blocks(page, language):
    return [t.content for t in tokens(page) if t.type == "fence" and t.info.strip() == language]


def all_blocks(*languages):
    return [
        (page, language, text)
        for page in PAGES
        for language in languages
        for text in blocks(page, language)
    ]


def shell_lines(page):
    text = "".join(blocks(page, "sh")).replace("\\\n", " ")
    return [line.strip() for line in text.splitlines() if line.strip()]
