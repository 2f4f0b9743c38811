"""Measure frisk's accuracy and speed beside mcp-frisk and Cisco mcp-scanner's YARA rules.

Only aggregate figures are printed or saved, so the sealed part stays unread.
"""

import argparse
import json
import os
import platform
import sys
from pathlib import Path

from benchmarks.detection import cases, measure, scanners, tables
from frisk_core import FriskError
from training.corpus import PARTS

FORMAT_VERSION = 1


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.detection", description=__doc__)
    add = parser.add_argument
    add("--corpus", type=Path, nargs="+", default=[cases.OWN_CORPUS], metavar="DIR")
    add("--split", choices=(*PARTS, "all"), default="all", help="which servers")
    add("--scanners", nargs="+", choices=scanners.VERSIONS, default=list(scanners.VERSIONS))
    add("--rounds", type=int, default=3, help="timed rounds; 0 leaves speed out (default: 3)")
    add("--json", type=Path, metavar="FILE", help="save the figures")
    add("--chart", type=Path, metavar="FILE", help="draw the headline figures as SVG")
    options = parser.parse_args()
    if options.rounds < 0:
        parser.error("--rounds must be 0 or more")
    for path in filter(None, (options.json, options.chart)):
        if path.is_dir() or not path.parent.is_dir():
            parser.error(f"can't write {path}; name a file in a folder that exists")
    return options


def main():
    options = parse_arguments()
    groups = cases.load(options.corpus, options.split)
    chosen = scanners.prepare(list(dict.fromkeys(options.scanners)))
    figures = {
        "format_version": FORMAT_VERSION,
        "corpus": " and ".join(folder.resolve().name for folder in options.corpus),
        "split": options.split,
        "machine": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
        "versions": {scanner.name: scanners.VERSIONS[scanner.name] for scanner in chosen},
        "accuracy": {scanner.name: measure.accuracy(scanner, groups) for scanner in chosen},
        "speed": None,
    }
    if options.rounds:
        # Speed needs no labels, so it is timed on every part.
        figures["speed"] = measure.speed(chosen, cases.load(options.corpus), options.rounds)
    print(tables.render(figures))
    if options.json:
        options.json.write_text(json.dumps(figures, indent=2) + "\n", encoding="utf-8")
    if options.chart:
        from benchmarks.detection import chart

        chart.draw(figures, options.chart)


if __name__ == "__main__":
    try:
        main()
    except (FriskError, OSError) as error:
        sys.exit(f"error: {error}")
