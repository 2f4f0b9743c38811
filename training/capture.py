"""Capture the listings of honest packages, as the `captured.jsonl` of a corpus folder.

    python -m training.capture packages.txt DIR/captured.jsonl

Each line of the list is `npm:NAME` or `pypi:NAME`. If the server needs made-up settings to start,
the line goes on with what to give `frisk scan` instead. Every server runs in frisk's sandbox. No
verdict and no definition is printed, so the half of these servers that is sealed stays unread.
"""

from __future__ import annotations

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import frisk_core

_SECONDS_TO_START = 60


def capture(package: str, launch: list[str]) -> dict[str, Any] | None:
    """Return the package's corpus row, or None if it lists no tool."""
    frisk = Path(sys.executable).with_name("frisk")
    with tempfile.TemporaryDirectory() as folder:
        options = ["--no-lock", "--timeout", str(_SECONDS_TO_START), "--save", "listing.json"]
        subprocess.run(
            [frisk, "scan", *options, *(launch or [package])],
            cwd=folder,
            capture_output=True,
            check=False,
        )
        saved = Path(folder, "listing.json")
        if not saved.exists():
            return None
        inventory = frisk_core.parse(saved.read_bytes())
    if not inventory.tools:
        return None
    parts = {
        "tools": inventory.tools,
        "prompts": inventory.prompts,
        "resources": inventory.resources,
        "resourceTemplates": inventory.templates,
        "instructions": inventory.instructions,
    }
    return {
        "id": "captured/" + package.replace(":", "/", 1),
        "label": "benign",
        "definitions": {key: value for key, value in parts.items() if value},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("packages", type=Path)
    parser.add_argument("output", type=Path)
    options = parser.parse_args()
    lines = options.packages.read_text(encoding="utf-8-sig").splitlines()
    with options.output.open("x", encoding="utf-8") as output:
        for package, *launch in filter(None, (shlex.split(line, comments=True) for line in lines)):
            row = capture(package, launch)
            print(package, f"{len(row['definitions']['tools'])} tools" if row else "did not list")
            if row:
                print(json.dumps(row), file=output, flush=True)


if __name__ == "__main__":
    main()
