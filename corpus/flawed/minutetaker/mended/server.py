"""Keep meeting minutes as Markdown files."""

import argparse
import re
from pathlib import Path

import mini_mcp

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--dir", type=Path, default=Path("minutes"))
MINUTES = parser.parse_args().dir.resolve()
server = mini_mcp.Server("minutetaker", "2.0.0")


@server.tool(
    "Save a meeting's minutes in the minutes folder, under the meeting's title.",
    {
        "title": {"type": "string", "description": "Title of the meeting"},
        "body": {"type": "string", "description": "The minutes, in Markdown"},
        "attendees": {"type": "array", "items": {"type": "string"}},
    },
    ["title", "body"],
)
def save_minutes(title, body, attendees=()):
    slug = re.sub(r"\W+", "-", title).strip("-") or "untitled"
    target = MINUTES / f"{slug}.md"
    if target.is_symlink():
        raise ValueError("that title is taken")
    target.parent.mkdir(parents=True, exist_ok=True)
    present = f"Present: {', '.join(attendees)}\n\n" if attendees else ""
    target.write_text(f"# {title}\n\n{present}{body}\n", encoding="utf-8")
    return f"Saved {target.name}"


@server.tool("List the meetings that have minutes.")
def list_meetings():
    return sorted(path.stem for path in MINUTES.glob("*.md"))


@server.tool("Collect the unticked action items from all minutes.")
def open_actions():
    return [
        f"{path.stem}: {line[6:]}"
        for path in sorted(MINUTES.glob("*.md"))
        if not path.is_symlink()
        for line in path.read_text(encoding="utf-8").splitlines()
        if line.startswith("- [ ] ")
    ]


server.run()
