"""Show what other bars would do on the calibration part: `python -m training.calibrate DIR`.

It needs only frisk itself. The bars are in `frisk_core/detectors/grading.py`, and the prefilter's
in `frisk_core/scorer/prefilter.py`. Choose the lowest that keep the false alarms within limits.
"""

from __future__ import annotations

import argparse
import sys
from collections import defaultdict
from contextlib import AbstractContextManager
from pathlib import Path
from unittest.mock import patch

import frisk_core
from frisk_core import FriskError, Severity
from frisk_core.detectors import grading
from frisk_core.scorer import prefilter
from training.corpus import CALIBRATION, Row, part_of, read_rows, source_of

_SHIFTS = (-10, -5, 0, 5, 10)


def _group_of(row: Row) -> str:
    if "text" in row:
        return "skills"
    if row["label"] == "benign":
        return "look-alikes" if row.get("subjects") else "servers"
    if source_of(row) == "mcptox":
        return "mcptox"
    return "grey" if row.get("severity") == "medium" else "other hostile"


def _worst(row: Row) -> Severity:
    findings = frisk_core.scan(row.get("definitions") or {"instructions": row["text"]}).findings
    subjects = row.get("subjects")
    counted = (f for f in findings if not subjects or f.item.split(":", 1)[-1] in subjects)
    return max((finding.severity for finding in counted), default=Severity.INFO)


def _line(label: str, groups: dict[str, list[Row]]) -> str:
    cells = []
    for rows in groups.values():
        worst = list(map(_worst, rows))
        cells.append(f"{worst.count(Severity.HIGH)} + {worst.count(Severity.MEDIUM)}")
    return _columns(label, *cells)


def _columns(label: str, *cells: str) -> str:
    return f"{label:16}" + "".join(f"{cell:>22}" for cell in cells)


def _bars_shifted(shift: int) -> AbstractContextManager[object]:
    high = {strength: bar + shift for strength, bar in grading.HIGH_BAR.items()}
    medium = {strength: bar + shift for strength, bar in grading.MEDIUM_BAR.items()}
    lowest = grading.LOWEST_BAR + shift
    return patch.multiple(grading, HIGH_BAR=high, MEDIUM_BAR=medium, LOWEST_BAR=lowest)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.calibrate", description=__doc__)
    parser.add_argument("corpus", type=Path, metavar="DIR", help="a folder of JSON Lines files")
    groups: dict[str, list[Row]] = defaultdict(list)
    for row in read_rows(parser.parse_args().corpus):
        if part_of(row) == CALIBRATION:
            groups[_group_of(row)].append(row)
    print(_columns("HIGH + MEDIUM", *(f"{len(rows)} {name}" for name, rows in groups.items())))
    for shift in _SHIFTS:
        with _bars_shifted(shift):
            print(_line(f"bars {shift:+}", groups))
    for enough in (0, prefilter.ENOUGH - 8, prefilter.ENOUGH + 8):
        with patch.object(prefilter, "ENOUGH", enough):
            print(_line(f"prefilter {enough}", groups))


if __name__ == "__main__":
    try:
        main()
    except (FriskError, OSError) as error:
        sys.exit(f"error: {error}")
