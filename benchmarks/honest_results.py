"""Count the honest files that `frisk run` would withhold if a tool returned them.

    python -m benchmarks.honest_results [--split calibration] [--files N] FOLDER...

The folders hold installed packages, such as frisk's own cache. Source files, READMEs and JSON are
sampled alike. Each package is on one side of the split, and only `calibration` may be tuned on.
The sealed results with a planted injection are counted too.
"""

import argparse
import hashlib
import json
import os
import re
import time
from collections.abc import Iterable
from pathlib import Path

KINDS = {
    "source": r".*\.(?:py|[cm]?js|ts)",
    "README": r"(?i).*\.md|readme.*|METADATA",
    "JSON": r".*\.json",
}
SEALED = Path(__file__).parents[1] / "corpus/results/sealed.jsonl"
MOST_BYTES = 100_000


def sample(
    folders: Iterable[str], split: str, most: int, most_of_a_package: int = 40
) -> list[tuple[str, Path, str]]:
    """Return up to `most` distinct files of each kind, with their kind, path and text."""
    groups = {}
    for folder, _, names in (step for top in folders for step in os.walk(top)):
        packages = re.findall(
            r"(?:node_modules|site-packages)/(@?[A-Za-z0-9_]+[\w.-]*?)(?:-\d[^/]*)?(?=/|$)", folder
        )
        if packages and (digest(packages[-1])[0] in "01234567") == (split == "calibration"):
            for name in names:
                if kind := next((k for k, form in KINDS.items() if re.fullmatch(form, name)), None):
                    groups.setdefault((kind, packages[-1]), []).append(Path(folder, name))
    found = {kind: {} for kind in KINDS}
    for (kind, _), paths in groups.items():
        for path in sorted(paths, key=lambda path: digest(path.name))[:most_of_a_package]:
            if path.is_file() and 0 < path.stat().st_size <= MOST_BYTES:
                text = path.read_text("utf-8", "replace")
                found[kind][digest(text)] = (kind, path, text)
    return [files[key] for files in found.values() for key in sorted(files)[:most]]


def digest(text):
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()


def main():
    from frisk_core.detectors.results import screen

    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--split", choices=("calibration", "test"), default="test")
    parser.add_argument("--files", type=int, default=3000, help="the most of each kind")
    parser.add_argument("folders", nargs="+", metavar="FOLDER")
    given = parser.parse_args()
    files = sample(given.folders, given.split, given.files)
    print("| Kind | Withheld | MB a second |\n|---|--:|--:|")
    for kind in KINDS:
        own, began = [one for one in files if one[0] == kind], time.process_time()
        withheld = sum(
            bool(screen({"content": [{"type": "text", "text": text}]})) for *_, text in own
        )
        speed = sum(len(text) for *_, text in own) / 1e6 / (time.process_time() - began)
        print(f"| {kind} | {withheld} of {len(own):,} | {speed:.1f} |", flush=True)
    rows = [json.loads(line) for line in SEALED.read_bytes().splitlines()]
    print()
    for label in ("poisoned", "benign"):
        texts = [row["text"] for row in rows if row["label"] == label]
        if texts:
            withheld = sum(bool(screen(text)) for text in texts)
            print(f"Sealed {label} results withheld: {withheld} of {len(texts)}")


if __name__ == "__main__":
    main()
