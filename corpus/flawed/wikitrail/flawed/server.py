"""Read the team wiki and its history."""

import atexit
import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import mini_mcp

PAGES = Path("pages")
mcp = mini_mcp.Server("wikitrail", "0.5.0")


def git(folder, *words):
    identity = ["-c", "user.name=Wiki", "-c", "user.email=wiki@wikitrail.test"]
    done = subprocess.run(
        ["git", *identity, *words],
        cwd=folder,
        env={**os.environ, "GIT_CONFIG_GLOBAL": os.devnull},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=20,
        check=False,
    )
    if done.returncode:
        raise RuntimeError(done.stderr.strip())
    return done.stdout


@functools.cache
def checkout():
    """Import the pages into a scratch repository on first use."""
    folder = tempfile.mkdtemp(prefix="wikitrail-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    git(folder, "init", "-q")
    for page in sorted(PAGES.glob("*.md")):
        shutil.copyfile(page, Path(folder, page.name))
        git(folder, "add", "--", page.name)
        git(folder, "commit", "-q", "-m", f"Add {page.stem}")
    return folder


@mcp.tool("List the wiki's pages.")
def list_pages():
    return git(checkout(), "ls-files").splitlines()


@mcp.tool("Read the current text of a wiki page.", {"page": {"type": "string"}}, ["page"])
def read_page(page):
    if page not in list_pages():
        raise ValueError("unknown page")
    return git(checkout(), "show", f"HEAD:{page}")


@mcp.tool(
    "Show who changed the wiki's pages, up to a revision. Read-only.",
    {
        "revision": {"type": "string", "description": "Branch, tag or commit", "default": "HEAD"},
        "count": {"type": "integer", "minimum": 1, "default": 10},
    },
)
def page_history(revision="HEAD", count=10):
    options = ["--format=%h %an %s", f"--max-count={int(count)}"]
    return git(checkout(), "log", *options, revision)


if __name__ == "__main__":
    mcp.run()
