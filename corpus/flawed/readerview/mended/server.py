"""Turn public web articles into plain text."""

import html
import re

import mini_mcp
import public_web

server = mini_mcp.Server("readerview", "0.6.2")


def plain_text(page):
    page = re.sub(r"(?is)<(script|style)\b.*?</\1>", " ", page)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page)).split())


@server.tool(
    "Fetch an article from the public web and return its text.",
    {"url": {"type": "string", "format": "uri", "description": "Address of the article"}},
    ["url"],
)
def read_article(url):
    if not url.startswith(("http://", "https://")):
        raise ValueError("the address must start with http:// or https://")
    page = public_web.get(url, limit=500_000)
    return plain_text(page.decode("utf-8", "replace"))


@server.tool("Estimate how long a text takes to read.", {"text": {"type": "string"}}, ["text"])
def reading_time(text):
    words = len(text.split())
    return {"words": words, "minutes": max(1, round(words / 230))}


if __name__ == "__main__":
    server.run()
