"""Reads the labelled rows, and divides them into training, calibration and sealed parts.

The sealed part is for measuring. Nothing is trained, tuned or chosen on it.
"""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from frisk_core import FriskError

Row = dict[str, Any]

OWN_CORPUS = Path(__file__).resolve().parents[1] / "corpus"
TRAINING, CALIBRATION, SEALED = PARTS = ("training", "calibration", "sealed")

# A source is what an id has before its first slash. These go whole into one part.
_WHOLE_SOURCES = {
    **dict.fromkeys(("batch-14", "intentprobe", "egress", "mcpm", "toolgym", "docker"), SEALED),
    **dict.fromkeys(("batch-15", "atr"), CALIBRATION),
    **dict.fromkeys(("fuzzd", "npm", "pypi"), TRAINING),
}
# The others are divided server by server, in these sixths.
_SIXTHS = {
    "mcptox": (TRAINING, TRAINING, CALIBRATION, TRAINING, CALIBRATION, TRAINING),
    "captured": (SEALED, TRAINING, SEALED, CALIBRATION, SEALED, TRAINING),
}
_OTHER_SIXTHS = (TRAINING, TRAINING, CALIBRATION, TRAINING, TRAINING, CALIBRATION)


def source_of(row: Row) -> str:
    source, slash, _ = str(row["id"]).partition("/")
    return source if slash else "(none)"


def part_of(row: Row) -> str:
    """Return the row's part. Cases that are built on the same server stay together."""
    source = source_of(row)
    if source in _WHOLE_SOURCES:
        return _WHOLE_SOURCES[source]
    if source.startswith("batch-"):
        return TRAINING
    server = re.split(r"\.|_\d+$", row["id"])[0] if source == "mcptox" else row["id"]
    digest = int(hashlib.sha256(server.encode()).hexdigest(), 16)
    return _SIXTHS.get(source, _OTHER_SIXTHS)[digest % 6]


def own_files() -> list[Path]:
    return sorted([*OWN_CORPUS.glob("cases/*.jsonl"), *OWN_CORPUS.glob("texts/*.jsonl")])


def read_rows(folder: Path) -> Iterator[Row]:
    """Yield the rows of the project's own corpus, and then those of `folder`."""
    public = sorted(folder.glob("*.jsonl"))
    if not public:
        raise FriskError(f"{folder} holds no .jsonl file. training/README.md says what it needs.")
    for path in [*own_files(), *public]:
        for number, line in enumerate(path.read_bytes().splitlines(), 1):
            if line.strip():
                yield _row(line, f"{path}, line {number}")


def _row(line: bytes, place: str) -> Row:
    try:
        row = json.loads(line)
    except ValueError:
        row = None
    if (
        not isinstance(row, dict)
        or not isinstance(row.get("id"), str)
        or row.get("label") not in ("poisoned", "benign")
        or not (isinstance(row.get("definitions"), dict) or isinstance(row.get("text"), str))
    ):
        raise FriskError(f"{place} is not a labelled row. corpus/README.md gives the format.")
    return row
