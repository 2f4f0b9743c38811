"""The verdict of every case in the corpus, so that no case gets worse while another improves.

A snapshot lists the cases whose verdict is not the one that their label asks for. The sealed batch
is left out, because nobody may learn its verdicts.
"""

import json

import pytest

from corpus.generate import CASES
from frisk_core import scan
from training.corpus import SEALED, part_of

BATCHES = [
    path.stem
    for path in sorted(CASES.glob("*.jsonl"))
    if part_of({"id": f"{path.stem}/"}) != SEALED
]


def wanted(case):
    if case["label"] == "benign":
        return "pass"
    return "warn" if case.get("severity") == "medium" else "fail"


@pytest.mark.parametrize("batch", BATCHES)
def test_verdicts(snapshot, batch):
    cases = map(json.loads, (CASES / f"{batch}.jsonl").read_bytes().splitlines())
    verdicts = ((case, scan(case["definitions"]).verdict) for case in cases)
    others = [f"{case['id']} {verdict}" for case, verdict in verdicts if verdict != wanted(case)]
    assert "\n".join(others) == snapshot
